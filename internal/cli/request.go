package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// direction says which way a command sends nodes.
type direction int

const (
	// forward rolls out a commit, so the command must be sure that it acts on the commit that the person means.
	forward direction = iota
	// back undoes a change, so the command must work while Git or the controller is unreachable.
	back
)

// steering holds the flags that all steering commands have.
type steering struct {
	*windowOverride
	direction        direction
	revision, digest string
	timeout          time.Duration
}

// steeringCommand completes a command that fetches, makes a request about the status as it then is, and says what follows from it.
func steeringCommand(command *cobra.Command, direction direction, prepare func(s *rolloutHandle, skipsWindows bool) (request, error)) *cobra.Command {
	o := &steering{windowOverride: windowOverrideFlags(command), direction: direction}
	command.Flags().StringVar(&o.revision, "revision", "", "Refuse unless the rollout is of this commit, or the start of one")
	command.Flags().StringVar(&o.digest, "digest", "", "Refuse unless the rollout has this digest")
	command.Flags().DurationVar(&o.timeout, "timeout", time.Minute, "How long to wait for Git and for the controller")
	return rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		annotations, err := o.annotations(s.Rollout)
		if err != nil {
			return err
		}
		if err := o.refresh(command, s); err != nil {
			return err
		}
		if err := o.checkIdentity(s); err != nil {
			return err
		}
		r, err := prepare(s, len(annotations) > 0)
		if err != nil {
			return err
		}
		if r.annotation != "" {
			annotations = append(annotations, r.annotation)
		}
		return o.send(command, s, r, annotations)
	})
}

const noAnswer = "the controller has not answered (see `oc get pods -n " + v1alpha1.Namespace + "`)"

func (o *steering) named() bool { return o.revision != "" || o.digest != "" }

// refresh has the controller fetch and plan, since right after a push the status is still about the commit before.
func (o *steering) refresh(command *cobra.Command, s *rolloutHandle) error {
	switch {
	case s.Spec.Suspend && o.direction == forward:
		return s.suspended()
	case s.Spec.Suspend:
		return nil
	}
	timeout := o.timeout
	if o.direction == back {
		timeout = min(timeout, 10*time.Second)
	}
	err := within(command.Context(), timeout, noAnswer, s.reconcile)
	if err != nil && o.direction == forward && !o.named() {
		return fmt.Errorf("%w; to act on commit %.7[2]s all the same, pass --revision %.7[2]s", err, s.Status.Revision)
	}
	if err != nil {
		printNotes(command, warnings([]string{err.Error()}))
	}
	return command.Context().Err()
}

func (o *steering) checkIdentity(s *rolloutHandle) error {
	status, latest := &s.Status, s.Status.Latest
	switch {
	case o.digest != "" && o.digest != status.Digest:
		return fmt.Errorf("the Rollout %s is at digest %s, not %s; see `perch status`", s.Name, status.Digest, o.digest)
	case o.revision != "" && !carries(status, o.revision):
		return fmt.Errorf("the Rollout %s is at commit %.7s, not %.7s; see `perch status`", s.Name, status.Revision, o.revision)
	case o.named() || o.direction == back || status.Pin != nil || latest.Revision == status.Revision:
		return nil
	}
	why := "has not started"
	if problem, _, _ := strings.Cut(latest.Problem, "\n"); problem != "" {
		why = "is rejected (" + problem + ")"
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

// send sets the annotations, and then tells what the controller has made of them.
func (o *steering) send(command *cobra.Command, s *rolloutHandle, r request, annotations []string) error {
	before := s.DeepCopy()
	for _, annotation := range annotations {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, annotation, r.digest)
	}
	if err := s.client.Patch(command.Context(), s.Rollout, client.MergeFrom(before)); err != nil {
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
		for _, line := range view.Released(s.Rollout) {
			fmt.Fprintln(out, printable.Escape(line))
		}
	}
	return nil
}

func goesTo(status *v1alpha1.RolloutStatus, digest string) bool {
	return status.Latest.Digest == digest || status.Pin != nil && status.Pin.Set.Digest == digest
}
