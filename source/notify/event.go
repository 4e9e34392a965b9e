// Package notify turns entries of a Rollout's history into messages, and sends them to Slack, Teams or a webhook.
package notify

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

// eventOf says which event an entry of the history is.
func eventOf(entry v1alpha1.Transition) v1alpha1.NotificationEvent {
	switch {
	case entry.Request != nil:
		return v1alpha1.EventRequested
	case entry.Reason == v1alpha1.ReasonRejected:
		return v1alpha1.EventRejected // It is a notice if another commit is rolling out.
	case entry.Kind != "":
		return v1alpha1.EventNotice
	case entry.Reason == v1alpha1.ReasonAwaitingApproval:
		return v1alpha1.EventAwaitingApproval
	case entry.Reason == v1alpha1.ReasonNodeLost:
		return v1alpha1.EventNodeLost
	case isStalled(entry):
		return v1alpha1.EventStalled
	case entry.Phase.IsOutcome():
		return v1alpha1.NotificationEvent(entry.Phase)
	}
	return v1alpha1.EventProgress
}

// isStalled reports whether no rollout can start or go on until a person changes something, although none has failed here.
func isStalled(step v1alpha1.Transition) bool {
	switch step.Reason {
	case v1alpha1.ReasonUpstreamFailed, v1alpha1.ReasonUnknownPool, v1alpha1.ReasonInvalidSchedule, v1alpha1.ReasonWindowTooShort:
		return true
	}
	// A run keeps trying a refused write, so that reason stalls only a Rollout that is idle.
	return step.Reason == v1alpha1.ReasonWriteRefused && step.Phase == v1alpha1.PhaseComplete
}

// defaultEvents are those that need a person or end a rollout.
func defaultEvents() []v1alpha1.NotificationEvent {
	return []v1alpha1.NotificationEvent{
		v1alpha1.EventAwaitingApproval, v1alpha1.EventRejected, v1alpha1.EventStalled, v1alpha1.EventHalted, v1alpha1.EventNodeLost,
		v1alpha1.EventRolledBack, v1alpha1.EventComplete,
	}
}

// Wants reports whether the last entry of a history calls for a message.
func Wants(notification v1alpha1.Notification, history []v1alpha1.Transition) bool {
	events, event := notification.Events, eventOf(history[len(history)-1])
	if len(events) == 0 {
		events = defaultEvents()
	}
	// A lost node halts the rollout, so whoever asks for halts must hear of it.
	wanted := slices.Contains(events, event) || event == v1alpha1.EventNodeLost && slices.Contains(events, v1alpha1.EventHalted)
	return wanted && !isRepeat(history)
}

// isRepeat reports whether the last entry says of a digest what has already been said. The history repeats an outcome for each
// commit that leaves the nodes alone, and after each suspension, outage of Git, stall or guard's run.
func isRepeat(history []v1alpha1.Transition) bool {
	last, before := history[len(history)-1], history[:len(history)-1]
	switch event := eventOf(last); {
	case event == v1alpha1.EventRejected:
		return wasRejected(last.Revision, before)
	case last.Kind != "" || event == v1alpha1.EventProgress:
		return false
	}
	earlier, found := lastComparable(last, before)
	// A guard that is idle names no change, so its Complete is news only after something else than a Complete.
	idle := last.Phase == v1alpha1.PhaseComplete && last.Revision == "" && last.Digest == ""
	return found && earlier.Phase == last.Phase && earlier.Reason == last.Reason && (idle || earlier.Digest == last.Digest)
}

// wasRejected reports whether a commit is the last one to have been rejected, and has not been rolling out since. Whoever pushed a
// commit needs to know although the commit before was rejected too.
func wasRejected(revision string, history []v1alpha1.Transition) bool {
	for _, earlier := range slices.Backward(history) {
		switch {
		case eventOf(earlier) == v1alpha1.EventRejected:
			return earlier.Revision == revision
		case earlier.Kind == "" && earlier.Revision == revision && earlier.Digest != "":
			return false
		}
	}
	return false
}

// lastComparable returns the step that an entry may repeat. There is none if a person has approved or retried since that step.
func lastComparable(entry v1alpha1.Transition, before []v1alpha1.Transition) (_ v1alpha1.Transition, found bool) {
	// A guard's run that has completed leaves the commit as it stood before that run.
	var inGuardsRun bool
	for _, earlier := range slices.Backward(before) {
		guards := entry.Revision != "" && earlier.Revision == ""
		switch {
		case earlier.Request != nil && (earlier.Request.Action == v1alpha1.RequestPromote || earlier.Request.Action == v1alpha1.RequestRetry):
			if !guards {
				return earlier, false
			}
		case earlier.Kind != "" || isInterruption(earlier, entry):
		case guards && (inGuardsRun || earlier.Phase == v1alpha1.PhaseComplete):
			inGuardsRun = true
		default:
			return earlier, true
		}
	}
	return v1alpha1.Transition{}, false
}

// isInterruption reports whether a step leaves true what was said before it, as far as a later entry is concerned. A stall is over
// once the Rollout waits for anything else than a person's resumption or Git.
func isInterruption(step, later v1alpha1.Transition) bool {
	if isStalled(later) {
		return step.Reason == v1alpha1.ReasonSuspended || step.Reason == v1alpha1.ReasonSourceNotReady
	}
	return isStalled(step) || step.Phase == v1alpha1.PhaseWaiting && eventOf(step) == v1alpha1.EventProgress
}
