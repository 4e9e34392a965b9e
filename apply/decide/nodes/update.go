package nodes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// Update starts as many of the nodes as may go now. It continues only once they all have the assignment and are verified,
// but for those that are deferred, or beyond the assignment's limit.
func (m *Manager) Update(nodes []*corev1.Node, a Assignment) state.Result {
	if result := m.waitForRescues(); !result.Continues() {
		return result
	}
	budget := m.newBudget(a)
	var waiting bool
	for _, node := range m.preparedFirst(nodes) {
		move := m.MoveOf(node.Name)
		updated, err := m.assigned(node, a)
		switch {
		case m.IsLeftOut(node, a.Pool.Name, a.Stage):
			m.deferNode(node, a)
		case err != nil:
			return state.Writing(budget.writes...).Then(state.Inconclusive("node %s: %v", node.Name, err)).WakeAt(budget.refusal.Deadlines...)
		case move != nil && move.State == v1alpha1.MoveMoving:
			waiting = true
		case updated != node:
			waiting = budget.start(node) || waiting
		case move == nil && (!a.Target.IsOn(node) || slices.Contains(a.canaries(), node.Name)):
			// Someone else has sent the node, and it has yet to be verified.
			waiting = true
			m.Follow(node, a.Pool.Name, a.Stage)
		}
	}
	if !waiting && budget.blocked == "" {
		return state.Continue().WakeAt(budget.deadlines...)
	}
	return budget.result().Then(m.describeMoves(a.Pool.Name, budget.blocked))
}

// preparedFirst keeps a free place for the node that is being prepared for it, even if a node before it has become ready to go.
func (m *Manager) preparedFirst(nodes []*corev1.Node) []*corev1.Node {
	if len(m.Status.Tasks) == 0 {
		return nodes
	}
	prepared := map[string]int{}
	for _, task := range m.Status.Tasks {
		if task.Action == v1alpha1.ActionBeforeNode || task.Action == v1alpha1.ActionArm {
			prepared[task.Node] = 1
		}
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return prepared[b.Name] - prepared[a.Name] })
}

// WaitForMoves continues once Perch follows no node.
func (m *Manager) WaitForMoves() state.Result {
	if result := m.waitForRescues(); !result.Continues() {
		return result
	}
	if len(m.Status.Moves) == 0 {
		return m.waitForTasks()
	}
	return m.describeMoves(m.Status.Moves[0].Pool, verifier{m}.blocked())
}

// describeMoves stops, and says what the nodes under way are doing, if there are any.
func (m *Manager) describeMoves(pool, blocked string) state.Result {
	moving := slices.DeleteFunc(slices.Clone(m.Status.Moves), func(move v1alpha1.Move) bool { return move.State != v1alpha1.MoveMoving })
	switch {
	case blocked != "":
		return state.Inconclusive("%s", blocked)
	case len(moving) == 0:
		return state.Stop()
	case len(moving) == 1:
		return state.Progressing("pool %s: node %s %s", pool, moving[0].Node, moving[0].Message)
	}
	return state.Progressing("pool %s: node %s %s (%d nodes are under way)", pool, moving[0].Node, moving[0].Message, len(moving))
}

// waitForRescues risks no further node while one that has failed is not back.
func (m *Manager) waitForRescues() state.Result {
	if result := m.WaitForLostNode(); !result.Continues() {
		return result
	}
	for _, move := range m.Status.Moves {
		if move.State != v1alpha1.MoveFailed && move.State != v1alpha1.MoveRescuing {
			continue
		}
		if blocked := (verifier{m}).blocked(); blocked != "" {
			return state.Inconclusive("%s", blocked)
		}
		if force := m.taskOf(move.Node, v1alpha1.ActionForce); force != nil && force.Verdict == v1alpha1.Inconclusive {
			return state.Progressing("bringing node %s back: %s", move.Node, force.Message)
		}
		return state.Progressing("bringing node %s back", move.Node)
	}
	return state.Continue()
}

// WaitForLostNode continues unless a node has failed and has not come back.
func (m *Manager) WaitForLostNode() state.Result {
	lost := DescribeLost(m.Status.Moves)
	if lost == "" {
		return state.Continue()
	}
	for _, move := range m.Status.Moves {
		if pool := m.Pool(move.Pool); move.State == v1alpha1.MoveLost && m.isForOthers(move) && pool != nil && m.TargetOf(pool) == move.Destination() {
			lost = fmt.Sprintf("a change from outside Git has given pool %s the config %s; revert that change, and Perch sends node %s back. Otherwise: %s",
				move.Pool, move.To, move.Node, lost)
			break
		}
	}
	return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonNodeLost, "%s", lost)
}

// isForOthers reports whether a move belongs to no rollout, and is in a pool that is held only because another node is deferred.
func (m *Manager) isForOthers(move v1alpha1.Move) bool {
	return m.Status.Run == nil && m.Guard(move.Pool) == nil && m.Status.DefersIn(move.Pool) && !m.Status.Defers(move.Node)
}

// DescribeLost says what to do about a node that has not come back, or is "".
func DescribeLost(moves []v1alpha1.Move) string {
	for _, move := range moves {
		switch {
		case move.State != v1alpha1.MoveLost:
		case move.NeedsRepair:
			return fmt.Sprintf("node %s needs repair: it %s. Then run `oc annotate node %[1]s %[3]s=`; no other node moves until then",
				move.Node, move.Message, v1alpha1.RepairedAnnotation)
		default:
			return fmt.Sprintf("node %s did not return: it %s. Repair it as \"Node lost\" in docs/runbook.md says, or replace it and run `oc delete node %s`; "+
				"no other node moves until then", move.Node, move.Message, move.Node)
		}
	}
	return ""
}
