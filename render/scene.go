package render

import (
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

// scene is a cluster with one set in force.
type scene struct {
	Set
	cluster  *Cluster
	merger   *Merger
	renders  map[string]*poolRender
	problems Problems
}

// poolRender is what the MCO makes of a scene for one pool.
type poolRender struct {
	nodeConfig
	sources  []*mcfgv1.MachineConfig
	defaults MergeOptions
	stream   string
	problems Problems
}

func newScene(c *Cluster, merger *Merger, without Index, s Set) *scene {
	return &scene{Set: overlay(c.Live, without, s), cluster: c, merger: merger, renders: map[string]*poolRender{}}
}

// generated maps the name of each config that the scene's generators yield to its generator.
func (s *scene) generated() map[string]Object {
	names := map[string]Object{}
	for _, generator := range s.Generators() {
		for _, pool := range Targets(generator, s.Pools) {
			names[GeneratedName(generator, pool)] = generator
		}
	}
	return names
}

// predictGenerated drops the named configs and those whose generator is gone, and predicts the ones that are then missing.
func (s *scene) predictGenerated(outdated map[string]Object) {
	index := s.Index()
	s.MachineConfigs = slices.DeleteFunc(s.MachineConfigs, func(config *mcfgv1.MachineConfig) bool {
		// A cluster's file may list generated configs without their generators.
		gone := index[origin(config)] == nil && slices.ContainsFunc(s.cluster.Live.Generators(), func(live Object) bool { return KeyOf(live) == origin(config) })
		return outdated[config.Name] != nil || gone
	})
	holders := map[string]Key{}
	for _, generator := range s.Generators() {
		for _, pool := range Targets(generator, s.Pools) {
			name := GeneratedName(generator, pool)
			if holder, held := holders[name]; held {
				s.problems = append(s.problems, Problem{
					Object: KeyOf(generator), Field: "spec.machineConfigPoolSelector",
					Cause: fmt.Sprintf("it and %s would both generate %s", holder, name),
					Fix:   "rename one, and keep to ten for a pool",
				})
				continue
			}
			holders[name] = KeyOf(generator)
			if Named(s.MachineConfigs, name) != nil {
				continue
			}
			if config, err := predict(generator, pool); err != nil {
				s.problems = append(s.problems, AsProblems(err)...)
			} else {
				s.MachineConfigs = append(s.MachineConfigs, config)
			}
		}
	}
}

// render merges a pool of the scene, once.
func (s *scene) render(name string) *poolRender {
	if s.renders[name] == nil {
		pool := Named(s.Pools, name)
		r := &poolRender{sources: InMergeOrder(Sources(pool, s.MachineConfigs))}
		var unknownStream Problems
		r.defaults, r.stream, unknownStream = s.cluster.images(pool, s.Pools)
		r.defaults.Release = s.cluster.Release
		r.nodeConfig = s.merger.merge(r.sources, r.defaults)
		unproven := slices.DeleteFunc(slices.Clone(r.sources), s.cluster.hasRendered(name))
		if len(unproven) > 0 {
			r.problems = append(s.merger.validateAll(unproven), checkKernel(r.nodeConfig, r.sources)...)
		}
		r.problems = append(r.problems, unknownStream...)
		s.renders[name] = r
	}
	return s.renders[name]
}
