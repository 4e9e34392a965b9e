package nodes

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// maxDrifted bounds the nodes that are passed over for their drift, since the probe keeps looking at each.
const maxDrifted = 20

// prepare does all that comes before a node's update. It continues once the node may be sent.
func (m *Manager) prepare(node *corev1.Node, a Assignment) state.Result {
	if machineconfig.Current(node).SameContent(a.Target) || render.InPlayground(node) || !policy.InService(node) && policy.Deferral(node) != "" {
		return state.Continue()
	}
	// What is left of the node's last update ends first.
	if earlier := m.taskOf(node.Name, v1alpha1.ActionAfterNode); earlier != nil && earlier.Verdict != v1alpha1.Pass {
		return m.waitForChecks(*earlier)
	}
	// A node that a one-way change has broken may not be able to run a pod, and gets the fix all the same. The Jobs run elsewhere.
	if !policy.InService(node) {
		return m.waitForBeforeNode(node, a)
	}
	for _, step := range []func(*corev1.Node, Assignment) state.Result{m.waitForGate, m.waitForBaseline, m.waitUntilArmed, m.waitForBeforeNode} {
		if result := step(node, a); !result.Continues() {
			return result
		}
	}
	return state.Continue()
}

// prepareTask returns a node's task that comes before its update, and adds it if need be.
func (m *Manager) prepareTask(node *corev1.Node, a Assignment, action v1alpha1.Action, from ...machineconfig.Target) v1alpha1.Task {
	m.ensureTask(node.Name, action, a.Target, from...)
	task := m.taskOf(node.Name, action)
	// A task that began for a playground's config, or for an earlier candidate, serves this update too.
	task.Pool, task.To, task.ToImage = a.Pool.Name, a.Target.Config, a.Target.Image
	return *task
}

// waitForBaseline is for a node that gets a config which it has not run: a candidate, or what it missed while it was deferred.
func (m *Manager) waitForBaseline(node *corev1.Node, a Assignment) state.Result {
	if !m.Spec.Probes() || a.Stage == nil && !m.Status.Defers(node.Name) || m.baselineOf(node, a.Stage) != nil {
		return state.Continue()
	}
	return m.waitForTask(m.prepareTask(node, a, v1alpha1.ActionBaseline), a, "is being inspected before its update")
}

func (m *Manager) waitUntilArmed(node *corev1.Node, a Assignment) state.Result {
	current := machineconfig.Current(node)
	if !m.shouldArm(current, a) {
		return state.Continue()
	}
	if earlier := m.taskOf(node.Name, v1alpha1.ActionDisarm); earlier != nil {
		return m.waitForTask(*earlier, a, "is being disarmed after an earlier update")
	}
	// The node compares names, so one that was armed for the playground's config is armed again for the pool's.
	if earlier := m.taskOf(node.Name, v1alpha1.ActionArm); earlier != nil && (earlier.Destination() != a.Target || earlier.Leaving()[0] != current) {
		m.dropTask(node.Name, v1alpha1.ActionArm)
	}
	return m.waitForTask(m.prepareTask(node, a, v1alpha1.ActionArm, current), a, "is being armed for self-rescue")
}

// waitForTask says what a task waits for. Pods take seconds, so only a longer wait is worth a commit to the status branch.
func (m *Manager) waitForTask(task v1alpha1.Task, a Assignment, doing string) state.Result {
	switch overdue := task.Since.Add(time.Minute); {
	case task.Verdict == v1alpha1.Pass:
		return state.Continue()
	case m.Now.Before(overdue) && !task.Drifted:
		return state.Progressing("pool %s: node %s %s", a.Pool.Name, task.Node, doing).WakeAt(overdue)
	}
	return state.Inconclusive("node %s cannot be updated: %s", task.Node, describeWait(task))
}

// baselineOf returns what the probe found on a node before the change, or nil if it has not looked yet.
func (m *Manager) baselineOf(node *corev1.Node, stage *v1alpha1.StageStatus) *v1alpha1.NodeBaseline {
	if baseline := canaryBaseline(node.Name, stage); baseline != nil {
		return baseline
	}
	if move := m.MoveOf(node.Name); move != nil && move.Baseline != nil {
		return move.Baseline
	}
	if task := m.taskOf(node.Name, v1alpha1.ActionBaseline); task != nil {
		return task.Baseline.DeepCopy()
	}
	return nil
}

// canaryBaseline returns the baseline that a stage, which may be nil, has of one of its canaries, or nil.
func canaryBaseline(node string, stage *v1alpha1.StageStatus) *v1alpha1.NodeBaseline {
	baselines := cmp.Or(stage, &v1alpha1.StageStatus{}).Evidence.Baseline.Nodes
	if i := slices.IndexFunc(baselines, func(baseline v1alpha1.NodeBaseline) bool { return baseline.Name == node }); i >= 0 {
		return baselines[i].DeepCopy()
	}
	return nil
}

// passOverIfDrifted lets the other nodes go ahead of one whose disk does not match its config. It continues for any other node.
func (m *Manager) passOverIfDrifted(node *corev1.Node, a Assignment) state.Result {
	drifted := slices.DeleteFunc(slices.Clone(m.Status.Tasks), func(task v1alpha1.Task) bool { return !task.Drifted })
	if i := slices.IndexFunc(drifted, func(task v1alpha1.Task) bool { return task.Node == node.Name }); i >= 0 && i < maxDrifted {
		return m.waitForTask(drifted[i], a, "")
	}
	return state.Continue()
}
