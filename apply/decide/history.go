package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// The history must fit into the Rollout, however long the status branch is out of reach.
const (
	transitionsKept = 20
	outcomesKept    = 10
	unreportedKept  = 200
)

// A decision whose write fails is made again, so the same notice within this time is no news.
const repeatInterval = time.Minute

// history is the only writer of History in the status, from which the status branch is written. It collects the events that go with it.
type history struct {
	*state.Snapshot
	events []Event
}

func (h *history) addNotices(notices []state.Notice) {
	for _, notice := range notices {
		if !notice.EventOnly && h.repeatsLast(notice.Message) {
			continue
		}
		h.events = append(h.events, Event{Reason: notice.Reason, Message: notice.Message, Warning: true})
		if status := h.Status; !notice.EventOnly && status.Phase != "" {
			h.add(v1alpha1.Transition{
				Kind: v1alpha1.TransitionNotice, Phase: status.Phase, Revision: status.Revision, Digest: status.Digest, Reason: notice.Reason, Message: notice.Message,
			})
		}
	}
}

func (h *history) repeatsLast(message string) bool {
	n := len(h.Status.History)
	return n > 0 && h.Status.History[n-1].Message == message && h.Now.Sub(h.Status.History[n-1].Time.Time) < repeatInterval
}

// addRejection tells of a commit that is rejected while a run goes on, since the phase stays that of the run.
func (h *history) addRejection() {
	latest, was := h.Status.Latest, h.Rollout.Status.Latest
	if h.Status.Run == nil || latest.Problem == "" || (was.Problem != "" && was.Revision == latest.Revision) {
		return
	}
	h.events = append(h.events, Event{Reason: v1alpha1.ReasonRejected, Message: fmt.Sprintf("commit %.7s: %s", latest.Revision, latest.Problem), Warning: true})
	h.add(v1alpha1.Transition{
		Phase: v1alpha1.PhaseRejected, Revision: latest.Revision, Reason: v1alpha1.ReasonRejected, Message: latest.Problem,
		Kind: v1alpha1.TransitionNotice, Summary: &v1alpha1.Summary{Subject: h.Git.Subject},
	})
}

// addTransition records a report if it is news.
func (h *history) addTransition(report state.Report) {
	if !h.isNews(report) {
		return
	}
	status := h.Status
	transition := v1alpha1.Transition{Phase: report.Phase, Revision: status.Revision, Digest: status.Digest, Reason: report.Reason, Message: report.Message}
	if report.Phase.IsOutcome() {
		transition.Summary, transition.Deferred = status.Summary.DeepCopy(), slices.Clone(status.Deferred)
	}
	if report.Phase == v1alpha1.PhaseRollingBack && status.Run == nil {
		transition.Kind = v1alpha1.TransitionRepair
	}
	h.add(transition)
	h.events = append(h.events, Event{
		Reason: report.Reason, Message: string(report.Phase) + ": " + report.Message, Warning: report.Stalled || report.Phase == v1alpha1.PhaseRollingBack,
	})
}

// isNews reports whether there is a new phase, commit, reason, or upstream to wait for, or the last deferred node has
// caught up. Progress within a phase is not worth a commit.
func (h *history) isNews(report state.Report) bool {
	now, was := h.Status, &h.Rollout.Status
	ready := apimeta.FindStatusCondition(was.Conditions, meta.ReadyCondition)
	return ready == nil || was.Phase != now.Phase || was.Revision != now.Revision || was.Digest != now.Digest ||
		(report.Reason != ready.Reason && report.Reason != v1alpha1.ReasonProgressing) ||
		(report.Reason == v1alpha1.ReasonAwaitingUpstream && report.Message != ready.Message) ||
		(report.Phase.IsOutcome() && h.haveAllCaughtUp())
}

// haveAllCaughtUp reports whether the latest outcome names deferred nodes, and none is left.
func (h *history) haveAllCaughtUp() bool {
	for _, transition := range slices.Backward(h.Status.History) {
		if transition.Kind == "" && transition.Phase.IsOutcome() {
			return len(transition.Deferred) > 0 && len(h.Status.Deferred) == 0
		}
	}
	return false
}

func (h *history) add(transition v1alpha1.Transition) {
	transition.Sequence, transition.Time = h.Status.LastSequence()+1, *h.Timestamp()
	h.Status.History = append(h.Status.History, transition)
}

// trim keeps the latest transitions, the latest outcomes, and what is yet to be reported.
func (h *history) trim() {
	all := h.Status.History
	var kept []v1alpha1.Transition
	var outcomes int
	for i, transition := range slices.Backward(all) {
		age, outcome := len(all)-1-i, transition.Summary != nil
		if outcome {
			outcomes++
		}
		unreported := h.Spec.Report != nil && transition.Sequence > h.Status.Reported && (outcome || age < unreportedKept/2)
		if (age < transitionsKept || (outcome && outcomes <= outcomesKept) || unreported) && len(kept) < unreportedKept {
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
		if h.Spec.Report == nil || transition.Sequence <= h.Status.Reported {
			if completed && followed[commit] && isForwardStep(transition) {
				continue
			}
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
	summary := &v1alpha1.Summary{Subject: full.Subject, Reboots: full.Reboots}
	if full.Origin.Revision != transition.Revision {
		summary.Origin = full.Origin
	}
	return summary
}
