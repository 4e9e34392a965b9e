package decide

import (
	"slices"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

func notifying(secrets ...string) *v1alpha1.RolloutSpec {
	spec := &v1alpha1.RolloutSpec{}
	for _, secret := range secrets {
		spec.Notify = append(spec.Notify, v1alpha1.Notification{Type: v1alpha1.NotifySlack, SecretRef: meta.LocalObjectReference{Name: secret}})
	}
	return spec
}

// roll adds rollouts of five entries each: a request, three steps and an outcome.
func roll(h *history, rollouts int) {
	for range rollouts {
		h.add(v1alpha1.Transition{Kind: v1alpha1.TransitionNotice, Request: &v1alpha1.Request{}})
		for _, phase := range []v1alpha1.Phase{v1alpha1.PhaseCanary, v1alpha1.PhaseSoaking, v1alpha1.PhasePromoting} {
			h.add(v1alpha1.Transition{Phase: phase})
			h.trim()
		}
		h.add(v1alpha1.Transition{Phase: v1alpha1.PhaseComplete, Summary: &v1alpha1.Summary{}})
		h.trim()
	}
}

func TestANewTargetStartsWithTheNewestStep(t *testing.T) {
	h := &history{Snapshot: &state.Snapshot{Spec: notifying("first", "removed"), Status: &v1alpha1.RolloutStatus{}}}
	h.trim()
	roll(h, 3)
	h.Spec = notifying("second", "first", "second")
	h.trim()
	if diff := cmp.Diff([]v1alpha1.Delivery{{Target: "slack/first"}, {Target: "slack/second", Sequence: 14}}, h.Status.Notified); diff != "" {
		t.Error(diff)
	}
}

func TestTheHistoryIsBoundedWhileATargetIsDown(t *testing.T) {
	for name, test := range map[string]struct {
		spec                      *v1alpha1.RolloutSpec
		rollouts                  int
		outcomes, requests, steps int
	}{
		"no target":              {notifying(), 100, outcomesKept, requestsKept, 0},
		"a short outage":         {notifying("down"), 20, 20, 20, 60},
		"old steps go first":     {notifying("down"), 60, 60, 60, 60},
		"then the oldest others": {notifying("down"), 100, 70, 70, 60},
	} {
		h := &history{Snapshot: &state.Snapshot{Spec: test.spec, Status: &v1alpha1.RolloutStatus{}}}
		h.trim()
		roll(h, test.rollouts)
		count := func(drop func(v1alpha1.Transition) bool) int {
			return len(slices.DeleteFunc(slices.Clone(h.Status.History), drop))
		}
		outcomes, requests := count(func(t v1alpha1.Transition) bool { return t.Summary == nil }), count(func(t v1alpha1.Transition) bool { return t.Request == nil })
		if steps := len(h.Status.History) - outcomes - requests; outcomes != test.outcomes || requests != test.requests || steps != test.steps {
			t.Errorf("%s: got %d outcomes, %d requests and %d steps, want %+v", name, outcomes, requests, steps, test)
		}
	}
}
