package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

// rolloutHandle is the Rollout that a command acts on, with a client to reach it.
type rolloutHandle struct {
	*v1alpha1.Rollout
	client client.WithWatch
	// others are as they were when the command began.
	others view.Others
}

// rolloutCommand completes a command that takes the name of a Rollout, which may be left out if there is only one.
func rolloutCommand(command *cobra.Command, run func(*cobra.Command, *rolloutHandle) error) *cobra.Command {
	connection := connectionFlags(command)
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		c, err := connection.client()
		if err != nil {
			return err
		}
		rollouts, err := listRollouts(command.Context(), c)
		if err != nil {
			return err
		}
		rollout, err := pickRollout(rollouts, strings.Join(args, ""))
		if err != nil {
			return err
		}
		return run(command, &rolloutHandle{Rollout: rollout, client: c, others: view.Besides(rollouts, rollout.Name)})
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		var names []string
		if c, err := connection.client(); err == nil && len(args) == 0 {
			rollouts, _ := listRollouts(command.Context(), c) // A shell has no place for the error.
			names = namesOf(rollouts)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

func listRollouts(ctx context.Context, c client.Reader) ([]v1alpha1.Rollout, error) {
	var list v1alpha1.RolloutList
	err := c.List(ctx, &list, client.InNamespace(v1alpha1.Namespace))
	if apimeta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil, errors.New("this cluster does not know Perch's kinds; run `perch install`")
	}
	return list.Items, err
}

func namesOf(rollouts []v1alpha1.Rollout) []string {
	names := make([]string, len(rollouts))
	for i := range rollouts {
		names[i] = rollouts[i].Name
	}
	return names
}

// severalRollouts is the error for a name that was left out although there is more than one Rollout.
type severalRollouts []v1alpha1.Rollout

func (r severalRollouts) Error() string {
	return "name one of the Rollouts: " + strings.Join(namesOf(r), ", ")
}

func pickRollout(rollouts []v1alpha1.Rollout, name string) (*v1alpha1.Rollout, error) {
	for i := range rollouts {
		if rollouts[i].Name == name || (name == "" && len(rollouts) == 1) {
			return &rollouts[i], nil
		}
	}
	switch {
	case len(rollouts) == 0:
		return nil, errors.New("there is no Rollout in namespace " + v1alpha1.Namespace + "; `perch install --url` creates one")
	case name == "":
		return nil, usageError{severalRollouts(rollouts)}
	}
	return nil, fmt.Errorf("there is no Rollout %s, only %s", name, strings.Join(namesOf(rollouts), ", "))
}

// within runs a wait, and words the error for a timeout or an interrupt plainly. A zero timeout means no limit.
func within(ctx context.Context, timeout time.Duration, otherwise string, wait func(context.Context) error) error {
	waiting := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	switch err := wait(waiting); {
	case err == nil || waiting.Err() == nil:
		return err
	case ctx.Err() != nil:
		return errors.New("interrupted; the Rollout goes on")
	}
	return fmt.Errorf("after %s, %s", timeout, otherwise)
}

// follow calls seen with each version of an object, from the one given or a later one, until it returns true.
func follow[T client.Object](ctx context.Context, c client.WithWatch, object T, empty client.ObjectList, seen func(T) bool) error {
	scope := func(options metav1.ListOptions) *client.ListOptions {
		if options.ResourceVersion == "0" {
			options.ResourceVersion = "" // The reflector would accept any resource version, but the caller must not see an older one than it has.
		}
		return &client.ListOptions{Namespace: object.GetNamespace(), FieldSelector: fields.OneTermEqualSelector("metadata.name", object.GetName()), Raw: &options}
	}
	if seen(object) {
		return nil
	}
	// The informer would log the end of its own watch as a failure.
	_, err := watchtools.UntilWithSync(logr.NewContext(ctx, logr.Discard()), &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := empty.DeepCopyObject().(client.ObjectList)
			return list, c.List(ctx, list, scope(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, empty, scope(options))
		},
	}, object, nil, func(event watch.Event) (bool, error) {
		if event.Type == watch.Deleted {
			return false, fmt.Errorf("%s was deleted", object.GetName())
		}
		return seen(event.Object.(T)), nil
	})
	return err
}
