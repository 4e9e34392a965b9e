package guard

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// notePending compares a pool's render with what its nodes are kept on.
func (m *Manager) notePending(guard *v1alpha1.GuardedPool, pool *mcfgv1.MachineConfigPool) state.Result {
	wasUnrendered, earlier := guard.UnrenderedSince, guard.Message
	guard.UnrenderedSince, guard.Message = nil, ""
	// An upgrade changes every render, and a pool whose change has failed must stay marked through it.
	if m.Upgrading() != "" || m.hasCommitApplied(pool.Name) {
		return state.Continue()
	}
	rendering := m.pools.Rendering(pool)
	if !rendering.Done() {
		guard.UnrenderedSince, guard.Message = cmp.Or(wasUnrendered, m.Timestamp()), rendering.Failure
		if guard.Message == "" && rendering.Building {
			guard.Message = "the MCO is building the image of pool " + pool.Name
		} else if guard.Message != "" && guard.Message != earlier {
			return state.Noticing(v1alpha1.ReasonForeignChange, "%s", guard.Message)
		}
		return state.Continue()
	}
	from, to := guard.Target(), rendering.Target
	if render := state.RenderOf(to); guard.Render != render {
		guard.Render, guard.RenderedAt = render, m.Timestamp()
	}
	if from == to {
		if guard.HasPending() || wasUnrendered != nil {
			guard.OSConfigVersion = "" // The edit was taken back, which is a new version too.
		}
		m.noteVersions(guard, pool)
		guard.Pending = nil
		return state.Continue().WakeAt(m.SettlesAt(guard))
	}
	guard.Pending = m.describePending(guard, pool, to)
	// A commit that waits may have to let this change go first.
	return state.Continue().WakeAt(m.SettlesAt(guard), m.PendingPermit(guard).Next)
}

func (m *Manager) describePending(guard *v1alpha1.GuardedPool, pool *mcfgv1.MachineConfigPool, to machineconfig.Target) *v1alpha1.PendingChange {
	from, osConfig := guard.Target(), m.Cluster.OSConfigOf(pool.Name)
	change := m.Lookup.Change(from, to)
	pending := &v1alpha1.PendingChange{
		Since: cmp.Or(guard.Pending, &v1alpha1.PendingChange{Since: *m.Timestamp()}).Since, Disruption: change.Disruption, Cause: change.Cause,
	}
	pending.Sources, pending.OneWay = m.changedSources(guard.Versions, m.foreignSources(pool))
	pending.OneWay = pending.OneWay || m.Lookup.Change(to, from).Disruption == v1alpha1.DisruptionIrreconcilable
	if osConfig != nil && (from.Config == to.Config || guard.OSConfigVersion != "" && guard.OSConfigVersion != versionOf(osConfig)) {
		pending.Sources = slices.Insert(pending.Sources, 0, v1alpha1.ChangedSource{Object: "MachineOSConfig " + osConfig.Name, Action: changed, Manager: writerOf(osConfig)})
	}
	return pending
}

// HasOneWayChange reports whether others have made a one-way change to a guarded pool that its nodes lack. It looks at the sources,
// since the pending change is not kept up to date while a commit's objects are on trial in the pool.
func (m *Manager) HasOneWayChange(pool string) bool {
	guard := m.Guard(pool)
	if guard == nil || m.Pool(pool) == nil {
		return false
	}
	_, oneWay := m.changedSources(guard.Versions, m.foreignSources(m.Pool(pool)))
	return oneWay || guard.HasPending() && guard.Pending.OneWay
}

// ChangeByOthers returns what a commit would take along in a guarded pool, or nil. The pending change is not kept up to date while a
// commit's objects are on trial, so the pool's render is judged then. Its disruption is that of the commit and the others together.
func (m *Manager) ChangeByOthers(name string) (change *v1alpha1.PendingChange, known bool) {
	guard, pool := m.Guard(name), m.Pool(name)
	switch {
	case guard == nil || pool == nil || m.Upgrading() != "":
		return nil, false
	case !m.hasCommitApplied(name):
		return guard.Pending, true
	}
	rendering := m.pools.Rendering(pool)
	if !rendering.Done() || rendering.Target == guard.Target() {
		return nil, rendering.Done()
	}
	// Only the sources tell a change by others from the commit, unless the guard has seen one whose sources it could not name.
	if change = m.describePending(guard, pool, rendering.Target); len(change.Sources) > 0 || guard.HasPending() && len(guard.Pending.Sources) == 0 {
		return change, true
	}
	return nil, true
}

// hasCommitApplied reports whether a pool's render may hold a commit's objects that are on trial, or on their way out.
func (m *Manager) hasCommitApplied(pool string) bool {
	return slices.ContainsFunc(m.statuses(), func(status *v1alpha1.RolloutStatus) bool {
		run := status.Run
		return run != nil && !run.Foreign && slices.Contains(run.Pools, pool) && (run.Final || run.RollingBack || run.StatusLost ||
			slices.ContainsFunc(status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Applied }))
	})
}

// noteFailures marks the pending changes that are not to be tried again.
func (m *Manager) noteFailures() {
	for _, guard := range m.Status.Guarded {
		if guard.Pending != nil {
			guard.Pending.Failed = m.Status.FailureOf(&guard) != nil
		}
	}
}
