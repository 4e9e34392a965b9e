package guard

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// notePending compares a pool's render with what its nodes are kept on.
func (m *Manager) notePending(guard *v1alpha1.GuardedPool, pool *mcfgv1.MachineConfigPool) state.Result {
	// An upgrade changes every render, and a pool whose change has failed must stay marked through it.
	if m.Upgrading() != "" || m.hasCommitApplied(pool.Name) {
		return state.Continue()
	}
	rendering := m.pools.Rendering(pool)
	if guard.Message = rendering.Failure; !rendering.Done() {
		return state.Continue()
	}
	from, to := guard.Target(), rendering.Target
	if render := state.RenderOf(to); guard.Render != render {
		guard.Render, guard.RenderedAt = render, m.Timestamp()
	}
	sources := m.foreignSources(pool)
	if from == to {
		guard.Versions, guard.Pending = m.versionsOf(sources), nil
		return state.Continue().WakeAt(m.SettlesAt(guard))
	}
	change := m.Lookup.Change(from, to)
	pending := &v1alpha1.PendingChange{
		Since: cmp.Or(guard.Pending, &v1alpha1.PendingChange{Since: *m.Timestamp()}).Since, Disruption: change.Disruption, Cause: change.Cause,
	}
	pending.Sources, pending.OneWay = m.changedSources(guard.Versions, sources)
	pending.OneWay = pending.OneWay || m.Lookup.Change(to, from).Disruption == v1alpha1.DisruptionIrreconcilable
	if osConfig := m.Cluster.OSConfigOf(pool.Name); osConfig != nil && from.Config == to.Config {
		pending.Sources = []v1alpha1.ChangedSource{{Object: "MachineOSConfig " + osConfig.Name, Action: changed, Manager: writerOf(osConfig)}}
	}
	guard.Pending = pending
	// A commit that waits may have to let this change go first.
	return state.Continue().WakeAt(m.SettlesAt(guard), m.PendingPermit(guard).Next)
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
			guard.Pending.Failed = m.failureOf(guard) != nil
		}
	}
}

// failureOf returns the failure that a pool's present render was part of, or nil. The pools that were to follow the failed one
// often have the same change under other names, so they stay behind it until the failed pool has another render.
func (m *Manager) failureOf(guard v1alpha1.GuardedPool) *v1alpha1.Failure {
	for i, failure := range slices.Backward(m.Status.Failed) {
		if !slices.Contains(failure.Pools, v1alpha1.PoolDigest{Pool: guard.Name, Digest: guard.Render}) {
			continue
		}
		if first := m.Status.GuardedPool(failure.Pools[0].Pool); first.HasPending() && first.Render == failure.Pools[0].Digest {
			return &m.Status.Failed[i]
		}
	}
	return nil
}
