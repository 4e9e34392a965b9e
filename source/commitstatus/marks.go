// Package commitstatus turns a Rollout's history into statuses on commits, and sets them on GitHub, GitLab or Gitea.
package commitstatus

import (
	"fmt"

	"nodeperch.dev/perch/api/v1alpha1"
)

// State is how a commit stands on a cluster. Each Git host has its own words for the states.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	// Superseded ends a commit that was pending when a newer one took its place.
	Superseded State = "superseded"
)

// Mark is the status to set on one commit.
type Mark struct {
	Revision    string
	State       State
	Description string
}

// Marks returns the statuses that the last entry of a history calls for. Beside the entry's own commit, they end the earlier
// commits that would otherwise stay pending for good.
func Marks(history []v1alpha1.Transition) (marks []Mark) {
	commits := tracker{settled: map[string]bool{}}
	for _, entry := range history {
		marks = commits.take(entry)
	}
	return marks
}

// tracker follows the commits through a history.
type tracker struct {
	// open has the last entry of each commit that shares the current digest and has not succeeded.
	open []v1alpha1.Transition
	// settled says which commits rest in an outcome.
	settled map[string]bool
}

func (t *tracker) take(entry v1alpha1.Transition) []Mark {
	own := Mark{entry.Revision, stateOf(entry.Phase), fmt.Sprintf("%s: %s", entry.Phase, entry.Message)}
	switch {
	case entry.Revision == "":
		return nil
	case entry.Kind != "" && entry.Summary != nil:
		return []Mark{own} // The notice has the outcome of a commit that gets no run, while another change goes on.
	case entry.Kind != "" || entry.Phase == v1alpha1.PhaseWaiting && t.settled[entry.Revision]:
		return nil // A suspension or an outage of Git does not reopen an outcome.
	}
	t.settled[entry.Revision] = entry.Phase.IsOutcome()
	marks := append(t.markEarlier(entry, own), own)
	if t.open = append(t.open, entry); own.State == Success {
		t.open = nil
	}
	return marks
}

// markEarlier gives an entry's outcome to the open commits with the same digest, and ends those with another.
func (t *tracker) markEarlier(entry v1alpha1.Transition, own Mark) (marks []Mark) {
	var open []v1alpha1.Transition
	for _, earlier := range t.open {
		switch sameChange := earlier.Digest == entry.Digest && entry.Digest != ""; {
		case earlier.Revision == entry.Revision:
		case sameChange && own.State != Pending && own.State != stateOf(earlier.Phase):
			marks, earlier.Phase = append(marks, Mark{earlier.Revision, own.State, own.Description}), entry.Phase
			open = append(open, earlier)
		case sameChange:
			open = append(open, earlier)
		case stateOf(earlier.Phase) == Pending:
			marks = append(marks, endedBy(earlier, entry))
		}
	}
	t.open = open
	return marks
}

// endedBy ends a pending commit with an entry about another change. A requested rollback runs under the commit that it returns
// to, and ends under the commit that it takes back.
func endedBy(pending, entry v1alpha1.Transition) Mark {
	if entry.Reason == v1alpha1.ReasonPinned {
		return Mark{pending.Revision, Success, "Complete: the nodes run this commit again, after `perch rollback`"}
	}
	return Mark{pending.Revision, Superseded, fmt.Sprintf("Superseded by commit %.7s", entry.Revision)}
}

func stateOf(phase v1alpha1.Phase) State {
	switch {
	case phase == v1alpha1.PhaseComplete:
		return Success
	case phase.IsOutcome() || phase == v1alpha1.PhaseRollingBack:
		return Failure
	}
	return Pending
}
