package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
)

func suspendCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "suspend [ROLLOUT]",
		Short:   "Move no further node and undo no hand edit, until resumed",
		Example: "  perch suspend prod --reason INC-311",
	}
	by := attributionFlags(command)
	return rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		if err := s.setSuspend(command, by, true, "suspended"); err != nil {
			return err
		}
		if held := s.Status.Held; len(held) > 0 {
			fmt.Fprintf(command.ErrOrStderr(), "Still held: %s. `perch status` says how to release them by hand.\n", strings.Join(held, ", "))
		}
		return nil
	})
}

func resumeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "resume [ROLLOUT]",
		Short:   "Go on after a suspension, which also undoes hand edits",
		Example: "  perch resume prod",
	}
	by := attributionFlags(command)
	return rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		return s.setSuspend(command, by, false, "resumed")
	})
}

func (s *rolloutHandle) setSuspend(command *cobra.Command, by *attribution, suspend bool, done string) error {
	patch := &requestPatch{Spec: map[string]*bool{"suspend": nilIfZero(suspend)}}
	if s.Spec.Suspend != suspend {
		by.identify(command, s.client)
		by.attribute(patch, v1alpha1.SuspendRequest, fmt.Sprint(s.Generation+1))
	}
	if err := s.client.Patch(command.Context(), s.Rollout, patch); err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Rollout %s: %s\n", s.Name, done)
	return nil
}
