package apply

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render/mco"
)

func TestNothingIsWrittenOnAStatusThatOlderCRDsDrop(t *testing.T) {
	plane := startPlane(t)
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: "prod"}}
	rollout.Spec.SourceRef.Name, rollout.Spec.Path = "nodes", "prod"
	must(t, plane.Client.Create(t.Context(), rollout))
	rollout.Status.Revision = "first"
	must(t, plane.Client.Status().Update(t.Context(), rollout))

	crd := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: "rollouts.nodeperch.dev"},
	}
	must(t, plane.Client.Patch(t.Context(), crd, client.RawPatch(types.JSONPatchType,
		[]byte(`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/held"}]`))))
	decision := decide.Decision{Status: rollout.Status}
	decision.Status.Held, decision.Status.Revision = []string{"worker"}, "second"
	must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		tried := rollout.DeepCopy()
		tried.Status = decision.Status
		err := plane.Client.Status().Update(ctx, tried, client.DryRunAll)
		return len(tried.Status.Held) == 0, err
	}))

	decision.Writes = []state.Write{{Before: rollout.DeepCopy()}}
	_, err := (&Reconciler{Cached: plane.Client}).act(t.Context(), state.World{Rollout: rollout, Cluster: &mco.Cluster{}}, decision, &memory{})
	must(t, plane.Client.Get(t.Context(), client.ObjectKeyFromObject(rollout), rollout))
	if err == nil || rollout.Status.Revision != "first" {
		t.Errorf("got %v and revision %q, want an error and none of the new status", err, rollout.Status.Revision)
	}
	if told := fmt.Sprint(rollout.Status.Conditions); !strings.Contains(told, `"status.held"; run `+"`perch install`") {
		t.Errorf("the conditions are %s, want to be told of the field and to install", told)
	}
}
