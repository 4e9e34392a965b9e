package guard

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// DescribeFailure says that a failed change keeps its pool held, and returns that change's digest. It continues if there is none.
func (m *Manager) DescribeFailure() (digest string, result state.Result) {
	for _, guard := range m.Status.Guarded {
		failure := m.Status.FailureOf(&guard)
		if failure == nil {
			continue
		}
		first := m.Status.GuardedPool(failure.Pools[0].Pool)
		return failure.Digest, state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonFailed,
			"%s; pool %s stays held %s the change (%s): fix or revert that at its source, or run `perch retry`",
			failure.Message, first.Name, m.describeSpread(first), v1alpha1.DescribeSources(first.Pending.Sources))
	}
	return "", state.Continue()
}

// describeSpread says whether nodes still run a failed change, as they do if a cluster upgrade has ended its run.
func (m *Manager) describeSpread(guard *v1alpha1.GuardedPool) string {
	if slices.ContainsFunc(m.Members(guard.Name), func(node *corev1.Node) bool { return state.RenderOf(machineconfig.Current(node)) == guard.Render }) {
		return "while some of its nodes run"
	}
	return "without"
}

// DescribeWait says which pool is not held, or has a change that cannot start. It continues if all are held, and nothing is pending.
func (m *Manager) DescribeWait() state.Result {
	for _, guard := range m.Status.Guarded {
		switch {
		case m.Upgrading() != "":
			return state.Waiting(v1alpha1.ReasonClusterUpgrading, "%s; the guard returns after that", m.Upgrading())
		case !guard.IsInForce():
			return state.Waiting(v1alpha1.ReasonUnguarded, "pool %s is not guarded: %s", guard.Name, guard.Message)
		case guard.Message != "":
			return state.Waiting(v1alpha1.ReasonPoolBusy, "%s", guard.Message)
		case guard.HasPending():
			return state.Waiting(v1alpha1.ReasonAwaitingTurn, "the change to pool %s (%s) goes with another Rollout's commit%s",
				guard.Name, v1alpha1.DescribeSources(guard.Pending.Sources), m.pointToCommit(guard.Name))
		}
	}
	return state.Continue()
}

// pointToCommit names the Rollout whose commit takes a pool's pending change along, since only that Rollout can be steered.
func (m *Manager) pointToCommit(pool string) string {
	for _, other := range m.Others() {
		if other.Status.TakesAlong(pool) {
			return "; see `perch status " + other.Name + "`"
		}
	}
	return ""
}

// DescribeIdle says that the guard has nothing to do.
func (m *Manager) DescribeIdle() string {
	var names []string
	for _, guard := range m.Status.Guarded {
		names = append(names, guard.Name)
	}
	switch len(names) {
	case 0:
		return "no pool is guarded"
	case 1:
		return fmt.Sprintf("pool %s is guarded, and its nodes run its config", names[0])
	}
	return fmt.Sprintf("pools %s are guarded, and their nodes run their configs", strings.Join(names, ", "))
}
