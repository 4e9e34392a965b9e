package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// A decision whose write fails is made again, so the same notice within this time is no news.
const repeatInterval = time.Minute

// history is the only writer of History in the status, from which the status branch and the notifications are written. It collects the events that go with it.
type history struct {
	*state.Snapshot
	events []Event
}

func (h *history) addNotices(notices []state.Notice) {
	h.addRequests(slices.DeleteFunc(slices.Clone(notices), func(notice state.Notice) bool { return notice.Request == nil }))
	for _, notice := range notices {
		if notice.Request != nil || !notice.EventOnly && h.repeatsLast(notice.Message) {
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

// addRequests records what people have asked for in one step.
func (h *history) addRequests(requests []state.Notice) {
	if h.endsWith(requests) {
		return
	}
	for _, notice := range requests {
		status := h.Status
		h.events = append(h.events, Event{Reason: notice.Reason, Message: notice.Message})
		h.add(v1alpha1.Transition{
			Kind: v1alpha1.TransitionNotice, Phase: cmp.Or(status.Phase, v1alpha1.PhaseWaiting), Revision: status.Revision, Digest: status.Digest,
			Reason: notice.Reason, Message: notice.Message, Request: notice.Request,
		})
	}
}

// endsWith reports whether these requests have just been recorded, and are seen again because their annotations could not be
// removed. The decision that recorded them may have added one step after them.
func (h *history) endsWith(requests []state.Notice) bool {
	recent := h.Status.History
	if n := len(recent); n > 0 && recent[n-1].Request == nil {
		recent = recent[:n-1]
	}
	return slices.EqualFunc(recent[max(0, len(recent)-len(requests)):], requests, func(recorded v1alpha1.Transition, request state.Notice) bool {
		return recorded.Message == request.Message && h.Now.Sub(recorded.Time.Time) < repeatInterval
	})
}

func (h *history) repeatsLast(message string) bool {
	n := len(h.Status.History)
	return n > 0 && h.Status.History[n-1].Message == message && h.Now.Sub(h.Status.History[n-1].Time.Time) < repeatInterval
}

// addLatest tells what has become of a commit that gets no run while the phase is about something else. A commit that changes
// nothing is complete even while a change by others waits, and the clusters that follow this one must learn that.
func (h *history) addLatest() {
	latest, was := h.Status.Latest, h.Rollout.Status.Latest
	notice := v1alpha1.Transition{Revision: latest.Revision, Kind: v1alpha1.TransitionNotice, Summary: &v1alpha1.Summary{Subject: h.Git.Subject}}
	switch foreign := h.Status.IsAboutForeignChange(); {
	case h.Status.Run == nil && !foreign:
	case latest.Problem != "" && (was.Problem == "" || was.Revision != latest.Revision):
		notice.Phase, notice.Reason, notice.Message = v1alpha1.PhaseRejected, v1alpha1.ReasonRejected, latest.Problem
		h.events = append(h.events, Event{Reason: v1alpha1.ReasonRejected, Message: fmt.Sprintf("commit %.7s: %s", latest.Revision, latest.Problem), Warning: true})
		h.add(notice)
	case foreign && latest.Problem == "" && was.Revision != latest.Revision && h.IsGood(latest.Digest):
		notice.Phase, notice.Reason, notice.Digest = v1alpha1.PhaseComplete, v1alpha1.ReasonSucceeded, latest.Digest
		notice.Message = fmt.Sprintf("commit %.7s changes nothing on the nodes", latest.Revision)
		h.add(notice)
	}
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
	if was.Phase == v1alpha1.PhaseComplete && now.Phase == was.Phase && was.Revision == "" && now.Revision != "" && now.Revision == was.Latest.Revision {
		return false // The status only returns from a change by others to the commit that was complete before.
	}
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
