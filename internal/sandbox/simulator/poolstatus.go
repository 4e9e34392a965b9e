package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

func isHealthy(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		holds := condition.Status == corev1.ConditionTrue
		if (condition.Type == corev1.NodeReady && !holds) ||
			((condition.Type == corev1.NodeDiskPressure || condition.Type == corev1.NodeNetworkUnavailable) && holds) {
			return false
		}
	}
	return !node.Spec.Unschedulable
}

func isMoving(node *corev1.Node) bool {
	return machineconfig.Current(node) != machineconfig.Desired(node)
}

func isDone(node *corev1.Node) bool {
	return !isMoving(node) && node.Annotations[machineconfig.State] == machineconfig.Done
}

func isDegraded(node *corev1.Node) bool {
	return node.Annotations[machineconfig.State] == machineconfig.Degraded || node.Annotations[machineconfig.State] == machineconfig.Unreconcilable
}

// isFailing goes by the config alone, as the MCO does.
func isFailing(node *corev1.Node) bool {
	return machineconfig.Current(node).Config != machineconfig.Desired(node).Config && isDegraded(node)
}

func isUnavailable(node *corev1.Node) bool {
	return !isHealthy(node) || (!isDone(node) && !isFailing(node))
}

// setPoolStatus goes by the pool's target, and knows nothing of sources that are yet to be rendered.
// A node that is merely NotReady does not degrade its pool.
func setPoolStatus(pool *mcfgv1.MachineConfigPool, target machineconfig.Target, nodes []*corev1.Node, now time.Time) {
	var total, updated, ready, unavailable, degraded int32
	var reasons []string
	for _, node := range nodes {
		total++
		if isDone(node) && machineconfig.Current(node) == target {
			updated++
			if isHealthy(node) {
				ready++
			}
		}
		if isUnavailable(node) {
			unavailable++
		}
		if isDegraded(node) {
			degraded++
			reasons = append(reasons, fmt.Sprintf("Node %s is reporting: %q", node.Name, node.Annotations[machineconfig.Reason]))
		}
	}
	status := &pool.Status
	status.ObservedGeneration = pool.Generation
	status.MachineCount, status.UpdatedMachineCount, status.ReadyMachineCount = total, updated, ready
	status.UnavailableMachineCount, status.DegradedMachineCount = unavailable, degraded

	// That holds for an empty pool too.
	isUpdated := ready == total
	if isUpdated {
		status.Configuration = pool.Spec.Configuration
	}
	setCondition(pool, mcfgv1.MachineConfigPoolUpdated, isUpdated, "", now)
	setCondition(pool, mcfgv1.MachineConfigPoolUpdating, !isUpdated && !pool.Spec.Paused, "", now)
	setCondition(pool, mcfgv1.MachineConfigPoolNodeDegraded, degraded > 0, strings.Join(reasons, ", "), now)
	setCondition(pool, mcfgv1.MachineConfigPoolDegraded, degraded > 0 || hasCondition(pool, mcfgv1.MachineConfigPoolRenderDegraded), "", now)
}

func hasCondition(pool *mcfgv1.MachineConfigPool, kind mcfgv1.MachineConfigPoolConditionType) bool {
	return slices.ContainsFunc(pool.Status.Conditions, func(c mcfgv1.MachineConfigPoolCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func setCondition(pool *mcfgv1.MachineConfigPool, kind mcfgv1.MachineConfigPoolConditionType, holds bool, message string, now time.Time) {
	i := slices.IndexFunc(pool.Status.Conditions, func(c mcfgv1.MachineConfigPoolCondition) bool { return c.Type == kind })
	if i < 0 {
		i = len(pool.Status.Conditions)
		pool.Status.Conditions = append(pool.Status.Conditions, mcfgv1.MachineConfigPoolCondition{Type: kind})
	}
	condition := &pool.Status.Conditions[i]
	if condition.Status != conditionStatus(holds) {
		condition.Status, condition.LastTransitionTime = conditionStatus(holds), stamp(now)
	}
	condition.Message = message
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
