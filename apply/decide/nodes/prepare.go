package nodes

import (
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

// prepare takes a node's baseline, and arms its self-rescue. It continues once the node may get a target that is on trial.
func (m *Manager) prepare(node *corev1.Node, a Assignment) state.Result {
	current := machineconfig.Current(node)
	// A node that a one-way change has broken may not be able to run a pod, and gets the fix all the same.
	if a.Stage == nil || !m.Spec.Probes() || current.SameContent(a.Target) || render.InPlayground(node) || !policy.InService(node) {
		return state.Continue()
	}
	if m.baselineOf(node, a.Stage) == nil {
		return m.waitForTask(m.ensureTask(node.Name, v1alpha1.ActionBaseline, a.Target.Config), a, "is being inspected before its update")
	}
	if !m.shouldArm(current, a) {
		return state.Continue()
	}
	if earlier := m.taskOf(node.Name, v1alpha1.ActionDisarm); earlier != nil {
		return m.waitForTask(*earlier, a, "is being disarmed after an earlier update")
	}
	// The node compares names, so one that was armed for the playground's config is armed again for the pool's.
	if earlier := m.taskOf(node.Name, v1alpha1.ActionArm); earlier != nil && (earlier.To != a.Target.Config || earlier.From[0] != current.Config) {
		m.dropTask(node.Name, v1alpha1.ActionArm)
	}
	return m.waitForTask(m.ensureTask(node.Name, v1alpha1.ActionArm, a.Target.Config, current.Config), a, "is being armed for self-rescue")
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
	ofCanaries := stage.Evidence.Baseline.Nodes
	if i := slices.IndexFunc(ofCanaries, func(baseline v1alpha1.NodeBaseline) bool { return baseline.Name == node.Name }); i >= 0 {
		return ofCanaries[i].DeepCopy()
	}
	if move := m.MoveOf(node.Name); move != nil && move.Baseline != nil {
		return move.Baseline
	}
	if task := m.taskOf(node.Name, v1alpha1.ActionBaseline); task != nil {
		return task.Baseline.DeepCopy()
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
