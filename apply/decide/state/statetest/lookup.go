package statetest

import (
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Set answers from Sets.
func (f *Fixture) Set(key string) (render.Set, bool) {
	set, ok := f.Sets[key]
	return set, ok
}

// Node answers as the cache does.
func (f *Fixture) Node(name string) *corev1.Node {
	if i := slices.IndexFunc(f.Cluster.Nodes, func(node *corev1.Node) bool { return node.Name == name }); i >= 0 {
		return f.Cluster.Nodes[i]
	}
	return nil
}

// Pods answers from Workloads.
func (f *Fixture) Pods(node string) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(f.Workloads), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node })
}

// Budgets answers from DisruptionBudgets.
func (f *Fixture) Budgets() []policyv1.PodDisruptionBudget { return f.DisruptionBudgets }

// PodsOf returns all of Workloads.
func (f *Fixture) PodsOf(*policyv1.PodDisruptionBudget) []corev1.Pod { return f.Workloads }

// MachineSet finds none.
func (*Fixture) MachineSet(string) *machinev1beta1.MachineSet { return nil }

// HasLatencyProfile is false.
func (*Fixture) HasLatencyProfile() bool { return false }

// IsRenderOf answers from StaleRender.
func (f *Fixture) IsRenderOf(string, []*mcfgv1.MachineConfig) (bool, error) {
	return !f.StaleRender, nil
}

// Release is the same for every rendered config.
func (*Fixture) Release(string) string { return "4.20.0" }

// Change is always a reboot.
func (*Fixture) Change(_, _ machineconfig.Target) mco.Change {
	return mco.Change{Disruption: v1alpha1.DisruptionReboot, Drains: true}
}

// Upstream answers from Verdict.
func (f *Fixture) Upstream(string) state.UpstreamVerdict { return f.Verdict }

// DiskChange answers from Disk.
func (f *Fixture) DiskChange(_, _ machineconfig.Target) (mco.DiskChange, bool) { return f.Disk, true }

// VerifiesRequesters answers from Unverified.
func (f *Fixture) VerifiesRequesters() bool { return !f.Unverified }
