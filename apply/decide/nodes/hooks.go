package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// A node starts only on answers to its BeforeNode queries that are younger than this.
const gateValidFor = time.Minute

// hasCheck reports whether a pool has a check that runs at a time, and meets a condition.
func (m *Manager) hasCheck(pool string, when v1alpha1.When, meets func(v1alpha1.Check) bool) bool {
	return slices.ContainsFunc(m.Spec.Checks, func(check v1alpha1.Check) bool { return check.AppliesTo(pool) && check.RunsAt(when) && meets(check) })
}

// waitForGate continues once a pool's BeforeNode queries hold. They are not asked again after a BeforeNode Job has begun,
// since that Job may be what makes them fail, as a storage flag does. So may a node that is broken, until it has its fix.
func (m *Manager) waitForGate(node *corev1.Node, a Assignment) state.Result {
	if m.taskOf(node.Name, v1alpha1.ActionBeforeNode) != nil || a.fixes(node.Name) ||
		!m.hasCheck(a.Pool.Name, v1alpha1.WhenBeforeNode, func(check v1alpha1.Check) bool { return check.Prometheus != nil }) {
		return state.Continue()
	}
	return m.waitForChecks(m.prepareTask(node, a, v1alpha1.ActionGate))
}

// waitForBeforeNode continues once a pool's BeforeNode Jobs have succeeded. The task stays in the status until the node is
// done, as the record that its AfterNode checks are owed, so it is needed even where there are only those.
func (m *Manager) waitForBeforeNode(node *corev1.Node, a Assignment) state.Result {
	if !m.hasCheck(a.Pool.Name, v1alpha1.WhenBeforeNode, func(check v1alpha1.Check) bool { return check.Job != nil }) &&
		!m.hasCheck(a.Pool.Name, v1alpha1.WhenAfterNode, func(v1alpha1.Check) bool { return true }) {
		return state.Continue()
	}
	task := m.prepareTask(node, a, v1alpha1.ActionBeforeNode)
	if i := slices.IndexFunc(node.Status.Addresses, func(address corev1.NodeAddress) bool { return address.Type == corev1.NodeInternalIP }); i >= 0 {
		m.taskOf(node.Name, task.Action).NodeIP = node.Status.Addresses[i].Address
	}
	return m.waitForChecks(task)
}

// waitForChecks says what a node's checks wait for. Most answer in seconds, so only a longer wait is worth a commit to the status branch.
func (m *Manager) waitForChecks(task v1alpha1.Task) state.Result {
	moment := "before"
	if task.Action == v1alpha1.ActionAfterNode {
		moment = "after"
	}
	const format = "pool %s: %s node %s, %s"
	switch overdue := task.Since.Add(time.Minute); {
	case task.Verdict == v1alpha1.Pass:
		return state.Continue()
	case m.Now.Before(overdue):
		return state.Progressing(format, task.Pool, moment, task.Node, describeChecks(task)).WakeAt(overdue)
	}
	return state.Waiting(v1alpha1.ReasonAwaitingCheck, format, task.Pool, moment, task.Node, describeChecks(task))
}

func describeChecks(task v1alpha1.Task) string {
	if task.Message == "" {
		return "running the checks"
	}
	return task.Message
}

// startAfterNode begins the checks that are due. That has to happen in the decision in which a node's move ends, or the next
// node's BeforeNode Job would run first.
func (v verifier) startAfterNode() {
	for i, task := range v.Status.Tasks {
		if task.Action == v1alpha1.ActionBeforeNode && !v.owesAfterNodeLater(task, v.Node(task.Node)) {
			v.Status.Tasks[i] = v.followUp(task, v1alpha1.ActionAfterNode)
		}
	}
}

// owesAfterNodeLater reports whether a node is still to be sent, or is still under way, so that its AfterNode checks are not due.
func (m *Manager) owesAfterNodeLater(before v1alpha1.Task, node *corev1.Node) bool {
	move := m.MoveOf(before.Node)
	switch {
	case node == nil:
		return false
	case move == nil || move.State == v1alpha1.MoveHealthy:
		return m.awaitsUpdate(before, node)
	case move.State == v1alpha1.MoveFailed:
		return !m.mustKeepChange(*move)
	}
	return move.State != v1alpha1.MoveLost
}

// awaitAfterNode keeps a node that is on trial from counting as healthy until its AfterNode checks have passed, and fails it
// if they fail. Any other node's checks run once its move has ended, and blame nothing.
func (v verifier) awaitAfterNode(move v1alpha1.Move, judged policy.Judgement) policy.Judgement {
	if before := v.taskOf(move.Node, v1alpha1.ActionBeforeNode); before != nil && before.Destination() == move.Destination() {
		*before = v.followUp(*before, v1alpha1.ActionAfterNode)
	}
	switch task := v.taskOf(move.Node, v1alpha1.ActionAfterNode); {
	case task == nil || task.Destination() != move.Destination() || task.Verdict == v1alpha1.Pass:
	case task.Verdict == v1alpha1.Fail:
		judged.State, judged.Message = v1alpha1.MoveFailed, "failed "+task.Message
	default:
		judged.State, judged.Verified, judged.Message = v1alpha1.MoveMoving, move.Verified, "waits for its AfterNode checks: "+describeChecks(*task)
	}
	return judged
}

// waitForAfterNode continues once no node's AfterNode checks are owed.
func (m *Manager) waitForAfterNode() state.Result {
	for _, task := range m.Status.Tasks {
		if task.Action == v1alpha1.ActionAfterNode && task.Verdict != v1alpha1.Pass {
			return m.waitForChecks(task)
		}
	}
	return state.Continue()
}
