package decide

import (
	"cmp"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// The history must fit into the Rollout, however long the status branch or a target of notifications is out of reach.
const (
	transitionsKept = 20
	outcomesKept    = 10
	requestsKept    = 20
	unreportedKept  = 200
)

// trackTargets keeps a record of deliveries for each target in the spec. It is made in the same write as the first transition
// that the target is owed, so that none is trimmed before the target's turn. A new target starts with the newest step.
func (h *history) trackTargets() {
	var start int64
	for _, transition := range h.Status.History {
		if transition.Kind == "" {
			start = transition.Sequence - 1
		}
	}
	var deliveries []v1alpha1.Delivery
	for _, target := range h.Spec.Targets() {
		deliveries = append(deliveries, *cmp.Or(h.Status.DeliveryTo(target), &v1alpha1.Delivery{Target: target, Sequence: start}))
	}
	if h.Status.Notified = deliveries; len(deliveries) == 0 {
		apimeta.RemoveStatusCondition(&h.Status.Conditions, v1alpha1.NotifiedCondition)
	}
}

func (h *history) isUnreported(transition v1alpha1.Transition) bool {
	return h.Spec.Report != nil && transition.Sequence > h.Status.Reported
}

// isOwed reports whether the status branch or a target has yet to receive a transition.
func (h *history) isOwed(transition v1alpha1.Transition) bool {
	return h.isUnreported(transition) ||
		slices.ContainsFunc(h.Status.Notified, func(delivery v1alpha1.Delivery) bool { return transition.Sequence > delivery.Sequence })
}

// trim keeps the latest transitions, outcomes and requests, and what is still owed. Of that, old steps go first.
func (h *history) trim() {
	h.trackTargets()
	all := h.Status.History
	var kept []v1alpha1.Transition
	var outcomes, requests int
	for i, transition := range slices.Backward(all) {
		age, owed := len(all)-1-i, h.isOwed(transition)
		keep := age < transitionsKept || owed && age < unreportedKept/2
		switch {
		case transition.Summary != nil:
			outcomes++
			keep = keep || owed || outcomes <= outcomesKept
		case transition.Request != nil:
			requests++
			keep = keep || owed || requests <= requestsKept
		}
		if keep && len(kept) < unreportedKept {
			kept = append(kept, transition)
		}
	}
	slices.Reverse(kept)
	h.Status.History = kept
	h.abridge()
}

// abridge removes what only a status commit needs from the transitions that need none any more, so that `oc describe` stays
// readable. Each commit keeps its last transition, by which the CLI finds that commit's digest and outcome.
func (h *history) abridge() {
	var kept []v1alpha1.Transition
	var completed, superseded bool        // These say what kind of outcome follows the transition.
	followed := map[string]bool{"": true} // A step from before the first fetch is about no commit.
	for _, transition := range slices.Backward(h.Status.History) {
		commit := transition.Revision + transition.Digest
		if completed && followed[commit] && isForwardStep(transition) && !h.isOwed(transition) {
			continue
		}
		if !h.isUnreported(transition) {
			transition.Summary = abridged(transition)
			if superseded {
				transition.Deferred = nil
			}
		}
		if kept = append(kept, transition); transition.Kind == "" {
			followed[commit] = true
			completed, superseded = completed || transition.Phase == v1alpha1.PhaseComplete, superseded || transition.Phase.IsOutcome()
		}
	}
	slices.Reverse(kept)
	h.Status.History = kept
}

func isForwardStep(transition v1alpha1.Transition) bool {
	return transition.Kind == "" && !transition.Phase.IsOutcome() && transition.Phase != v1alpha1.PhaseRollingBack
}

// abridged returns as much of a transition's summary as `perch history` shows.
func abridged(transition v1alpha1.Transition) *v1alpha1.Summary {
	full := transition.Summary
	if full == nil {
		return nil
	}
	summary := &v1alpha1.Summary{Subject: full.Subject, Reboots: full.Reboots, Plan: v1alpha1.PlanSummary{TakenAlong: full.Plan.TakenAlong}}
	if full.Origin.Revision != transition.Revision {
		summary.Origin = full.Origin
	}
	return summary
}
