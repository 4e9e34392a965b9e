package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
	"nodeperch.dev/perch/policy"
)

// windowOverride holds the flags with which a person skips the windows.
type windowOverride struct{ now, force bool }

func windowOverrideFlags(command *cobra.Command) *windowOverride {
	o := &windowOverride{}
	command.Flags().BoolVar(&o.now, "now", false, "Skip the windows, but not verification")
	command.Flags().BoolVar(&o.force, "force", false, "With --now, cross a freeze too")
	command.PreRunE = func(*cobra.Command, []string) error {
		if o.force && !o.now {
			return usageError{errors.New("--force goes with --now")}
		}
		return nil
	}
	return o
}

// annotations refuses --now in a freeze, where it would do nothing but leave a person waiting.
func (o *windowOverride) annotations(rollout *v1alpha1.Rollout) ([]string, error) {
	switch {
	case o.force:
		return []string{v1alpha1.ForceAnnotation}, nil
	case !o.now:
		return nil, nil
	}
	if calendar, err := policy.NewCalendar(nil, rollout.Spec.Freezes); err == nil {
		if permit := calendar.Permit(time.Now(), 0); !permit.Open {
			return nil, fmt.Errorf("%s; add --force to cross it", permit.Why)
		}
	}
	return []string{v1alpha1.NowAnnotation}, nil
}

// notUnderWay is the error of a command that needs a run, such as promote or abort, when there is none.
func (s *rolloutHandle) notUnderWay(verb string) error {
	return fmt.Errorf("there is nothing to %s, because the Rollout %s is not rolling out a commit; `perch status` shows why", verb, s.Name)
}

func (s *rolloutHandle) suspended() error {
	return fmt.Errorf("the Rollout %s is suspended; run `perch resume` first", s.Name)
}

func promoteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "promote [ROLLOUT]",
		Short: "Give the approval that a rollout waits for, or let it skip the windows",
		Example: `  perch promote
  git push && perch promote --now --revision "$(git rev-parse HEAD)"   # also outside a window
  perch promote prod --now --force                                     # even in a freeze`,
	}
	return steeringCommand(command, approving, func(s *rolloutHandle, _ commit, skipsWindows bool) (request, error) {
		status := &s.Status
		r := request{digest: status.Digest, what: fmt.Sprintf("commit %.7s may skip the windows", status.Revision)}
		switch {
		case status.Run.StandsInForLost():
			return r, errors.New("the status was lost, so there is nothing to approve; see `perch status`, and then run `perch retry`")
		case status.Run == nil && (!skipsWindows || status.Phase.IsOutcome()):
			return r, s.notUnderWay("promote")
		case awaitingApproval(status) != nil:
			r.annotation, r.what = v1alpha1.PromoteAnnotation, fmt.Sprintf("commit %.7s is approved", status.Revision)
			if skipsWindows {
				r.what += ", and may skip the windows"
			}
		case !skipsWindows:
			return r, fmt.Errorf("the Rollout %s is not waiting for approval; add --now to let it skip the windows. Its status: %s", s.Name, view.Line(s.Rollout))
		}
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
	return steeringCommand(command, undoing, func(s *rolloutHandle, _ commit, _ bool) (request, error) {
		status := &s.Status
		r := request{annotation: v1alpha1.AbortAnnotation, digest: status.Digest, what: fmt.Sprintf("commit %.7s is aborted", status.Revision)}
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
	return steeringCommand(command, retrying, func(s *rolloutHandle, target commit, _ bool) (request, error) {
		r := request{annotation: v1alpha1.RetryAnnotation, digest: target.digest, what: fmt.Sprintf("commit %.7s is tried again", target.revision)}
		if s.Status.Phase != v1alpha1.PhaseHalted && s.Status.Phase != v1alpha1.PhaseRolledBack {
			return r, fmt.Errorf("there is nothing to retry, because the Rollout %s has neither halted nor rolled back. Its status: %s",
				s.Name, view.Line(s.Rollout))
		}
		return r, nil
	})
}
