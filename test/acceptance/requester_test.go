package acceptance

import (
	"context"
	"slices"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// hasRequesterPolicy is false on OpenShift 4.16, whose API server does not serve admission policies.
func hasRequesterPolicy(t *testing.T, c client.Reader) bool {
	err := c.Get(context.WithoutCancel(t.Context()), client.ObjectKey{Name: v1alpha1.RequesterPolicy}, &admissionv1.ValidatingAdmissionPolicy{})
	if !meta.IsNoMatchError(err) {
		must(t, err)
	}
	return err == nil
}

// expectNamesAreVerified shows that this API server's version of CEL can run the policy, on both kinds that it covers.
func expectNamesAreVerified(t *testing.T, c client.Client) {
	if !hasRequesterPolicy(t, c) {
		return
	}
	create := func(user string) (onRollout, onNode error) {
		named := metav1.ObjectMeta{Name: "a", Annotations: map[string]string{v1alpha1.ByAnnotation(v1alpha1.SkipLabel): "false " + user}}
		rollout := &v1alpha1.Rollout{ObjectMeta: *named.DeepCopy()}
		rollout.Namespace, rollout.Spec.SourceRef.Name = v1alpha1.Namespace, "a"
		return c.Create(t.Context(), rollout, client.DryRunAll), c.Create(t.Context(), &corev1.Node{ObjectMeta: named}, client.DryRunAll)
	}
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		onRollout, onNode := create("another")
		return apierrors.IsForbidden(onRollout) && apierrors.IsForbidden(onNode), nil
	}))
	if onRollout, onNode := create("admin"); onRollout != nil || onNode != nil {
		t.Errorf("one's own name is refused: %v, %v", onRollout, onNode)
	}
}

func (c *connection) expectApprovalIsRecorded() {
	history, verified := c.rollout(context.WithoutCancel(c.t.Context())).Status.History, hasRequesterPolicy(c.t, c.client)
	if !slices.ContainsFunc(history, func(transition v1alpha1.Transition) bool {
		request := transition.Request
		return request != nil && request.Action == v1alpha1.RequestPromote && request.User != "" && request.Verified == verified
	}) {
		c.t.Errorf("want an approval with a name, and verified to be %t, in:\n%s", verified, c.perch("history", name))
	}
}
