package nodes

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/noderules"
)

// ApplyRules gives labels and taints to a node that has joined, and puts back those that someone removed.
// During a run, a node that already has some gets others only when it is moved.
func (m *Manager) ApplyRules() state.Result {
	if m.Deleting() || (m.Status.Run == nil && len(m.Status.Good) == 0) {
		return state.Continue()
	}
	var writes []state.Write
	for _, pool := range m.ClusterPools {
		rules := m.objects.DueRules(pool.Name)
		for _, node := range m.Members(pool.Name) {
			updated, err := noderules.Apply(node, pool, rules, m.Name)
			// A deferred node gets its labels and taints with its config, since they may promise what only that config brings.
			if err == nil && updated != node && !m.Status.Defers(node.Name) && !policy.Skipped(node) && (m.Status.Run == nil || m.hasNoManagedMetadata(node, pool)) {
				writes = append(writes, state.Update(node, updated))
			}
		}
	}
	return state.Writing(writes...)
}

// hasNoManagedMetadata reports whether a node has none of this Rollout's labels and taints, and no run has taken them off.
func (m *Manager) hasNoManagedMetadata(node *corev1.Node, pool *mcfgv1.MachineConfigPool) bool {
	stripped, err := noderules.Apply(node, pool, nil, m.Name)
	stage := m.Stage(pool.Name)
	begun := stage != nil && (stage.From != "" || stage.Step != v1alpha1.StepPending)
	return err == nil && stripped == node && (!begun || stage.Step == v1alpha1.StepDone && m.GoingForward())
}
