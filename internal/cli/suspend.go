package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func suspendCommand() *cobra.Command {
	return rolloutCommand(&cobra.Command{
		Use:     "suspend [ROLLOUT]",
		Short:   "Move no further node and undo no hand edit, until resumed",
		Example: "  perch suspend prod",
	}, func(command *cobra.Command, s *rolloutHandle) error {
		if err := s.setSuspend(command, true, "suspended"); err != nil {
			return err
		}
		if held := s.Status.Held; len(held) > 0 {
			fmt.Fprintf(command.ErrOrStderr(), "Still held: %s. `perch status` says how to release them by hand.\n", strings.Join(held, ", "))
		}
		return nil
	})
}

func resumeCommand() *cobra.Command {
	return rolloutCommand(&cobra.Command{
		Use:     "resume [ROLLOUT]",
		Short:   "Go on after a suspension, which also undoes hand edits",
		Example: "  perch resume prod",
	}, func(command *cobra.Command, s *rolloutHandle) error { return s.setSuspend(command, false, "resumed") })
}

func (s *rolloutHandle) setSuspend(command *cobra.Command, suspend bool, done string) error {
	before := s.DeepCopy()
	s.Spec.Suspend = suspend
	if err := s.client.Patch(command.Context(), s.Rollout, client.MergeFrom(before)); err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Rollout %s: %s\n", s.Name, done)
	return nil
}
