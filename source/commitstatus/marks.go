// Package commitstatus turns a Rollout's history into statuses on commits, and sets them on GitHub, GitLab or Gitea.
package commitstatus

import (
	"fmt"
	"slices"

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

// maxOpen bounds the Rollout's status, and keeps the marks of one outcome below the 80 writes a minute that GitHub allows.
const maxOpen = 50

// Marks returns the statuses that the last entry of a history calls for, and the commits that are open once those are set. Beside
// the entry's own commit, the statuses end the open commits that would otherwise stay pending for good.
func Marks(open []v1alpha1.OpenCommit, history []v1alpha1.Transition) ([]Mark, []v1alpha1.OpenCommit) {
	entry := history[len(history)-1]
	own := Mark{entry.Revision, stateOf(entry.Phase), fmt.Sprintf("%s: %s", entry.Phase, entry.Message)}
	switch {
	case entry.Revision == "" || entry.Kind != "" && entry.Summary == nil || isWaitAfterOutcome(open, history):
		return nil, open
	case entry.Kind != "" && own.State != Success:
		return []Mark{own}, open // The commit is rejected, so the change that is under way goes on.
	}
	marks, open := markEarlier(open, entry, own)
	if own.State == Success {
		return append(marks, own), nil
	}
	for len(open) >= maxOpen {
		// The oldest commit has made the change, so the one after it gives up its place.
		if stateOf(open[1].Phase) == Pending {
			marks = append(marks, supersededBy(open[1], entry.Revision))
		}
		open = slices.Delete(open, 1, 2)
	}
	return append(marks, own), append(open, v1alpha1.OpenCommit{Revision: entry.Revision, Digest: entry.Digest, Phase: entry.Phase})
}

// isWaitAfterOutcome reports whether the last entry is a wait, such as a suspension or an outage of Git, of a commit that rests in an
// outcome. A rejected commit that builds after all has gained a digest, and so is open again.
func isWaitAfterOutcome(open []v1alpha1.OpenCommit, history []v1alpha1.Transition) bool {
	last := history[len(history)-1]
	isPending := func(commit v1alpha1.OpenCommit) bool {
		return commit.Revision == last.Revision && stateOf(commit.Phase) == Pending
	}
	if last.Phase != v1alpha1.PhaseWaiting || slices.ContainsFunc(open, isPending) {
		return false
	}
	for _, earlier := range slices.Backward(history) {
		if earlier.Revision == last.Revision && earlier.Phase != v1alpha1.PhaseWaiting && (earlier.Kind == "" || earlier.Summary != nil) {
			return earlier.Phase.IsOutcome() && earlier.Digest == last.Digest
		}
	}
	return false
}

// markEarlier gives an entry's outcome to the open commits with the same digest, and ends those with another. It returns the
// commits that stay open, without the entry's own.
func markEarlier(open []v1alpha1.OpenCommit, entry v1alpha1.Transition, own Mark) (marks []Mark, left []v1alpha1.OpenCommit) {
	for _, earlier := range open {
		switch sameChange := earlier.Digest == entry.Digest && entry.Digest != ""; {
		case earlier.Revision == entry.Revision:
		case sameChange && own.State != Pending && own.State != stateOf(earlier.Phase):
			marks, earlier.Phase = append(marks, Mark{earlier.Revision, own.State, own.Description}), entry.Phase
			left = append(left, earlier)
		case sameChange:
			left = append(left, earlier)
		case stateOf(earlier.Phase) == Pending:
			marks = append(marks, endedBy(earlier, entry))
		}
	}
	return marks, left
}

// endedBy ends a pending commit with an entry about another change. A requested rollback runs under the commit that it returns
// to, and ends under the commit that it takes back.
func endedBy(pending v1alpha1.OpenCommit, entry v1alpha1.Transition) Mark {
	if entry.Reason == v1alpha1.ReasonPinned {
		return Mark{pending.Revision, Success, "Complete: the nodes run this commit again, after `perch rollback`"}
	}
	return supersededBy(pending, entry.Revision)
}

func supersededBy(pending v1alpha1.OpenCommit, revision string) Mark {
	return Mark{pending.Revision, Superseded, fmt.Sprintf("Superseded by commit %.7s", revision)}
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
