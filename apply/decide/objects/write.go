package objects

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// holdAndWrite holds each pool that the edits touch, and then makes the edits.
func (m *Manager) holdAndWrite(edits []Edit) state.Result {
	touched := m.poolsToHold(edits)
	var writes []state.Write
	for _, pool := range touched {
		if result := m.pools.WaitUntilHoldable(pool); !result.Continues() {
			return result
		}
		if !m.Holds(pool) {
			writes = append(writes, m.pools.Hold(pool))
		}
	}
	// Edits of pools are made first and alone, since pools decide what the other objects touch.
	if ofPools := slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return !e.isOfPool() }); len(ofPools) > 0 {
		if writes = append(writes, m.pools.ReturnClaimedCanaries(m.poolsAfter(ofPools))...); len(writes) > 0 {
			return state.Writing(writes...)
		}
		edits = ofPools
	}
	if marks := m.markRenderPending(edits); len(marks) > 0 {
		// One decision cannot write a pool twice, and the holds are the more urgent.
		if len(writes) > 0 {
			return state.Writing(writes...)
		}
		writes = marks
	}

	// A mirror set that is changed and changed back looks generated, while the MCO may yet write the version in between.
	if slices.ContainsFunc(edits, Edit.Regenerates) || slices.ContainsFunc(edits, Edit.ChangesMirrors) {
		m.pools.MarkOutdated(touched)
	}
	// The time that the MCO has for rendering a candidate counts from the last write.
	if stage := m.ActiveStage(); stage != nil && stage.Step == v1alpha1.StepRender {
		stage.Since = m.Timestamp()
	}
	result := state.Writing(append(writes, m.Writes(edits)...)...)
	if m.advancing() || m.RunState() == state.RollingBack {
		return result.Then(state.Progressing("writing the objects"))
	}
	return result.Then(state.Stop())
}

// poolsToHold returns the pools that the edits touch. Undoing a hand edit does not wait for a pool that another Rollout holds, because
// that Rollout would give the edit to the pool's nodes meanwhile. Its hold keeps the nodes still, and it repeats its canary if the
// render changes.
func (m *Manager) poolsToHold(edits []Edit) []*mcfgv1.MachineConfigPool {
	ofRun := m.touchedBy(slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return !e.isOfPool() && !m.isOfRun(e) }))
	return slices.DeleteFunc(m.touchedBy(edits), func(pool *mcfgv1.MachineConfigPool) bool {
		report := m.pools.WaitUntilHoldable(pool).Report
		return report != nil && report.Reason == v1alpha1.ReasonAwaitingTurn && !slices.Contains(ofRun, pool)
	})
}

// isOfRun reports whether an edit applies or takes back the run's change. A live object that is neither the base's nor the target's
// has been edited by hand. The active stage's objects always count as the run's, because their new version has yet to be tried.
func (m *Manager) isOfRun(e Edit) bool {
	if !m.Status.HasBegun() || !slices.Contains(m.Change().Keys, e.key()) {
		return false
	}
	if stage := m.ActiveStage(); stage != nil && m.GoingForward() && m.Change().belongsTo(e.key(), stage) {
		return true
	}
	return slices.ContainsFunc([]render.Object{m.Change().Base[e.key()], m.Change().Target[e.key()]}, func(version render.Object) bool {
		if e.Live == nil || version == nil {
			return e.Live == version
		}
		return sameToMCO(e.Live, Edited(e.Live, version))
	})
}

// touchedBy returns the pools whose sources or nodes the edits change.
func (m *Manager) touchedBy(edits []Edit) []*mcfgv1.MachineConfigPool {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return sameToMCO(e.Live, e.Next) })
	reshaped := map[string]bool{}
	if slices.ContainsFunc(edits, Edit.isOfPool) {
		for migration := range m.migrations(m.ClusterPools, m.poolsAfter(edits)) {
			reshaped[migration.From], reshaped[migration.To] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(m.ClusterPools), func(pool *mcfgv1.MachineConfigPool) bool {
		return !reshaped[pool.Name] && !slices.ContainsFunc(edits, func(e Edit) bool {
			return isSourceOf(e.Live, pool.Name, m.ClusterPools) || isSourceOf(e.Next, pool.Name, m.ClusterPools)
		})
	})
}

// poolsAfter returns the cluster's pools as the edits leave them.
func (m *Manager) poolsAfter(edits []Edit) []*mcfgv1.MachineConfigPool {
	versions := render.Index{}
	for _, edit := range edits {
		if edit.isOfPool() {
			versions[edit.key()] = edit.Next
		}
	}
	return m.PoolsWith(versions, nil)
}
