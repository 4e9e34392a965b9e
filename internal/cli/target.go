package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// commit is a revision with the digest of what it puts on nodes.
type commit struct{ revision, digest string }

// String names the commit. A change by others has none.
func (c commit) String() string {
	if c.revision == "" {
		return "the change"
	}
	return fmt.Sprintf("commit %.7s", c.revision)
}

// awaitingApproval returns the commit that waits for approval, or nil.
func awaitingApproval(status *v1alpha1.RolloutStatus) *commit {
	return waitingFor(status, v1alpha1.ReasonAwaitingApproval)
}

func waitingFor(status *v1alpha1.RolloutStatus, reasons ...string) *commit {
	if ready := apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition); ready == nil || !slices.Contains(reasons, ready.Reason) {
		return nil
	}
	return &commit{status.Revision, status.Digest}
}

// target returns the commit that a command acts on, or refuses if the person may mean another.
// The commit awaited is the one that waited for approval before the command fetched from Git.
func (o *steering) target(s *rolloutHandle, awaited *commit) (commit, error) {
	status := &s.Status
	switch {
	case o.purpose == retrying && o.revision == "" && isFailedUnderGuard(status, o.digest):
		return commit{digest: o.digest}, nil
	case o.mayMeanLatest(status) && o.allowsLatest(status.Latest):
		return commit{status.Latest.Revision, status.Latest.Digest}, nil
	case o.purpose == approving && !o.named() && awaited != nil && awaited.digest != status.Digest:
		return commit{}, replaced(awaited, "approval", status)
	}
	return commit{status.Revision, status.Digest}, o.checkIdentity(s)
}

// mayMeanLatest reports whether a command can act on Git's newest commit, although the status is about something else.
func (o *steering) mayMeanLatest(status *v1alpha1.RolloutStatus) bool {
	if o.purpose == retrying {
		return latestRepeatsRun(status) || status.IsAboutForeignChange() && o.named()
	}
	return o.purpose == approving && o.now && o.named() && latestIsQueued(status)
}

// isFailedUnderGuard reports whether a digest is that of a failed change by others. The status may have gone on to another run.
func isFailedUnderGuard(status *v1alpha1.RolloutStatus, digest string) bool {
	return digest != status.Digest && slices.ContainsFunc(status.Guarded, func(guard v1alpha1.GuardedPool) bool {
		failure := status.FailureOf(&guard)
		return failure != nil && failure.Digest == digest
	})
}

func replaced(awaited *commit, what string, status *v1alpha1.RolloutStatus) error {
	if status.IsAboutForeignChange() {
		return fmt.Errorf("%s was waiting for %s, but a change by others has replaced it; "+
			"review that with `perch plan --pending`, and then pass --digest %s", awaited, what, status.Digest)
	}
	return fmt.Errorf("%s was waiting for %s, but commit %.7[3]s has replaced it; "+
		"review that commit with `perch status`, and then pass --revision %.7[3]s", awaited, what, status.Revision)
}

// latestRepeatsRun reports whether Git's newest commit is held back only because it repeats the change of the halted run.
// The status then tells the person to retry that commit, although the status is still about the halted one.
func latestRepeatsRun(status *v1alpha1.RolloutStatus) bool {
	return status.Phase == v1alpha1.PhaseHalted && status.Latest.Problem == "" && slices.ContainsFunc(status.Failed, func(failure v1alpha1.Failure) bool {
		return failure.Digest == status.Latest.Digest && failure.Repeats == status.Digest
	})
}

// latestIsQueued reports whether Git's newest commit only waits for the run of an earlier commit, which is past its canaries.
func latestIsQueued(status *v1alpha1.RolloutStatus) bool {
	run, latest := status.Run, status.Latest
	return run != nil && run.PastCanary && !run.RollingBack && !run.Foreign && status.Pin == nil && latest.Problem == "" && latest.Digest != status.Digest &&
		!slices.ContainsFunc(status.Failed, func(failure v1alpha1.Failure) bool { return failure.Digest == latest.Digest })
}

// allowsLatest reports whether --revision and --digest name Git's newest commit, as far as they are given.
func (o *steering) allowsLatest(latest v1alpha1.Latest) bool {
	return (o.digest == "" || o.digest == latest.Digest) &&
		(strings.HasPrefix(latest.Revision, o.revision) || strings.HasPrefix(latest.Origin.Revision, o.revision))
}

func (o *steering) checkIdentity(s *rolloutHandle) error {
	status, latest := &s.Status, s.Status.Latest
	switch {
	case o.digest != "" && o.digest != status.Digest:
		return fmt.Errorf("the Rollout %s is at digest %s, not %s; see `perch status`", s.Name, status.Digest, o.digest)
	case o.revision != "" && status.IsAboutForeignChange():
		return fmt.Errorf("the Rollout %s is at a change by others, not at commit %.7s; see `perch status`", s.Name, o.revision)
	case o.revision != "" && !carries(status, o.revision):
		return fmt.Errorf("the Rollout %s is at commit %.7s, not %.7s; see `perch status`", s.Name, status.Revision, o.revision)
	case o.named() || o.purpose == undoing || status.Pin != nil || latest.Revision == status.Revision:
		return nil
	case status.IsAboutForeignChange():
		return s.checkNoCommitWaits()
	}
	why := "has not started"
	if problem, _, _ := strings.Cut(latest.Problem, "\n"); problem != "" {
		why = "is rejected (" + problem + ")"
	} else if latestIsQueued(status) {
		why = fmt.Sprintf("is next in line (`perch promote --now --revision %.7s` starts it at once)", latest.Revision)
	}
	return fmt.Errorf("the newest commit, %.7s, %s, so this would act on commit %.7[3]s; if you mean that, pass --revision %.7[3]s", latest.Revision, why, status.Revision)
}

// carries reports whether the status is about a commit, or about a later commit with the same digest.
func carries(status *v1alpha1.RolloutStatus, revision string) bool {
	return strings.HasPrefix(status.Revision, revision) || strings.HasPrefix(status.Origin.Revision, revision) ||
		slices.ContainsFunc(status.History, func(t v1alpha1.Transition) bool {
			return t.Digest != "" && t.Digest == status.Digest && strings.HasPrefix(t.Revision, revision)
		})
}

// checkNoCommitWaits refuses to act on a change by others while the person may mean Git's newest commit.
func (s *rolloutHandle) checkNoCommitWaits() error {
	latest := s.Status.Latest
	if latest.Revision == "" || s.Spec.OnlyGuards() || isInForce(&s.Status, latest) {
		return nil
	}
	return fmt.Errorf("the nodes do not run the newest commit, %.7s, but this would act on a change by others; if you mean that, pass --digest %s", latest.Revision, s.Status.Digest)
}

// isInForce reports whether the nodes run Git's newest commit.
func isInForce(status *v1alpha1.RolloutStatus, latest v1alpha1.Latest) bool {
	return latest.Problem == "" && len(status.Good) > 0 && status.Good[0].Digest == latest.Digest
}
