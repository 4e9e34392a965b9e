package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

// notUnderWay is the error of a command that needs a run, such as promote or abort, when there is none.
func (s *rolloutHandle) notUnderWay(verb string) error {
	for _, guard := range s.Status.Guarded {
		if other := s.others.TakingAlong(&guard); other != nil {
			return fmt.Errorf("there is nothing to %s here, because the change to pool %s goes with the commit of Rollout %s; "+
				"`perch promote %[3]s --now` lets both skip the windows, and `perch status %[3]s` shows that commit", verb, guard.Name, other.Name)
		}
	}
	return fmt.Errorf("there is nothing to %s, because the Rollout %s is not rolling out a commit; `perch status` shows why", verb, s.Name)
}

// mayOpenRun reports whether the status is about a commit that is yet to get its run, and whose digest a request can name already.
func (s *rolloutHandle) mayOpenRun() bool {
	return !s.Status.Phase.IsOutcome() && s.Status.Digest != "" && !s.Spec.OnlyGuards()
}

func (s *rolloutHandle) suspended() error {
	return fmt.Errorf("the Rollout %s is suspended; run `perch resume` first", s.Name)
}

func promoteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "promote [ROLLOUT]",
		Short: "Give the approval that a rollout waits for, or let it skip the windows or the other clusters",
		Example: `  perch promote
  git push && perch promote --now --revision "$(git rev-parse HEAD)"   # also outside a window
  perch promote --now --pool worker                                    # the other pools keep to their windows
  perch promote prod --now --force --reason CHG-1042                   # even in a freeze
  perch promote --skip-upstream                                        # without waiting for spec.after`,
	}
	o := &steering{purpose: approving}
	command.Flags().BoolVar(&o.skipUpstream, "skip-upstream", false, "Let the commit start without the clusters in spec.after, in place of approving it")
	return steeringCommand(command, o, func(s *rolloutHandle, target commit) (request, error) {
		status := &s.Status
		r := request{digest: target.digest}
		var granted []string
		switch {
		case status.Run.StandsInForLost():
			return r, errors.New("the status was lost, so there is nothing to approve; see `perch status`, and then run `perch retry`")
		case o.skipUpstream:
			r.annotation, granted = v1alpha1.SkipUpstreamAnnotation, []string{"does not wait for other clusters"}
		case awaitingUpstream(status) != nil && !o.now:
			return r, fmt.Errorf("the Rollout %s waits for other clusters, not for approval; --skip-upstream lets it start without them. Its status: %s",
				s.Name, view.Line(s.Rollout))
		case o.now && status.OnlyCatchesUp():
			r.what = "the nodes that have returned " + o.describe()
			return r, nil
		case status.Run == nil && (!o.now || !s.mayOpenRun()):
			return r, s.notUnderWay("promote")
		case awaitingApproval(status) != nil && target.digest == status.Digest:
			r.annotation, granted = v1alpha1.PromoteAnnotation, []string{"is approved"}
		case !o.now:
			return r, fmt.Errorf("the Rollout %s is not waiting for approval; add --now to let it skip the windows. Its status: %s", s.Name, view.Line(s.Rollout))
		}
		if o.now {
			granted = append(granted, o.describe())
		}
		r.what = fmt.Sprintf("%s %s", target, strings.Join(granted, ", and "))
		return r, nil
	})
}

func abortCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "abort [ROLLOUT]",
		Short: "End the rollout under way, and move its nodes back inside the windows",
		Example: `  perch abort
  perch abort prod --now`,
	}
	return steeringCommand(command, &steering{purpose: undoing}, func(s *rolloutHandle, _ commit) (request, error) {
		status := &s.Status
		r := request{annotation: v1alpha1.AbortAnnotation, digest: status.Digest, what: commit{revision: status.Revision}.String() + " is aborted"}
		switch {
		case status.PendingRollback() != "" && !status.Run.IsIrreversible():
			r.digest, r.what = status.PendingRollback(), "the rollback is given up"
		case status.Run == nil:
			return r, fmt.Errorf("%w, and `perch rollback` goes back to an earlier set", s.notUnderWay("abort"))
		case status.Run.Irreversible || status.Run.StandsInForLost():
			return r, errors.New(status.Run.WhyIrreversible() + ", so Perch reverts nothing; push a commit that fixes it")
		}
		return r, nil
	})
}

func retryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "retry [ROLLOUT]",
		Short:   "Go on with a halted rollout, or try one that was rolled back again",
		Example: "  perch retry prod",
	}
	return steeringCommand(command, &steering{purpose: retrying}, func(s *rolloutHandle, target commit) (request, error) {
		r := request{annotation: v1alpha1.RetryAnnotation, digest: target.digest, what: target.String() + " is tried again"}
		if target.digest == s.Status.Digest && s.Status.Phase != v1alpha1.PhaseHalted && s.Status.Phase != v1alpha1.PhaseRolledBack {
			return r, fmt.Errorf("there is nothing to retry, because the Rollout %s has neither halted nor rolled back. Its status: %s",
				s.Name, view.Line(s.Rollout))
		}
		return r, nil
	})
}
