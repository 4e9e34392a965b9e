package nodes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// ProtectCanaries keeps the cluster autoscaler away from the canaries. A canary is empty after its
// drain, and the autoscaler removes a node that has been empty for as long as a default soak lasts.
func (m *Manager) ProtectCanaries() state.Result {
	var writes []state.Write
	for _, node := range m.Cluster.Nodes {
		holder, earlier, hadValue := strings.Cut(node.Annotations[v1alpha1.ProtectedAnnotation], "=")
		switch needed := m.needsProtection(node); {
		case needed && node.Annotations[v1alpha1.ScaleDownDisabledAnnotation] != "true":
			writes = append(writes, state.Update(node, protected(node, m.Name)))
		case !needed && holder == m.Name:
			free := *node
			free.Annotations = state.Without(node.Annotations, v1alpha1.ProtectedAnnotation, v1alpha1.ScaleDownDisabledAnnotation)
			if hadValue {
				free.Annotations[v1alpha1.ScaleDownDisabledAnnotation] = earlier
			}
			writes = append(writes, state.Update(node, &free))
		}
	}
	return state.Writing(writes...)
}

// needsProtection leaves out a playground's own machines, whose MachineSet no autoscaler knows.
func (m *Manager) needsProtection(node *corev1.Node) bool {
	return m.GoingForward() && !m.Deleting() && !render.InPlayground(node) &&
		slices.ContainsFunc(m.Status.Stages, func(stage v1alpha1.StageStatus) bool {
			return stage.Step != v1alpha1.StepDone && slices.Contains(stage.Canaries, node.Name)
		})
}

// protected records the value that the autoscaler's annotation had, so that ProtectCanaries can put it back.
func protected(node *corev1.Node, rollout string) *corev1.Node {
	mark := rollout
	if earlier, has := node.Annotations[v1alpha1.ScaleDownDisabledAnnotation]; has {
		mark += "=" + earlier
	}
	updated := *node
	updated.Annotations = state.Without(node.Annotations)
	updated.Annotations[v1alpha1.ProtectedAnnotation], updated.Annotations[v1alpha1.ScaleDownDisabledAnnotation] = mark, "true"
	return &updated
}
