package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/preflight"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/source/notify"
)

func TestARolloutGoesOnWhileItsWebhookIsDown(t *testing.T) {
	var (
		mutex    sync.Mutex
		up       bool
		messages []notify.Message
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		var message notify.Message
		if !up || json.NewDecoder(r.Body).Decode(&message) != nil {
			w.WriteHeader(http.StatusBadGateway)
		} else if !slices.ContainsFunc(messages, func(earlier notify.Message) bool { return earlier.ID == message.ID }) {
			messages = append(messages, message)
		}
	}))
	defer server.Close()
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, "stages: [{pool: worker, approval: Manual, canary: {soak: 0s}}]")}
	o.Await(o.Push(files{"more.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: more}\n"}), v1alpha1.PhaseComplete)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: "hook"}, StringData: map[string]string{"address": server.URL + "/s3cret"}}
	o.Must(o.Client.Create(t.Context(), secret))
	o.Patch("spec: {notify: [{type: webhook, secretRef: {name: hook}}]}")
	o.Until("the target is known", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Notified) == 1 })

	revision := o.Push(site("worker", "new"))
	digest := o.AwaitReason(v1alpha1.ReasonAwaitingApproval).Status.Digest
	o.does("promote prod --digest "+digest, "is approved")
	o.Await(revision, v1alpha1.PhaseComplete)
	o.Until("the target fails", func(rollout *v1alpha1.Rollout) bool {
		return apimeta.IsStatusConditionFalse(rollout.Status.Conditions, v1alpha1.NotifiedCondition)
	})
	o.finds("", found("notify", preflight.Problem, "webhook/hook: the server answers HTTP 502"))

	o.StopPerch()
	mutex.Lock()
	up = true
	mutex.Unlock()
	o.StartPerch()
	o.Until("all is delivered", func(rollout *v1alpha1.Rollout) bool {
		o.Clock.Step(time.Second)
		return rollout.Status.Notified[0].Sequence == last(rollout).Sequence
	})
	mutex.Lock()
	var got []string
	for _, message := range messages {
		got = append(got, fmt.Sprintf("%s %s %s: %s", message.Event, message.Revision, message.Subject, message.Command))
	}
	mutex.Unlock()
	want := []string{"AwaitingApproval " + revision + " Change prod: perch promote prod --digest " + digest, "Complete " + revision + " Change prod: perch history prod"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if strings.Contains(o.Log(), "s3cret") {
		t.Error("the log shows the address")
	}

	o.Patch("spec: {notify: null}")
	o.Until("the target is forgotten", func(rollout *v1alpha1.Rollout) bool {
		return len(rollout.Status.Notified) == 0 && apimeta.FindStatusCondition(rollout.Status.Conditions, v1alpha1.NotifiedCondition) == nil
	})
}
