package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// Ready reports whether the kubelet is healthy, by the same conditions that the MCO checks.
func Ready(node *corev1.Node) bool {
	ready := false
	for _, condition := range node.Status.Conditions {
		switch condition.Type {
		case corev1.NodeReady:
			ready = condition.Status == corev1.ConditionTrue
		case corev1.NodeDiskPressure, corev1.NodeNetworkUnavailable:
			if condition.Status != corev1.ConditionFalse {
				return false
			}
		}
	}
	return ready
}

// Idle reports whether the node's daemon has done all that it was asked to.
func Idle(node *corev1.Node) bool {
	marks := node.Annotations
	return marks[machineconfig.State] == machineconfig.Done &&
		machineconfig.Current(node) == machineconfig.Desired(node) &&
		marks[machineconfig.DesiredDrain] == marks[machineconfig.LastAppliedDrain]
}

// InService reports whether the node takes workloads and is not being updated.
func InService(node *corev1.Node) bool { return Idle(node) && Ready(node) && !node.Spec.Unschedulable }

// Degraded reports whether the node's daemon has met an error.
func Degraded(node *corev1.Node) bool {
	state := node.Annotations[machineconfig.State]
	return state == machineconfig.Degraded || state == machineconfig.Unreconcilable
}

// Draining reports whether the daemon waits for a drain that it requested.
func Draining(node *corev1.Node) bool {
	requested := node.Annotations[machineconfig.DesiredDrain]
	return strings.HasPrefix(requested, "drain-") && requested != node.Annotations[machineconfig.LastAppliedDrain]
}

// Withdrawn reports whether someone else has taken the node out of service, for
// maintenance or for good. What happens to it then says nothing about a commit.
func Withdrawn(node *corev1.Node) bool {
	return beingRemoved(node) || (node.Spec.Unschedulable && Idle(node))
}

// Skipped reports whether a person has told Perch to leave the node alone.
func Skipped(node *corev1.Node) bool {
	_, skipped := node.Labels[v1alpha1.SkipLabel]
	return skipped
}

// Deferral says why an update of the node's pool would go on without the node, or is "".
func Deferral(node *corev1.Node) v1alpha1.DeferralReason {
	switch {
	case Skipped(node):
		return v1alpha1.DeferredSkipped
	case Withdrawn(node), node.Spec.Unschedulable && Degraded(node) && !hasUpdateBegun(node):
		return v1alpha1.DeferredCordoned
	case Idle(node) && !Ready(node):
		return v1alpha1.DeferredNotReady
	}
	return ""
}

// hasUpdateBegun tells the MCO's cordon from a person's on a Degraded node. A repair by hand often degrades the daemon.
func hasUpdateBegun(node *corev1.Node) bool {
	return machineconfig.Current(node) != machineconfig.Desired(node) || strings.HasPrefix(node.Annotations[machineconfig.DesiredDrain], "drain-")
}

func beingRemoved(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil ||
		slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "ToBeDeletedByClusterAutoscaler" })
}
