package objects

import (
	"maps"
	"slices"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
)

// BaseFor returns the set that a run towards a goal would go back to: the last good one, with the objects that the goal adopts as they are now.
func (m *Manager) BaseFor(goal render.Set) render.Set {
	known, rules := m.lastKnown(goal)
	// A first plan starts from all that `perch adopt` has labelled, and a later plan only from what its goal has of that.
	isTaken := m.hasWritten
	if len(m.Status.Good) == 0 {
		isTaken = m.Owns
	}
	// An object that is neither adopted nor about to be is no part of the run.
	maps.DeleteFunc(known, func(key render.Key, version render.Object) bool {
		live := m.Live[key]
		return !isTaken(live) && (!isTaken(version) || live != nil && render.Operator(live) != "")
	})
	for object := range goal.All() {
		key := render.KeyOf(object)
		if live := m.Live[key]; live != nil && known[key] == nil && !m.hasWritten(live) {
			known[key] = restorable(live)
		}
	}
	base := known.Set()
	base.Nodes = rules
	return base
}

// TargetFor returns the set that a run from a base towards a resolved goal writes. The base's objects of a kind that the
// Rollout no longer includes are in it without Perch's marks, so that they stay in the cluster, and are free for another tool.
func (m *Manager) TargetFor(base, resolved render.Set) render.Set {
	left := base.Filter(func(object render.Object) bool { return !render.IsTaken(object, m.Spec.Include) })
	return left.Map(disowned).Plus(resolved.Map(m.Stamp))
}

// lastKnown returns the Rollout's objects and node rules as they were before any change that can still be taken back.
func (m *Manager) lastKnown(goal render.Set) (render.Index, []render.NodeRule) {
	switch run := m.Status.Run; {
	case run != nil && run.Irreversible:
		return m.Change().With(m.Status.Stages, Irrevocable), m.Set(run.Base).Nodes
	case run != nil:
		return maps.Clone(m.Change().Base), m.Set(run.Base).Nodes
	case len(m.Status.Good) > 0:
		return m.GoodSet().Index(), m.GoodSet().Nodes
	}
	owned := render.Index{}
	for key, live := range m.Live {
		// A retired pool would be deleted and created again without end.
		if m.Owns(live) && !Retired(live) {
			owned[key] = restorable(live)
		}
	}
	return owned, m.liveRules(goal.Nodes)
}

// Irrevocable reports whether a stage's objects stay in the cluster, whatever comes next.
func Irrevocable(stage *v1alpha1.StageStatus) bool { return stage.Applied && stage.OneWay }

// liveRules returns rules for the labels and taints that this Rollout has set on the nodes, when no stored set has them.
// Going back would otherwise take them off. The goal's own rules serve if they change no node.
func (m *Manager) liveRules(goal []render.NodeRule) []render.NodeRule {
	var recorded []render.NodeRule
	asInGoal := true
	for _, pool := range m.ClusterPools {
		for _, node := range m.Members(pool.Name) {
			if rule, found := noderules.RecordedRule(node, pool, m.Name); found {
				recorded = append(recorded, rule)
			}
			updated, _ := noderules.Apply(node, pool, goal, m.Name)
			asInGoal = asInGoal && updated == node
		}
	}
	if asInGoal && len(recorded) > 0 {
		return goal
	}
	return recorded
}

// BaseOutdated reports whether an object that the run is yet to adopt has changed since the run was planned.
func (m *Manager) BaseOutdated() bool {
	change, due := m.Change(), m.due()
	return slices.ContainsFunc(change.Keys, func(key render.Key) bool {
		live := m.Live[key]
		switch {
		case m.Owns(due[key]) || m.hasWritten(live) || change.Target[key] == nil:
			return false
		case live == nil:
			return change.Base[key] != nil
		}
		return !sameToMCO(restorable(live), change.Base[key])
	})
}

// ClusterWith returns the cluster as it would be with a base in place, and without playgrounds.
func (m *Manager) ClusterWith(base render.Set) *mco.Cluster {
	all := render.Index{}
	for key, live := range m.Live {
		if !render.InPlayground(live) && (!m.hasWritten(live) || machineconfig.IsBuiltIn(key.Name)) {
			all[key] = live
		}
	}
	for key, version := range base.Index() {
		all[key] = version
		if live := m.Live[key]; live != nil {
			all[key] = Edited(live, version)
		}
	}
	view := *m.Cluster
	view.Live = all.Set()
	return &view
}
