package nodes

import (
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
)

// Assignment is all that some nodes of a pool are to get.
type Assignment struct {
	Pool   *mcfgv1.MachineConfigPool
	Target machineconfig.Target
	Rules  []render.NodeRule
	// InPlayground is set when the nodes are to be in the pool's playground.
	InPlayground bool
	// Stage is set when the target is on trial.
	Stage *v1alpha1.StageStatus
	// Limit, if it is not zero, is how many of the pool's nodes are to have the assignment for now.
	Limit int
}

// StageAssignment returns the assignment that tries a stage's candidate.
func (m *Manager) StageAssignment(stage *v1alpha1.StageStatus, candidate machineconfig.Target) Assignment {
	return Assignment{
		Pool: m.Pool(stage.Pool), Target: candidate, Rules: m.Set(m.Status.Run.Target.Key).Nodes, InPlayground: !stage.Applied, Stage: stage,
	}
}

func (a Assignment) canaries() []string {
	if a.Stage == nil {
		return nil
	}
	return a.Stage.Canaries
}

// fixes reports whether the assignment may be the fix for a node that a one-way change has broken.
func (a Assignment) fixes(node string) bool {
	return a.Stage != nil && slices.Contains(a.Stage.Broken, node)
}

// assigned returns the node with an assignment, which is the node itself if it has it already.
// Target, pool, labels and taints change in one write, so that no crash can part them.
func (m *Manager) assigned(node *corev1.Node, a Assignment) (*corev1.Node, error) {
	updated, err := noderules.Apply(node, a.Pool, a.Rules, m.Name)
	if err != nil {
		return nil, err
	}
	return m.retargeted(updated, a), nil
}

// retargeted is assigned without the labels and taints.
func (m *Manager) retargeted(node *corev1.Node, a Assignment) *corev1.Node {
	if machineconfig.Desired(node) == a.Target && m.InPlayground(node, a.Pool.Name) == a.InPlayground {
		return node
	}
	updated := *node
	updated.Annotations = state.Without(node.Annotations, v1alpha1.RepairedAnnotation)
	if a.Stage != nil {
		delete(updated.Annotations, v1alpha1.SelfRescuedAnnotation) // It is about an earlier try.
	}
	a.Target.SetDesired(updated.Annotations)
	label := m.Playground(a.Pool.Name).NodeLabel()
	updated.Labels = state.Without(node.Labels, label)
	if a.InPlayground {
		updated.Labels[label] = ""
	}
	return &updated
}

// changeFor says what a node goes through to get an assignment.
func (m *Manager) changeFor(node *corev1.Node, a Assignment) mco.Change {
	change := mco.Change{Disruption: v1alpha1.DisruptionNone, Empty: true}
	if current := machineconfig.Current(node); !current.SameContent(a.Target) {
		change = m.Lookup.Change(current, a.Target)
	}
	if updated, err := noderules.Apply(node, a.Pool, a.Rules, m.Name); err != nil ||
		!maps.Equal(updated.Labels, node.Labels) || !slices.EqualFunc(updated.Spec.Taints, node.Spec.Taints, sameTaint) {
		change.Empty = false
	}
	return change
}

func sameTaint(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }

// Changes reports whether an assignment changes a node's disk, labels or taints.
func (m *Manager) Changes(node *corev1.Node, a Assignment) bool { return !m.changeFor(node, a).Empty }
