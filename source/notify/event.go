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
	case entry.Phase.IsOutcome():
		return v1alpha1.NotificationEvent(entry.Phase)
	}
	return v1alpha1.EventProgress
}

// defaultEvents are those that need a person or end a rollout.
func defaultEvents() []v1alpha1.NotificationEvent {
	return []v1alpha1.NotificationEvent{
		v1alpha1.EventAwaitingApproval, v1alpha1.EventRejected, v1alpha1.EventHalted, v1alpha1.EventNodeLost, v1alpha1.EventRolledBack, v1alpha1.EventComplete,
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
// commit that leaves the nodes alone, and after each suspension or outage of Git.
func isRepeat(history []v1alpha1.Transition) bool {
	last := history[len(history)-1]
	if last.Kind != "" || eventOf(last) == v1alpha1.EventProgress {
		return false
	}
	for _, earlier := range slices.Backward(history[:len(history)-1]) {
		switch {
		case earlier.Request != nil && (earlier.Request.Action == v1alpha1.RequestPromote || earlier.Request.Action == v1alpha1.RequestRetry):
			return false
		case earlier.Kind != "" || earlier.Phase == v1alpha1.PhaseWaiting && eventOf(earlier) == v1alpha1.EventProgress:
			continue
		}
		// A rejected commit has no digest, and whoever pushed it needs to know although the commit before was rejected too.
		return earlier.Phase == last.Phase && earlier.Reason == last.Reason && earlier.Digest == last.Digest && (last.Digest != "" || earlier.Revision == last.Revision)
	}
	return false
}
