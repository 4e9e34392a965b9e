package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
	"nodeperch.dev/perch/printable"
)

// request is what a steering command asks of the controller.
type request struct {
	// annotation is empty for a request that only skips the windows.
	annotation, digest string
	// what tells the person what was asked for.
	what string
}

// purpose says what a steering command is for, which decides how sure it must be of the commit that it acts on.
type purpose int

const (
	// approving lets a commit go on, so the command must act on the commit that the person has reviewed.
	approving purpose = iota
	// retrying rolls a stopped change out again, so the command must act on the commit that the person means.
	retrying
	// undoing takes a change back, so the command must work while Git or the controller is unreachable.
	undoing
)

// prepareFunc makes a command's request about a commit, or says why the Rollout's status allows none.
type prepareFunc func(s *rolloutHandle, target commit) (request, error)

// steering holds the flags that all steering commands have.
type steering struct {
	*windowOverride
	*attribution
	purpose          purpose
	revision, digest string
	timeout          time.Duration
	// skipUpstream is a flag of promote alone.
	skipUpstream bool
}

// steeringCommand completes a command that fetches, makes a request about the status as it then is, and says what follows from it.
func steeringCommand(command *cobra.Command, o *steering, prepare prepareFunc) *cobra.Command {
	o.windowOverride, o.attribution = windowOverrideFlags(command), attributionFlags(command)
	command.Flags().StringVar(&o.revision, "revision", "", "Refuse unless the rollout is of this commit, or the start of one")
	command.Flags().StringVar(&o.digest, "digest", "", "Refuse unless the rollout has this digest")
	command.Flags().DurationVar(&o.timeout, "timeout", time.Minute, "How long to wait for Git and for the controller")
	return rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		override, err := o.annotation(s.Rollout)
		if err != nil {
			return err
		}
		awaited, choose := awaitingApproval(&s.Status), o.target
		if o.skipUpstream {
			awaited, choose = awaitingUpstream(&s.Status), o.upstreamTarget
		}
		if err := o.refresh(command, s); err != nil {
			return err
		}
		target, err := choose(s, awaited)
		if err != nil {
			return err
		}
		r, err := prepare(s, target)
		if err != nil {
			return err
		}
		if err := cmp.Or(o.checkReason(s.Rollout, r), o.checkPools(command.Context(), s, r.digest)); err != nil {
			return err
		}
		return o.send(command, s, r, override)
	})
}

const noAnswer = "the controller has not answered (see `oc get pods -n " + v1alpha1.Namespace + "`)"

func (o *steering) named() bool { return o.revision != "" || o.digest != "" }

// refresh has the controller fetch and plan, since right after a push the status is still about the commit before.
func (o *steering) refresh(command *cobra.Command, s *rolloutHandle) error {
	switch {
	case s.Spec.Suspend && o.purpose != undoing:
		return s.suspended()
	case s.Spec.Suspend:
		return nil
	}
	timeout := o.timeout
	if o.purpose == undoing {
		timeout = min(timeout, 10*time.Second)
	}
	err := within(command.Context(), timeout, noAnswer, s.reconcile)
	if err != nil && o.purpose != undoing && !o.named() {
		return fmt.Errorf("%w; to act on commit %.7[2]s all the same, pass --revision %.7[2]s", err, s.Status.Revision)
	}
	if err != nil {
		printNotes(command, warnings([]string{err.Error()}))
	}
	return command.Context().Err()
}

// checkReason refuses the whole of a command whose override the controller would ignore for want of a reason.
func (o *steering) checkReason(rollout *v1alpha1.Rollout, r request) error {
	needed := o.now && rollout.NeedsReason(v1alpha1.RequestNow, r.digest) || o.skipUpstream && rollout.NeedsReason(v1alpha1.RequestSkipUpstream, r.digest)
	// The controller takes an abort before its override, and by then the run is rolling back.
	if needed && o.reason == "" && r.annotation != v1alpha1.AbortAnnotation {
		return fmt.Errorf("the Rollout %s has spec.requireReason, so say why with --reason, such as the number of a ticket", rollout.Name)
	}
	return nil
}

// send sets the annotations of the request and of the override of the windows, and then tells what the controller has made of them.
func (o *steering) send(command *cobra.Command, s *rolloutHandle, r request, override string) error {
	o.identify(command, s.client)
	patch := &requestPatch{}
	for annotation, value := range map[string]string{r.annotation: r.digest, override: o.value(r.digest)} {
		if annotation != "" {
			patch.annotate(annotation, value)
			o.attribute(patch, annotation, value)
		}
	}
	if err := s.client.Patch(command.Context(), s.Rollout, patch); err != nil {
		return err
	}
	err := within(command.Context(), o.timeout, noAnswer, func(ctx context.Context) error {
		if err := s.await(ctx, func() bool { return len(v1alpha1.Requests(s.Rollout)) == 0 }); err != nil {
			return err
		}
		return s.awaitAnswer(ctx)
	})
	if err == nil && r.annotation == v1alpha1.RollbackAnnotation && !goesTo(&s.Status, r.digest) {
		return errors.New("the Secrets of that set are gone, so Perch cannot go back to it; restore them, or revert the commit in Git")
	}
	out := command.OutOrStdout()
	fmt.Fprintf(out, "Rollout %s: %s (digest %s)\n", s.Name, r.what, r.digest)
	switch {
	case err != nil:
		printNotes(command, warnings([]string{err.Error() + "; the request stands"}))
	case s.Spec.Suspend:
		command.PrintErrln("It is suspended, so nothing moves until `perch resume`.")
	default:
		for _, line := range view.Released(s.Rollout, o.pools) {
			fmt.Fprintln(out, printable.Escape(line))
		}
		return o.checkGranted(command.Context(), s, r.digest)
	}
	return nil
}

func goesTo(status *v1alpha1.RolloutStatus, digest string) bool {
	return status.Latest.Digest == digest || status.Pin != nil && status.Pin.Set.Digest == digest
}
