package audit

import (
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// maxSilentFailures is twice what Perch may take to tell a lasting refusal from a few lost races.
const maxSilentFailures = 20

// SeeIdleStep takes in that Perch has looked at the cluster for a Rollout, and found nothing to write. It then knows each node's health.
func (a *Auditor) SeeIdleStep(rollout string) {
	r := a.rollout(rollout)
	if r.Spec.Suspend {
		return
	}
	for _, n := range a.nodesOf(r) {
		// What happens to the pods of a node that someone has cordoned says nothing about a change.
		crashing := n.crashing && !n.excused && !n.Spec.Unschedulable
		n.seenUnhealthy = n.seenUnhealthy || (!n.updating() && (n.ready() == corev1.ConditionFalse || crashing))
	}
}

// SeeFailedSteps checks that the status tells of it when a Rollout's steps have failed so many times in a row.
func (a *Auditor) SeeFailedSteps(rollout string, count int) error {
	status := &a.rollout(rollout).Status
	ready := apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition)
	if count > maxSilentFailures && status.Phase != v1alpha1.PhaseHalted && (ready == nil || ready.Reason != v1alpha1.ReasonWriteRefused) {
		return broken(ErrNotAtRest, "%d steps of Rollout %s have failed, and its phase is %s with no word of that", count, rollout, status.Phase)
	}
	return nil
}
