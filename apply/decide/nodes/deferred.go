package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// IsLeftOut reports whether a pool's update goes on without a node, because someone else has taken that node out of service.
// The stage may be nil. A node that Perch has moved, or that a one-way change has broken, is Perch's own business.
func (m *Manager) IsLeftOut(node *corev1.Node, pool string, stage *v1alpha1.StageStatus) bool {
	return policy.Deferral(node) != "" && m.MoveOf(node.Name) == nil && !render.InPlayground(node) && !m.InPlayground(node, pool) &&
		(policy.Skipped(node) || !m.mayRepair(node, stage))
}

// letsGo reports whether Perch stops following a node that a person has taken over: one that passed before its pool's promotion
// went on, or one that failed as it caught up.
func (m *Manager) letsGo(move v1alpha1.Move, node *corev1.Node) bool {
	if move.State == v1alpha1.MoveLost {
		return !move.Trial && policy.Skipped(node) && m.Status.Defers(node.Name)
	}
	passed := move.Trial && move.Verified && move.State != v1alpha1.MoveFailed && m.onTrial(move) && m.Stage(move.Pool).Step == v1alpha1.StepPromote
	// A cordon must not hide a failure, because a broken node is cordoned before it is deleted.
	return passed && move.Destination().IsOn(node) && !render.InPlayground(node) && !m.InPlayground(node, move.Pool) &&
		(policy.Skipped(node) || policy.Withdrawn(node) && policy.Ready(node) && !move.Unhealthy)
}

// deferNode records that a node lacks its pool's config, so that the pool stays held for it.
func (m *Manager) deferNode(node *corev1.Node, a Assignment) {
	if m.Holds(a.Pool) && !a.Target.IsOn(node) && !m.Status.Defers(node.Name) {
		m.Status.Deferred = append(m.Status.Deferred, v1alpha1.DeferredNode{Node: node.Name, Pool: a.Pool.Name, Reason: policy.Deferral(node)})
	}
}

// UpdateDeferred keeps the list of deferred nodes current. A node leaves it once it has caught up, or has joined a stage.
func (m *Manager) UpdateDeferred() (result state.Result) {
	var kept []v1alpha1.DeferredNode
	for _, deferred := range m.Status.Deferred {
		node, pool, move := m.Node(deferred.Node), m.Pool(deferred.Pool), m.MoveOf(deferred.Node)
		switch {
		case pool == nil || !m.Holds(pool) || !slices.Contains(m.Members(pool.Name), node) || move != nil && move.Trial:
		case move != nil:
			deferred.Reason = v1alpha1.DeferredReturned
			kept = append(kept, deferred)
		case !m.DueTarget(pool).IsOn(node):
			if policy.InService(node) {
				deferred.Reason = v1alpha1.DeferredReturned
			}
			deferred.Reason = cmp.Or(policy.Deferral(node), deferred.Reason)
			kept = append(kept, deferred)
		case deferred.Reason == v1alpha1.DeferredReturned:
			result = result.Then(state.Noticing(v1alpha1.ReasonNodeReturned, "node %s is back in service, and has caught up with pool %s", node.Name, pool.Name))
		}
	}
	m.Status.Deferred = kept
	return result
}

// DescribeDeferred continues a sentence that says what the nodes run. It is "" if no node is deferred.
func DescribeDeferred(deferred []v1alpha1.DeferredNode) string {
	const few = 5
	var names []string
	for _, node := range deferred[:min(len(deferred), few)] {
		names = append(names, fmt.Sprintf("%s (%s)", node.Node, node.Reason))
	}
	switch {
	case len(deferred) == 0:
		return ""
	case len(deferred) == 1:
		return ", except the deferred node " + names[0]
	case len(deferred) > few:
		names = append(names, fmt.Sprintf("and %d more", len(deferred)-few))
	}
	return ", except the deferred nodes " + strings.Join(names, ", ")
}
