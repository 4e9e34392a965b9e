package nodes

import (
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
			m.Status.Moves = append(m.Status.Moves, v1alpha1.Move{
				Node: node.Name, Pool: a.Pool.Name, From: a.Target.Config, FromImage: a.Target.Image, To: desired.Config, ToImage: desired.Image,
				State: v1alpha1.MoveFailed, Message: "was sent to a change that has failed", Trial: true, BootID: node.Status.NodeInfo.BootID,
			})
			return state.Restart()
		}
	}
	return state.Continue()
}
