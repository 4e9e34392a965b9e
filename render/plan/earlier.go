package plan

import (
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Earlier is a repository before a change. If it has Problems, its Set is only what could be read of it.
type Earlier struct {
	render.Set
	Problems render.Problems
}

// Since is Between for two states of a repository, as if the earlier one had been rolled out. Neither is resolved.
func Since(c *mco.Cluster, earlier Earlier, to render.Set) (*Plan, error) {
	from := c.Resolve(earlier.Set)
	for _, written := range earlier.Pools {
		if pool := render.Named(from.Pools, written.Name); pool != written && machineconfig.IsBuiltIn(pool.Name) {
			pool.Annotations = map[string]string{v1alpha1.LabelsAnnotation: strings.Join(slices.Collect(maps.Keys(written.Labels)), ",")}
			maps.Copy(pool.Annotations, written.Annotations)
		}
	}
	to = c.With(from).Resolve(to)
	p := newBuilder(c, from, to)
	if p.pastProblems = earlier.Problems; len(p.pastProblems) > 0 {
		p.note("the earlier state does not pass the checks, so what cannot be read of it shows as added, and the nodes may run an older one; its first problem: %s", p.pastProblems[0])
	}
	return p.run(func(plan *Pool, pool *mcfgv1.MachineConfigPool) { p.planRules(plan, pool, from, to) })
}

// knowsEarlierState reports whether the plan can tell what an object was like before, or that it was not there.
func (p *builder) knowsEarlierState(key render.Key) bool {
	if len(p.pastProblems) == 0 {
		return !p.pastUnknown
	}
	config, wasRead := p.from[key].(*mcfgv1.MachineConfig)
	if !wasRead {
		return false
	}
	_, err := p.before.merger.Parse(config.Spec.Config.Raw)
	return err == nil
}

// mayBePrivate reports whether a file has no mode only because its config was refused, for a misspelt key perhaps.
func (d *differ) mayBePrivate(path string) bool {
	if len(d.pastProblems) == 0 || render.FindFile(d.before.Ignition, path).Mode != nil {
		return false
	}
	provider := d.merger.Provider(path, d.before.sources)
	return slices.ContainsFunc(d.pastProblems, func(problem render.Problem) bool { return problem.Object.Name == provider })
}
