// Package cli is the perch command: one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit codes.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// Main runs the command line and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// Cobra reports wrong usage before it runs any hook. So an error is wrong usage if the hook has not run.
	started := false
	root := NewCommand()
	answerAsPlugin(root, os.Args)
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	fmt.Fprintln(os.Stderr, err)
	if _, misused := errors.AsType[usageError](err); misused || !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// usageError marks wrong usage that only a command itself can see.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// NewCommand returns the command tree.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "perch",
		Short: "Roll OpenShift node configuration out from Git: checked, tried on a canary, inside a window",
		Example: `  perch plan prod        # what the folder prod would do to the nodes
  perch status --watch   # follow a push to its outcome
  perch promote          # give the approval that it waits for`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		completionCommand(),
		controllerCommand(),
		checkCommand(),
		installCommand(),
		uninstallCommand(),
		statusCommand(),
		historyCommand(),
		promoteCommand(),
		abortCommand(),
		retryCommand(),
		rollbackCommand(),
		skipCommand(),
		suspendCommand(),
		resumeCommand(),
		reconcileCommand(),
		renderCommand(),
		planCommand(),
		importCommand(),
		adoptCommand(),
		versionCommand(),
		nodeCommand(),
	)
	return root
}
