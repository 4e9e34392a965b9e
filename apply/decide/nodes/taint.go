package nodes

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// maxTaintWrites keeps the taints of a large pool from delaying the next rescue by more than a moment.
const maxTaintWrites = 50

// TaintPending steers evicted pods away from the nodes that are about to be drained, so that a pod is evicted once and not
// again at each node. The MCO has such a taint too, but does not set it in a paused pool.
func (m *Manager) TaintPending() state.Result {
	pending := m.pendingDrains()
	taint := corev1.Taint{Key: v1alpha1.UpdatePendingTaint, Value: m.Name, Effect: corev1.TaintEffectPreferNoSchedule}
	// Without a node to drain, a rollout whose other writes keep failing would set and remove the taints for ever.
	mayAdd := m.isDraining() || slices.ContainsFunc(m.Status.Tasks, func(task v1alpha1.Task) bool { return task.Action == v1alpha1.ActionBaseline && !task.Ended() })
	var writes []state.Write
	for _, node := range m.Cluster.Nodes {
		if pending[node.Name] == slices.Contains(node.Spec.Taints, taint) || pending[node.Name] && !mayAdd || len(writes) == maxTaintWrites {
			continue
		}
		// A node has one taint for a key and an effect, so another Rollout's is replaced.
		updated := withoutPendingTaint(node)
		if pending[node.Name] {
			updated.Spec.Taints = append(updated.Spec.Taints, taint)
		}
		writes = append(writes, state.Update(node, updated))
	}
	return state.Writing(writes...)
}

func withoutPendingTaint(node *corev1.Node) *corev1.Node {
	updated := *node
	updated.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == v1alpha1.UpdatePendingTaint })
	return &updated
}

// pendingDrains returns the nodes that have yet to be drained, in the pools whose nodes are being moved now.
func (m *Manager) pendingDrains() map[string]bool {
	back := m.RunState() == state.RollingBack
	if m.Spec.Suspend || m.Upgrading() != "" || !back && m.RunState() != state.Running || !m.isMovingNodes() {
		return nil
	}
	pending := map[string]bool{}
	for _, stage := range m.Status.Stages {
		pool := m.Pool(stage.Pool)
		// While canaries move, every other node is still to be drained, and a taint on all would steer nothing.
		promoted := stage.Step == v1alpha1.StepPromote || back && stage.Step == v1alpha1.StepDone
		if !promoted || pool == nil || !m.Holds(pool) || !policy.PlannedDisruption(m.Status, stage.Pool).Drains() {
			continue
		}
		for _, node := range m.Members(stage.Pool) {
			pending[node.Name] = stage.Tries(machineconfig.Desired(node)) == back && !policy.Skipped(node)
		}
	}
	return pending
}

// isMovingNodes is also true in the moment between two nodes, or each node would cost a write to every other. It is false
// while the rollout waits for a window, a soak, a check or a person.
func (m *Manager) isMovingNodes() bool {
	ready := apimeta.FindStatusCondition(m.Status.Conditions, meta.ReadyCondition)
	return ready != nil && ready.Reason == v1alpha1.ReasonProgressing && m.Status.Phase != v1alpha1.PhaseSoaking || m.isDraining()
}

func (m *Manager) isDraining() bool {
	return slices.ContainsFunc(m.Status.Moves, func(move v1alpha1.Move) bool { return underWay(move) && move.StartedAt != nil })
}
