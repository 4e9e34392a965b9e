package stage

import (
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// DeleteLeftovers deletes the playgrounds that no stage needs, and the pools that have left Git.
func (m *Manager) DeleteLeftovers() state.Result {
	var result state.Result
	for _, pool := range m.PoolsWithPlayground() {
		if !m.inheritsPlayground(m.Stage(pool)) {
			result = result.Then(m.deletePlayground(pool))
		}
	}
	return state.Writing(append(result.Writes, m.objects.DeleteRetiredPools()...)...).WakeAt(result.Deadlines...)
}

// inheritsPlayground reports whether a stage, which may be nil, has replaced another and will use that one's playground with its canaries.
func (m *Manager) inheritsPlayground(stage *v1alpha1.StageStatus) bool {
	return stage != nil && m.GoingForward() && !m.Deleting() && m.Upgrading() == "" && isPending(*stage) && stage.Strategy == v1alpha1.Playground
}

// PoolsWithPlayground names the pools for which this Rollout has a playground, or a part of one.
func (m *Manager) PoolsWithPlayground() []string {
	var names []string
	for _, live := range m.Live {
		if m.HasHoldMark(live) && render.InPlayground(live) {
			names = state.Including(names, strings.TrimPrefix(live.GetLabels()[v1alpha1.PlaygroundLabel], mco.Playground{}.Name()))
		}
	}
	slices.Sort(names)
	return names
}

// deletePlayground deletes the machines, then the generators, then the pool and the mirrors. The mirrors go last because they show that
// something is left to delete, and because the pool would degrade without them, which blocks cluster upgrades.
func (m *Manager) deletePlayground(of string) state.Result {
	playground := m.Playground(of)
	contents := m.contentsOf(playground).Set()
	doomed := contents.Generators()
	var writes []state.Write
	if pool := m.Pool(playground.Name()); pool != nil && m.HasHoldMark(pool) {
		if clone := m.Lookup.MachineSet(playground.Name()); clone != nil && m.HasHoldMark(clone) {
			return m.deleteMachineSet(clone)
		}
		if m.objects.UserOf(pool) != "" {
			return state.Continue()
		}
		if len(doomed) == 0 {
			writes = m.objects.DeletePool(pool)
		}
	}
	if len(doomed) == 0 {
		doomed = slices.Collect(contents.All())
	}
	for _, object := range doomed {
		if object.GetDeletionTimestamp() == nil {
			writes = append(writes, state.Delete(object))
		}
	}
	return state.Writing(writes...)
}
