package commitstatus

import (
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

// A commit that waits behind another rollout has no entry in the history until its turn comes. Only status.latest tells of it.

// Step returns the statuses that the last entry of a history calls for, and the record once those are set. The queued commits
// of the entry's change have their turn with it, and so get its outcome.
func Step(record v1alpha1.Delivery, history []v1alpha1.Transition) ([]Mark, v1alpha1.Delivery) {
	entry, open := history[len(history)-1], slices.Clone(record.Open)
	var queued []v1alpha1.OpenCommit
	for _, commit := range record.Queued {
		switch {
		case commit.Revision == entry.Revision:
		case commit.Digest == entry.Digest:
			open = append(open, commit)
		default:
			queued = append(queued, commit)
		}
	}
	marks, open := Marks(open, history)
	if len(marks) > 0 {
		record.Open, record.Queued = open, queued
	}
	return marks, record
}

// Queue returns the statuses of commits that have joined the queue or lost their place in it, and the record once those are set.
// The record must have caught up with the status's history, or a commit that has had its turn would count as overtaken.
func Queue(record v1alpha1.Delivery, status *v1alpha1.RolloutStatus) (marks []Mark, _ v1alpha1.Delivery) {
	latest := status.Latest
	joins := isQueued(status) && !slices.ContainsFunc(slices.Concat(record.Open, record.Queued), func(commit v1alpha1.OpenCommit) bool {
		return commit.Revision == latest.Revision
	})
	var queued []v1alpha1.OpenCommit
	for i, commit := range record.Queued {
		// The oldest commit has made the change, so the one after it gives up its place in a full queue.
		crowdedOut := joins && i == 1 && len(record.Queued) >= maxOpen
		overtaken := commit.Revision != latest.Revision && (commit.Digest != latest.Digest || latest.Problem != "")
		if latest.Revision != "" && (overtaken || crowdedOut) {
			marks = append(marks, supersededBy(commit, latest.Revision))
		} else {
			queued = append(queued, commit)
		}
	}
	if joins {
		ahead := "a change by others"
		if status.Revision != "" {
			ahead = fmt.Sprintf("the rollout of commit %.7s", status.Revision)
		}
		marks = append(marks, Mark{latest.Revision, Pending, "Waiting: queued behind " + ahead})
		queued = append(queued, v1alpha1.OpenCommit{Revision: latest.Revision, Digest: latest.Digest, Phase: v1alpha1.PhaseWaiting})
	}
	record.Queued = queued
	return marks, record
}

// isQueued reports whether Git's newest commit has yet to get its turn. The history may have dropped the entries of a commit that
// has had it, so the digest is looked up among the good and the failed ones too.
func isQueued(status *v1alpha1.RolloutStatus) bool {
	latest := status.Latest
	switch {
	case status.Run == nil || status.Pin != nil:
		return false
	case latest.Digest == "" || latest.Problem != "" || latest.Revision == status.Revision:
		return false
	case status.Run.Foreign && len(status.Good) > 0 && status.Good[0].Digest == latest.Digest:
		return false
	}
	return !slices.ContainsFunc(status.Failed, func(failure v1alpha1.Failure) bool { return failure.Digest == latest.Digest }) &&
		!slices.ContainsFunc(status.History, func(entry v1alpha1.Transition) bool { return entry.Revision == latest.Revision })
}
