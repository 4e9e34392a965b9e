package run

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// WaitForTurn continues unless another Rollout is at work on one of the run's pools. A run takes the turn only when it begins
// to change the cluster, so one that waits for approval or for a window holds no other Rollout up.
func (m *Machine) WaitForTurn() state.Result {
	for i := range m.Rollouts {
		other := &m.Rollouts[i]
		if other.Name == m.Name {
			continue
		}
		yields := m.yieldsTo(&other.Status)
		for _, pool := range m.Status.Run.Pools {
			if yields && slices.Contains(other.Status.Run.Pools, pool) || m.hasForgottenPlayground(other, pool) {
				return state.Waiting(v1alpha1.ReasonAwaitingTurn, "Rollout %s is at work on pool %s", other.Name, pool)
			}
		}
	}
	return state.Continue()
}

// yieldsTo reports whether another Rollout has the turn on the pools of its run. A run that has replaced one has not started, but keeps
// the turn while it holds a pool or has a one-way change on some nodes. If this Rollout has as good a claim, each would wait for ever.
func (m *Machine) yieldsTo(other *v1alpha1.RolloutStatus) bool {
	if other.Run == nil || !isAtWork(other) && (!other.Run.Irreversible || m.Status.Run.Irreversible) {
		return false
	}
	return !slices.ContainsFunc(other.Run.Pools, func(pool string) bool {
		return holdsForRun(m.Status, pool) || slices.Contains(m.Status.Held, m.Playground(pool).Name())
	})
}

// hasForgottenPlayground reports whether another Rollout has a playground for a pool, and no run. It has then just lost its status,
// and is about to take that playground's canaries up again.
func (m *Machine) hasForgottenPlayground(other *v1alpha1.Rollout, pool string) bool {
	playground := m.Pool(m.Playground(pool).Name())
	return other.Status.Run == nil && playground != nil && playground.Annotations[v1alpha1.HoldAnnotation] == other.Name && !holdsForRun(m.Status, pool)
}

func isAtWork(status *v1alpha1.RolloutStatus) bool {
	return status.Run.StartedAt != nil && status.HasBegun() || slices.ContainsFunc(status.Held, func(pool string) bool { return holdsForRun(status, pool) })
}

func holdsForRun(status *v1alpha1.RolloutStatus, pool string) bool {
	return slices.Contains(status.Held, pool) && !status.HoldsAtRest(pool)
}
