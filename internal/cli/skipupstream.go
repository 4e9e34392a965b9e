package cli

import (
	"fmt"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

// awaitingUpstream returns the commit that waits for other clusters, or nil.
func awaitingUpstream(status *v1alpha1.RolloutStatus) *commit {
	return waitingFor(status, v1alpha1.ReasonAwaitingUpstream, v1alpha1.ReasonUpstreamFailed)
}

// upstreamTarget is target for --skip-upstream. The commit may be a fix that waits behind a halted run. The status is then
// about that run, and does not say that the fix waits for other clusters, so the person must name the fix.
func (o *steering) upstreamTarget(s *rolloutHandle, awaited *commit) (commit, error) {
	status, latest := &s.Status, s.Status.Latest
	queued := status.Pin == nil && latest.Problem == "" && latest.Digest != status.Digest
	switch {
	case len(s.Spec.After) == 0:
		return commit{}, fmt.Errorf("the Rollout %s has no spec.after, so it waits for no other cluster; leave --skip-upstream out", s.Name)
	case queued && o.named() && o.allowsLatest(latest):
		return commit{latest.Revision, latest.Digest}, nil
	case queued && !o.named():
		return commit{}, fmt.Errorf("the Rollout %s is at commit %.7s, and the newest commit, %.7s, has not started; name the one that you mean with --revision",
			s.Name, status.Revision, latest.Revision)
	case !o.named() && awaited != nil && awaited.digest != status.Digest:
		return commit{}, replaced(awaited, "other clusters", status)
	case awaitingUpstream(status) == nil:
		return commit{}, fmt.Errorf("the Rollout %s is not waiting for another cluster. Its status: %s", s.Name, view.Line(s.Rollout))
	}
	return commit{status.Revision, status.Digest}, o.checkIdentity(s)
}
