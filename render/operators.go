package render

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// The operators that keep node objects up to date without setting an owner reference on them.
const (
	NodeTuningOperator = "the Node Tuning Operator"
	ComplianceOperator = "the Compliance Operator"
	SRIOVOperator      = "the SR-IOV Network Operator"
)

// Operator names the operator that keeps a live object, or is "" if none does. Such an
// object is never Perch's, even with a Rollout's label, because Perch would revert the operator's changes.
func Operator(live Object) string {
	// An annotation that was copied into Git says nothing about who writes the object.
	fromGit := strings.Split(live.GetAnnotations()[v1alpha1.AnnotationsAnnotation], ",")
	marked := func(annotation string) bool {
		_, has := live.GetAnnotations()[annotation]
		return has && !slices.Contains(fromGit, annotation)
	}
	switch {
	case marked("tuned.openshift.io/generated-by-controller-version"):
		return NodeTuningOperator
	case marked("compliance.openshift.io/remediation"):
		return ComplianceOperator
	case isHardwareOffload(live):
		return SRIOVOperator
	}
	return ""
}

// isHardwareOffload recognises the SR-IOV operator's config by its name, because that operator sets no label or annotation.
// A Rollout may have created a config of such a name itself, so a Rollout's config counts only once that operator has
// written to it.
func isHardwareOffload(live Object) bool {
	return strings.HasSuffix(live.GetName(), "-ovs-hw-offload") && (live.GetLabels()[v1alpha1.OwnerLabel] == "" ||
		slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "sriov") }))
}

// Owns reports whether the named Rollout may change and prune an object. The object may be nil.
func Owns(rollout string, object Object) bool {
	return object != nil && rollout != "" && object.GetLabels()[v1alpha1.OwnerLabel] == rollout && Operator(object) == ""
}
