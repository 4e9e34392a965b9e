package plan

import (
	"maps"
	"slices"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/content"
	"nodeperch.dev/perch/render/mco"
)

// checkContents reads what each pool gets as its nodes will. It also reads pools that do not change, to warn of live mistakes.
func (p *builder) checkContents() {
	managed := func(key render.Key) bool { return p.to[key] != nil }
	for _, pool := range slices.SortedFunc(slices.Values(p.after.Pools), render.ByName) {
		if !slices.ContainsFunc(mco.Sources(pool, p.after.MachineConfigs), func(source *mcfgv1.MachineConfig) bool { return managed(render.KeyOf(source)) }) {
			continue
		}
		earlier := p.earlierPools(pool.Name)
		after := p.after.contentOf(pool.Name, managed)
		if len(earlier) > 0 {
			after.Earlier = &p.before.render(earlier[0]).Ignition
		}
		after.IsLive = p.liveInPools(earlier)
		p.judge(content.Check(after), after.IsLive)
	}
	for _, generator := range p.after.Generators() {
		if key := render.KeyOf(generator); managed(key) {
			p.judge(p.checkGenerator(generator), p.liveInGenerators(key))
		}
	}
}

// earlierPools names the pools that a pool's nodes are in before the change. A new pool starts from worker.
func (p *builder) earlierPools(pool string) []string {
	names := append([]string{pool}, slices.Sorted(maps.Keys(p.arrivals[pool]))...)
	if render.Named(p.before.Pools, pool) == nil {
		names = append(names, machineconfig.Worker)
	}
	return slices.DeleteFunc(names, func(name string) bool { return render.Named(p.before.Pools, name) == nil })
}

// liveInPools returns a test for the mistakes that some pools have before the change. Most plans never ask, so it reads the
// pools at the first call.
func (p *builder) liveInPools(pools []string) func(content.ID) bool {
	live := sync.OnceValue(func() map[content.ID]bool {
		ids := map[content.ID]bool{}
		for _, name := range pools {
			maps.Copy(ids, content.Mistakes(p.before.contentOf(name, nil)))
		}
		return ids
	})
	return func(id content.ID) bool { return live()[id] }
}

func (s *clusterView) contentOf(pool string, managed func(render.Key) bool) content.Pool {
	r := s.render(pool)
	return content.Pool{
		Name: pool, Merged: r.NodeConfig, Sources: r.sources, Merger: s.merger, KubeletConfigs: s.KubeletConfigs, Nodes: s.cluster.Nodes, Managed: managed,
		CustomImage: r.OSImageURL != r.defaults.OSImage || s.cluster.IsLayered(pool),
	}
}

func (p *builder) checkGenerator(generator render.Object) []content.Finding {
	switch g := generator.(type) {
	case *mcfgv1.KubeletConfig:
		return content.CheckKubeletConfig(g, p.cluster.Release)
	case *mcfgv1.ContainerRuntimeConfig:
		return content.CheckRuntimeConfig(g)
	}
	return nil
}

// liveInGenerators is liveInPools for the earlier version of a generator, and for those that are removed, of which it may be a
// renamed one.
func (p *builder) liveInGenerators(key render.Key) func(content.ID) bool {
	live := sync.OnceValue(func() map[content.ID]bool {
		ids := map[content.ID]bool{}
		for other, object := range p.from {
			if other == key || p.to[other] == nil {
				for _, finding := range p.checkGenerator(object) {
					ids[finding.ID] = true
				}
			}
		}
		return ids
	})
	return func(id content.ID) bool { return live()[id] }
}

// judge refuses the certain mistakes that are new, and warns of the rest. Mending a live mistake reboots nodes, so it must not
// stand in the way of other changes.
func (p *builder) judge(findings []content.Finding, isLive func(content.ID) bool) {
	for _, finding := range findings {
		switch {
		case finding.Waived:
		case finding.Severity == content.Warn, finding.Severity == content.RefuseIfNew && !p.knowsEarlierState(finding.Object), isLive(finding.ID):
			p.warn(finding.Problem)
		default:
			p.problems = append(p.problems, finding.Problem)
		}
	}
}
