package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// FollowStragglers takes up the nodes of a guarded pool that lack its config while no run is under way, since the MCO moves no node
// of a held pool. A node that has joined the pool catches up like a deferred one. A node that the MCO has sent to a failed change,
// and that is not in service, goes back at once.
func (m *Manager) FollowStragglers(nodes []*corev1.Node, a Assignment) state.Result {
	for _, node := range nodes {
		desired := machineconfig.Desired(node)
		switch {
		case desired == a.Target || m.IsFollowed(node.Name) || policy.Withdrawn(node) || policy.Skipped(node):
		case policy.InService(node) && !m.Status.Defers(node.Name):
			m.Status.Deferred = append(m.Status.Deferred, v1alpha1.DeferredNode{Node: node.Name, Pool: a.Pool.Name, Reason: v1alpha1.DeferredReturned})
		case !policy.InService(node) && m.Guard(a.Pool.Name).HasFailed() && desired == m.TargetOf(a.Pool):
			m.followLeak(node, m.Guard(a.Pool.Name))
			return state.Restart()
		}
	}
	return state.Continue()
}

// followLeaks watches the nodes that the MCO has sent to a pending change while the run is at work on other pools, which may take days.
// Such a node goes back if it does not return to service. Otherwise it becomes a canary when its pool's turn comes.
func (v verifier) followLeaks() {
	if !v.Status.HasBegun() || v.Upgrading() != "" {
		return
	}
	for i := range v.Status.Guarded {
		guard := &v.Status.Guarded[i]
		if !v.HasLeaked(guard) || guard.Pending.OneWay || v.hasBegunOn(guard.Name) {
			continue
		}
		for _, node := range v.Members(guard.Name) {
			if machineconfig.Desired(node) == v.TargetOf(v.Pool(guard.Name)) && !policy.InService(node) &&
				!v.IsFollowed(node.Name) && !policy.Withdrawn(node) && !policy.Skipped(node) {
				v.followLeak(node, guard)
			}
		}
	}
}

// hasBegunOn reports whether a stage of this Rollout, or the run of another, answers for a pool's nodes.
func (v verifier) hasBegunOn(pool string) bool {
	stage := v.Stage(pool)
	return stage != nil && (stage.From != "" || stage.Step != v1alpha1.StepPending) ||
		slices.ContainsFunc(v.Others(), func(other *v1alpha1.Rollout) bool { return other.Status.WorksOn(pool) })
}

func (m *Manager) followLeak(node *corev1.Node, guard *v1alpha1.GuardedPool) {
	desired, progress, message := machineconfig.Desired(node), v1alpha1.MoveMoving, "was sent by the MCO while its pool was not held"
	if guard.HasFailed() {
		progress, message = v1alpha1.MoveFailed, "was sent to a change that has failed"
	}
	m.Status.Moves = append(m.Status.Moves, v1alpha1.Move{
		Node: node.Name, Pool: guard.Name, From: guard.Config, FromImage: guard.Image, To: desired.Config, ToImage: desired.Image,
		State: progress, Message: message, Trial: true, BootID: node.Status.NodeInfo.BootID,
	})
}
