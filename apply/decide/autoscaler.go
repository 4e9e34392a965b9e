package decide

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// protectCanaries keeps the cluster autoscaler away from the canaries. A canary is empty after its
// drain, and the autoscaler removes a node that has been empty for as long as a default soak lasts.
func (p *planner) protectCanaries() flow {
	for _, node := range p.Cluster.Nodes {
		holder, earlier, hadValue := strings.Cut(node.Annotations[v1alpha1.ProtectedAnnotation], "=")
		switch needed := p.needsProtection(node); {
		case needed && node.Annotations[v1alpha1.ScaleDownDisabledAnnotation] != "true":
			p.update(node, protected(node, p.name))
		case !needed && holder == p.name:
			free := *node
			free.Annotations = without(node.Annotations, v1alpha1.ProtectedAnnotation, v1alpha1.ScaleDownDisabledAnnotation)
			if hadValue {
				free.Annotations[v1alpha1.ScaleDownDisabledAnnotation] = earlier
			}
			p.update(node, &free)
		}
	}
	return p.unlessWritten()
}

// needsProtection leaves out a playground's own machines, whose MachineSet no autoscaler knows.
func (p *planner) needsProtection(node *corev1.Node) bool {
	return p.forward() && !p.deleting() && !render.InPlayground(node) &&
		slices.ContainsFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool {
			return stage.Step != v1alpha1.StepDone && slices.Contains(stage.Canaries, node.Name)
		})
}

func protected(node *corev1.Node, rollout string) *corev1.Node {
	mark := rollout
	if earlier, has := node.Annotations[v1alpha1.ScaleDownDisabledAnnotation]; has {
		mark += "=" + earlier
	}
	changed := *node
	changed.Annotations = without(node.Annotations)
	changed.Annotations[v1alpha1.ProtectedAnnotation], changed.Annotations[v1alpha1.ScaleDownDisabledAnnotation] = mark, "true"
	return &changed
}
