package plan

import (
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// clusterView is a cluster as it would be with one set applied.
type clusterView struct {
	render.Set
	cluster  *mco.Cluster
	merger   *mco.Merger
	renders  map[string]*poolRender
	problems render.Problems
}

// poolRender is what the MCO would render for one pool of a clusterView.
type poolRender struct {
	mco.NodeConfig
	sources  []*mcfgv1.MachineConfig
	defaults mco.MergeOptions
	stream   string
	problems render.Problems
}

func newClusterView(c *mco.Cluster, merger *mco.Merger, without render.Index, s render.Set) *clusterView {
	return &clusterView{Set: mco.Overlay(c.Live, without, s), cluster: c, merger: merger, renders: map[string]*poolRender{}}
}

// generated maps the name of each generated config in the view to its generator.
func (s *clusterView) generated() map[string]render.Object {
	names := map[string]render.Object{}
	for _, generator := range s.Generators() {
		for _, pool := range mco.SelectedPools(generator, s.Pools) {
			names[mco.GeneratedName(generator, pool)] = generator
		}
	}
	return names
}

// predictGenerated drops the named configs and those whose generator is gone, and predicts the ones that are then missing.
func (s *clusterView) predictGenerated(outdated map[string]render.Object) {
	index := s.Index()
	s.MachineConfigs = slices.DeleteFunc(s.MachineConfigs, func(config *mcfgv1.MachineConfig) bool {
		// A cluster's file may list generated configs without their generators.
		gone := index[mco.Origin(config)] == nil && slices.ContainsFunc(s.cluster.Live.Generators(), func(live render.Object) bool { return render.KeyOf(live) == mco.Origin(config) })
		return outdated[config.Name] != nil || gone
	})
	holders := map[string]render.Key{}
	for _, generator := range s.Generators() {
		for _, pool := range mco.SelectedPools(generator, s.Pools) {
			name := mco.GeneratedName(generator, pool)
			if holder, held := holders[name]; held {
				s.problems = append(s.problems, render.Problem{
					Object: render.KeyOf(generator), Field: "spec.machineConfigPoolSelector",
					Cause: fmt.Sprintf("it and %s are both for pool %s, and would overwrite each other's %s", holder, pool, name),
					Fix:   "merge their settings into one object, since the MCO does not combine them",
				})
				continue
			}
			holders[name] = render.KeyOf(generator)
			if render.Named(s.MachineConfigs, name) != nil {
				continue
			}
			if config, err := mco.PredictGenerated(generator, pool); err != nil {
				s.problems = append(s.problems, render.AsProblems(err)...)
			} else {
				s.MachineConfigs = append(s.MachineConfigs, config)
			}
		}
	}
}

// render merges the sources of a pool, and caches the result.
func (s *clusterView) render(name string) *poolRender {
	if s.renders[name] == nil {
		pool := render.Named(s.Pools, name)
		r := &poolRender{sources: mco.InMergeOrder(mco.Sources(pool, s.MachineConfigs))}
		var unknownStream render.Problems
		r.defaults, r.stream, unknownStream = s.cluster.Images(pool, s.Pools)
		r.defaults.Release = s.cluster.Release
		r.NodeConfig = s.merger.MergeUnchecked(r.sources, r.defaults)
		unproven := slices.DeleteFunc(slices.Clone(r.sources), s.cluster.HasRendered(name))
		if len(unproven) > 0 {
			r.problems = append(s.merger.ValidateAll(unproven), mco.CheckKernel(r.NodeConfig, r.sources)...)
		}
		r.problems = append(r.problems, unknownStream...)
		s.renders[name] = r
	}
	return s.renders[name]
}
