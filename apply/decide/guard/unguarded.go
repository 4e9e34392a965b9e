package guard

import (
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// NoticeUnguarded tells, once for each render, that the MCO drains the nodes of a pool without a guard outside the Rollout's windows.
func (m *Manager) NoticeUnguarded() (result state.Result) {
	for _, pool := range m.ClusterPools {
		if pool.Spec.Paused || m.Upgrading() != "" || m.Status.GuardedPool(pool.Name) != nil || m.isHeld(pool) || !m.isDrainedByMCO(pool) {
			continue
		}
		permit := m.Permit(pool.Name, v1alpha1.DisruptionReboot, 0)
		message := fmt.Sprintf("someone else's change moves the nodes of pool %s to %s with no canary, and outside this Rollout's windows; "+
			"to stage such changes, list the pool in spec.guard.pools", pool.Name, pool.Spec.Configuration.Name)
		told := slices.ContainsFunc(m.Status.History, func(transition v1alpha1.Transition) bool { return transition.Message == message })
		if !permit.Open && permit.Reason != v1alpha1.ReasonInvalidSchedule && !told && m.Status.Phase != "" {
			result = result.Then(state.Noticing(v1alpha1.ReasonForeignChange, "%s", message))
		}
	}
	return result
}

// isDrainedByMCO leaves out the rest of a cluster upgrade, and the nodes that a Rollout has sent.
func (m *Manager) isDrainedByMCO(pool *mcfgv1.MachineConfigPool) bool {
	target := m.TargetOf(pool)
	i := slices.IndexFunc(m.Members(pool.Name), func(node *corev1.Node) bool {
		return machineconfig.Desired(node) == target && machineconfig.Current(node) != target && !m.IsFollowed(node.Name)
	})
	if i < 0 {
		return false
	}
	current := machineconfig.Current(m.Members(pool.Name)[i])
	return m.Lookup.Change(current, target).Drains && m.Lookup.Release(current.Config) == m.Lookup.Release(target.Config)
}
