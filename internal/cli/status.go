package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [ROLLOUT]",
		Short: "Show where a rollout stands",
		Long: `Show where a rollout stands. With --watch, follow it to its outcome. The exit code
is then 0 if that is Complete, and 1 if it is not, or if waiting will not help.
If there are several Rollouts and you name none, list them.

Right after a push, the status is still about the commit before. With --revision,
Perch fetches at once, and the outcome is that of the commit that you name.`,
		Example: `  perch status
  perch status prod --watch
  perch status --watch --revision "$(git rev-parse HEAD)" --timeout 8h   # in CI, after a push`,
	}
	watch := command.Flags().BoolP("watch", "w", false, "Follow the rollout to its outcome")
	revision := command.Flags().String("revision", "", "With --watch, wait for the outcome of the commit with this hash")
	timeout := command.Flags().Duration("timeout", 0, "With --watch, give up after this long")
	asJSON := jsonFlag(command)
	checkOutput := command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		given := command.Flags().Changed
		switch {
		case !*watch && (given("revision") || given("timeout")):
			return usageError{errors.New("--revision and --timeout go with --watch")}
		case *timeout < 0:
			return usageError{errors.New("--timeout cannot be negative")}
		case given("revision") && !regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`).MatchString(*revision):
			return usageError{fmt.Errorf("--revision takes a commit's hash, as `git rev-parse` prints it, and not %q", *revision)}
		}
		return checkOutput(command, args)
	}
	return withFleet(withListing(rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		if *revision == "" {
			defer s.warnOfSource(command) // Last, where a person looks.
		}
		out := command.OutOrStdout()
		switch {
		case *watch:
			return within(command.Context(), *timeout, "there is no outcome", func(ctx context.Context) error {
				return s.watch(ctx, newScreen(out, command.ErrOrStderr(), *asJSON, s.others), strings.ToLower(*revision))
			})
		case *asJSON:
			return printJSON(out, s.Status)
		}
		_, err := io.WriteString(out, view.Status(s.Rollout, time.Now(), styleOf(out), s.others...))
		return err
	}), asJSON), asJSON)
}

// withListing has the status command list the Rollouts, where other commands ask for the name of one.
func withListing(command *cobra.Command, asJSON *bool) *cobra.Command {
	type namedStatus struct {
		Name   string                 `json:"name"`
		Status v1alpha1.RolloutStatus `json:"status"`
	}
	ofOne := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		err := ofOne(command, args)
		rollouts, several := errors.AsType[severalRollouts](err)
		if !several || command.Flags().Changed("watch") {
			return err
		}
		out := command.OutOrStdout()
		if !*asJSON {
			_, err = io.WriteString(out, view.Rollouts(rollouts, styleOf(out)))
			return err
		}
		var statuses []namedStatus
		for _, rollout := range rollouts {
			statuses = append(statuses, namedStatus{rollout.Name, rollout.Status})
		}
		return printJSON(out, statuses)
	}
	return command
}

// warnOfSource warns when Git cannot be fetched. The Rollout's status does not show that, since it keeps the last revision.
func (s *rolloutHandle) warnOfSource(command *cobra.Command) {
	repo := s.source()
	if s.client.Get(command.Context(), client.ObjectKeyFromObject(repo), repo) != nil {
		return // The status says so if it is missing.
	}
	if err := unfetchable(repo); err != nil {
		printNotes(command, warnings([]string{err.Error()}))
	}
}

func historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "history [ROLLOUT]",
		Short: "List the latest outcomes, and who asked for what; the status branch has them all",
		Example: `  perch history
  perch history prod --all -o json`,
	}
	all := command.Flags().Bool("all", false, "Also list notices, and the steps since the last Complete")
	asJSON := jsonFlag(command)
	return rolloutCommand(command, func(command *cobra.Command, s *rolloutHandle) error {
		out := command.OutOrStdout()
		history := slices.DeleteFunc(append([]v1alpha1.Transition{}, s.Status.History...),
			func(transition v1alpha1.Transition) bool {
				return transition.Summary == nil && transition.Request == nil && !*all
			})
		if *asJSON {
			return printJSON(out, history)
		}
		_, err := io.WriteString(out, view.History(history, time.Local, styleOf(out)))
		return err
	})
}

// jsonFlag adds -o text|json.
func jsonFlag(command *cobra.Command) *bool {
	asJSON := new(bool)
	output := command.Flags().StringP("output", "o", "text", "Output format: text or json")
	completeFlag(command, "output", "text", "json")
	command.PreRunE = func(*cobra.Command, []string) error {
		if *asJSON = *output == "json"; !*asJSON && *output != "text" {
			return usageError{fmt.Errorf("there is no output format %q; use text or json", *output)}
		}
		return nil
	}
	return asJSON
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
