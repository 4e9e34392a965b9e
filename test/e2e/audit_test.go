package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
)

func (o operator) awaitRequests(count int) (requests []v1alpha1.Request) {
	o.T.Helper()
	o.Until("the requests are recorded", func(rollout *v1alpha1.Rollout) bool {
		requests = nil
		for _, transition := range rollout.Status.History {
			if transition.Request != nil {
				requests = append(requests, *transition.Request)
			}
		}
		return len(requests) >= count
	})
	return requests
}

// enforceNames switches the admission policy between refusing and warning, and waits until the API server has followed.
func (o operator) enforceNames(action admissionv1.ValidationAction) {
	ctx := context.WithoutCancel(o.T.Context())
	patch := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named(v1alpha1.RequesterPolicy)}
	o.Must(o.Client.Patch(ctx, binding, patch(`{"spec":{"validationActions":["`+string(action)+`"]}}`)))
	o.Eventually("the policy has changed", func() bool {
		err := o.Client.Patch(ctx, &corev1.Node{ObjectMeta: named("worker-0")}, patch(`{"metadata":{"annotations":{"nodeperch.dev/skip.by":"true x"}}}`), client.DryRunAll)
		return (err != nil) == (action == admissionv1.Deny)
	})
}

func TestTheHistorySaysWhoAskedForWhat(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, "requireReason: true\nreport: {branch: perch/status, clusterName: east}\n"+closed+noSoak)}
	o.enforceNames(admissionv1.Deny)
	const alice, bob = " --as alice --as-group system:masters", " --as bob --as-group system:masters"
	revision := o.Push(site("worker", "new"))
	o.AwaitReason(policy.WindowClosed)

	o.does("suspend --reason INC-3"+alice, "suspended")
	o.awaitRequests(1)
	o.Patch("spec: {suspend: false}")
	o.awaitRequests(2)
	o.does("skip worker-1 --reason disk"+bob, "skipped")
	o.awaitRequests(3)
	o.Eventually("the node has lost the name", func() bool { return o.Node("worker-1").Annotations["nodeperch.dev/skip.by"] == "" })
	o.PatchObject(&corev1.Node{ObjectMeta: named("worker-1")}, "metadata: {labels: {nodeperch.dev/skip: null}}")
	o.awaitRequests(4)

	o.isTold("promote --now --force"+alice, "say why with --reason")
	o.Steer(v1alpha1.ForceAnnotation)
	o.does("promote --now --force --reason CHG-1042"+alice, "may skip the windows")
	o.Await(revision, v1alpha1.PhaseComplete)

	defer o.enforceNames(admissionv1.Deny) // Other tests get this API server.
	o.enforceNames(admissionv1.Audit)
	aborted := o.Push(site("worker", "newer"))
	o.AwaitReason(policy.WindowClosed)
	o.does("abort --now"+bob, "is aborted")
	o.Await(aborted, v1alpha1.PhaseRolledBack)

	want := []v1alpha1.Request{
		{Action: v1alpha1.RequestSuspend, User: "alice", Verified: true, Reason: "INC-3"},
		{Action: v1alpha1.RequestResume},
		{Action: v1alpha1.RequestSkip, User: "bob", Verified: true, Reason: "disk"},
		{Action: v1alpha1.RequestUnskip},
		{Action: v1alpha1.RequestForce, User: "alice", Verified: true, Reason: "CHG-1042"},
		{Action: v1alpha1.RequestAbort, User: "bob"},
		{Action: v1alpha1.RequestNow, User: "bob"},
	}
	if diff := cmp.Diff(want, o.awaitRequests(len(want))); diff != "" {
		t.Error(diff)
	}
	o.does("history", "skip the windows and freezes; reason: CHG-1042")
	o.does("history", "bob (unverified) aborted")
	o.Eventually("an event names the person", func() bool {
		var events corev1.EventList
		o.Must(o.Client.List(t.Context(), &events))
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return event.Reason == "ForceRequested" && event.Type == corev1.EventTypeNormal && strings.HasPrefix(event.Message, "alice let digest")
		})
	})
	o.Until("all is reported", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Reported == last(rollout).Sequence })
	page, err := o.Repo.Git(t.Context(), "show", "perch/status:clusters/east/prod/README.md")
	if o.Must(err); !strings.Contains(page, "| Force | alice | CHG-1042 |") || !strings.Contains(page, "| Abort | bob (unverified) |  |") {
		t.Errorf("the page is:\n%s", page)
	}
}
