package ledger

import (
	"fmt"
	"slices"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Answer says whether a Rollout may start a commit. A higher one outweighs a lower one.
type Answer int

const (
	// Go means that every upstream has completed the commit, long enough ago.
	Go Answer = iota
	// Unread means that the branch is being read.
	Unread
	// Wait means that one has not, or that the branch cannot be read.
	Wait
	// Never means that the commit failed on one. Only a retry that completes there changes it.
	Never
)

// Verdict is an answer with its reason.
type Verdict struct {
	Answer Answer
	// Why names the upstream that holds the commit back.
	Why string
	// Until is set when nothing but a delay is left.
	Until time.Time
}

// Judge says whether a Rollout that comes after this record's may start a revision.
//
// If the upstream skipped a commit, that commit does not pass just because a newer one did: the newer commit may be the
// fix for it.
func (r Record) Judge(revision string, delay time.Duration, now time.Time) Verdict {
	say := func(answer Answer, format string) Verdict {
		return Verdict{Answer: answer, Why: fmt.Sprintf("%s "+format, r.Name, revision)}
	}
	if r.UID == "" {
		return say(Wait, "must complete %.7s first, and has not reported to the status branch yet")
	}
	i := indexOf(r.Revisions, revision)
	if r.Phase == PhaseDeleted && (i < 0 || r.Revisions[i].Outcome == "") {
		return say(Wait, "was deleted before it completed %.7s; create it again, or remove it from after")
	}
	if i < 0 {
		return say(Wait, "must complete %.7s first, or a newer commit if it skips that one")
	}
	switch entry := r.Revisions[i]; entry.Outcome {
	case v1alpha1.PhaseComplete:
		if until := entry.Since.Add(delay); delay > 0 && now.Before(until) {
			verdict := say(Wait, "has completed %.7s, and the delay after it is not over")
			verdict.Until = until
			return verdict
		}
		return Verdict{Answer: Go}
	case v1alpha1.PhaseRollingBack, v1alpha1.PhaseRolledBack:
		return say(Never, "rolled %.7s back")
	case v1alpha1.PhaseHalted:
		return say(Never, "halted on %.7s")
	case v1alpha1.PhaseRejected:
		return say(Never, "rejected %.7s")
	}
	overtakes := func(newer Revision) bool { return newer.Digest != "" && newer.Digest != r.Revisions[i].Digest }
	if slices.ContainsFunc(r.Revisions[:i], overtakes) {
		return say(Wait, "skipped %.7s for a newer commit, which this cluster takes once it is complete there")
	}
	return say(Wait, "must complete %.7s first, and is at work on it")
}

// And returns the more restrictive of two verdicts.
func (v Verdict) And(other Verdict) Verdict {
	longer := !v.Until.IsZero() && (other.Until.IsZero() || other.Until.After(v.Until))
	if other.Answer > v.Answer || other.Answer == v.Answer && longer {
		return other
	}
	return v
}
