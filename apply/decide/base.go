package decide

import (
	"maps"
	"slices"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
)

// baseFor returns the set to go back to: the last good one, with the objects that the goal adopts as they are now.
func (p *planner) baseFor(goal render.Set) render.Set {
	known, rules := p.good().Index(), p.good().Nodes
	switch run := p.status.Run; {
	case run != nil && run.Irreversible:
		known, rules = p.runChange().with(p.status.Stages, irrevocable), p.set(run.Base).Nodes
	case run != nil:
		known, rules = maps.Clone(p.runChange().base), p.set(run.Base).Nodes
	case len(p.status.Good) == 0:
		rules = p.liveRules(goal.Nodes)
		for key, live := range p.live {
			// A pool that is on its way out would be deleted and created again without end.
			if p.owns(live) && !retired(live) {
				known[key] = snapshot(live)
			}
		}
	}
	// What is neither adopted nor about to be is no part of the run.
	maps.DeleteFunc(known, func(key render.Key, version render.Object) bool {
		live := p.live[key]
		return !p.owns(live) && (!p.owns(version) || live != nil && render.Operator(live) != "")
	})
	for object := range goal.All() {
		key := render.KeyOf(object)
		if live := p.live[key]; live != nil && known[key] == nil && !p.owns(live) {
			known[key] = snapshot(live)
		}
	}
	base := known.Set()
	base.Nodes = rules
	return base
}

// liveRules returns rules for the labels and taints that this Rollout has set on the nodes, when no stored set has them.
// Going back would otherwise take them off. The goal's own rules serve if they change no node.
func (p *planner) liveRules(goal []render.NodeRule) []render.NodeRule {
	var recorded []render.NodeRule
	asInGoal := true
	for _, pool := range p.pools {
		for _, node := range p.members[pool.Name] {
			if rule, found := noderules.RecordedRule(node, pool, p.name); found {
				recorded = append(recorded, rule)
			}
			dressed, _ := noderules.Apply(node, pool, goal, p.name)
			asInGoal = asInGoal && dressed == node
		}
	}
	if asInGoal && len(recorded) > 0 {
		return goal
	}
	return recorded
}

// baseOutdated reports whether an object that the run is yet to adopt has changed since it was planned.
func (p *planner) baseOutdated() bool {
	c, want := p.runChange(), p.wanted()
	return slices.ContainsFunc(c.keys, func(key render.Key) bool {
		live := p.live[key]
		switch {
		case p.owns(want[key]) || p.owns(live) || c.target[key] == nil:
			return false
		case live == nil:
			return c.base[key] != nil
		}
		return !harmless(snapshot(live), c.base[key])
	})
}

// clusterWith returns the cluster as it is with the base in place, and without playgrounds.
func (p *planner) clusterWith(base render.Set) *mco.Cluster {
	known := base.Index()
	all := render.Index{}
	for key, live := range p.live {
		if !render.InPlayground(live) && (!p.owns(live) || machineconfig.IsBuiltIn(key.Name)) {
			all[key] = live
		}
	}
	for key, version := range known {
		all[key] = version
		if live := p.live[key]; live != nil {
			all[key] = edited(live, version)
		}
	}
	view := *p.Cluster
	view.Live = all.Set()
	return &view
}
