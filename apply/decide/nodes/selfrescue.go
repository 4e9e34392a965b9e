package nodes

import (
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// shouldArm is false for a change that restoring files cannot undo: a one-way change, or another OS, which a new layered image is too.
func (m *Manager) shouldArm(current machineconfig.Target, a Assignment) bool {
	if !m.Spec.SelfRescue || a.Stage == nil || a.Stage.OneWay {
		return false
	}
	change, _ := m.Lookup.DiskChange(current, a.Target)
	return !change.OS
}

// staysArmed reports whether an armed node has yet to show that a pod can run on it, with the change or after going back.
func staysArmed(arm v1alpha1.Task, node *corev1.Node) bool {
	return arm.Ended() && (!policy.Idle(node) || !policy.Ready(node))
}

const rescuedItself = "could not return to the cluster, and restored its earlier config by itself"

// hasRescuedItself reports whether a node has given up the target of its move.
func hasRescuedItself(move v1alpha1.Move, node *corev1.Node) bool {
	return move.Trial && move.State != v1alpha1.MoveFailed && node.Annotations[v1alpha1.SelfRescuedAnnotation] == move.To
}

// RemoveAnnotations takes the marks of a rescue off each node that is back, and that Perch no longer follows.
func (m *Manager) RemoveAnnotations() state.Result {
	var writes []state.Write
	for _, node := range m.Cluster.Nodes {
		_, rescued := node.Annotations[v1alpha1.SelfRescuedAnnotation]
		if _, repaired := node.Annotations[v1alpha1.RepairedAnnotation]; (rescued || repaired) && !m.IsFollowed(node.Name) {
			updated := node.DeepCopy()
			updated.Annotations = state.Without(node.Annotations, v1alpha1.SelfRescuedAnnotation, v1alpha1.RepairedAnnotation)
			writes = append(writes, state.Update(node, updated))
		}
	}
	return state.Writing(writes...)
}
