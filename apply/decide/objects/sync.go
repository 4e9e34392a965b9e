package objects

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// Sync makes the cluster's objects those that are due. Applying a stage, rolling back
// and undoing a hand edit are all this one step, so each of them holds the pools before it writes.
func (m *Manager) Sync() state.Result {
	if key, _ := m.dueKey(); key == "" {
		return m.triggerPendingRenders()
	}
	edits, conflict := m.dueEdits()
	if m.advancing() {
		// The refusal is of the last decision's writes, so it says nothing of a run that this decision has opened.
		if saved := m.Rollout.Status.Run; m.Refusal != nil && m.Refusal.Invalid && saved != nil && saved.Target.Key == m.Status.Run.Target.Key {
			return state.Failed("%s", m.Refusal.Message)
		}
		if conflict != "" {
			return state.Failed("%s", conflict)
		}
	}
	if i := slices.IndexFunc(edits, Edit.isOfPolicy); i >= 0 {
		return m.noticeDrift(edits).Then(m.holdAndWrite(edits[i : i+1]))
	}
	if result := m.waitForPolicy(); !result.Continues() {
		return result
	}
	if len(edits) == 0 {
		m.Status.Synced = m.dueID()
		if result := m.triggerPendingRenders(); !result.Continues() {
			return result
		}
		return m.repairGenerated()
	}
	return m.noticeDrift(edits).Then(m.holdAndWrite(edits))
}

// advancing reports whether the objects that are due are a commit's, on their way in.
func (m *Manager) advancing() bool {
	return (m.RunState() == state.Running || m.RunState() == state.Finishing) && !m.Status.Run.Foreign
}

// InSync reports whether the live objects are those that are due.
func (m *Manager) InSync() bool {
	edits, _ := m.dueEdits()
	return len(edits) == 0
}

// dueEdits leaves out the objects that another manager has taken, since a fight over one would hold pools without end. The conflict names one of them.
func (m *Manager) dueEdits() (edits []Edit, conflict string) {
	due := m.due()
	all := maps.Clone(due)
	for key, live := range m.Live {
		if m.Owns(live) {
			all[key] = live
		}
	}
	if m.policyStays() {
		delete(all, render.PolicyKey())
	}
	for key := range all {
		edit := Edit{m.Live[key], m.next(m.Live[key], due[key])}
		if edit.Done() {
			continue
		}
		if edit.Live != nil {
			if manager := render.Manager(edit.Live, m.Name); manager != "" {
				conflict = max(conflict, fmt.Sprintf("%s is now managed by %s", key, manager))
				continue
			}
		}
		edits = append(edits, edit)
	}
	slices.SortFunc(edits, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.key().String(), b.key().String()))
	})
	return edits, conflict
}

// next returns what is to become of a live object, given the version that is due. Any of the three may be nil.
func (m *Manager) next(live, due render.Object) render.Object {
	livePool, isLivePool := live.(*mcfgv1.MachineConfigPool)
	duePool, isDuePool := due.(*mcfgv1.MachineConfigPool)
	liveSettings, isLiveSettings := live.(*operatorv1.MachineConfiguration)
	_, isDueSettings := due.(*operatorv1.MachineConfiguration)
	switch {
	case m.staysAsFound(live, due):
		return live
	case live == nil && isDuePool:
		return m.pools.Held(duePool) // The MCO would otherwise move the nodes that the new pool selects.
	case live == nil && isDueSettings:
		return nil // The MCO creates it.
	case live == nil:
		return due
	case due != nil:
		return Edited(live, due)
	case isLiveSettings:
		return restored(liveSettings)
	case !isLivePool:
		return nil
	case machineconfig.IsBuiltIn(livePool.Name):
		return disowned(livePool)
	}
	return retire(livePool)
}

// staysAsFound reports whether no run has adopted a live object yet. Either the base has the object as it was found,
// or `perch adopt` has labelled the object ahead of the commit that has it.
func (m *Manager) staysAsFound(live, due render.Object) bool {
	if !m.Owns(live) {
		return !m.Owns(due) && (live != nil || m.RunState() != state.RollingBack || !m.mayHaveDeleted(due))
	}
	if due != nil {
		return !m.hasWritten(live) && !m.Owns(due)
	}
	return !m.hasWritten(live) && (m.Status.Run == nil || m.Change().Base[render.KeyOf(live)] == nil)
}

// noticeDrift reports a difference that has appeared although the same objects are due as before.
func (m *Manager) noticeDrift(edits []Edit) state.Result {
	wasInSync := m.Status.Synced == m.dueID()
	m.Status.Synced = ""
	i := slices.IndexFunc(edits, func(e Edit) bool { return !sameToMCO(e.Live, e.Next) })
	if i < 0 || !wasInSync {
		return state.Continue()
	}
	what := edits[i].key().String()
	if len(edits) > 1 {
		what += fmt.Sprintf(" and %d more", len(edits)-1)
	}
	return state.Noticing(v1alpha1.ReasonDrifted, "someone changed %s outside Git; Perch undoes that. To work by hand, `perch suspend` first", what)
}
