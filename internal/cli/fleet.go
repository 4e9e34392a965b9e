package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/internal/view"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/source/ledger"
)

// withFleet gives the status command --fleet, with which it reads a status branch in place of a cluster.
func withFleet(command *cobra.Command, asJSON *bool) *cobra.Command {
	flags, ofCluster := command.Flags(), command.RunE
	url := flags.String("fleet", "", "Show every cluster that reports to this Git repository, which git reads with your credentials")
	branch := flags.String("branch", "perch/status", "With --fleet, the status branch")
	command.Example += "\n  perch status --fleet git@git.example.com:ops/nodes.git"
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case !flags.Changed("fleet") && flags.Changed("branch"):
			return usageError{errors.New("--branch goes with --fleet")}
		case !flags.Changed("fleet"):
			return ofCluster(command, args)
		case flags.Changed("watch") || flags.Changed("revision"):
			return usageError{errors.New("--fleet goes with neither --watch nor --revision")}
		}
		records, err := readFleet(command.Context(), *url, *branch, strings.Join(args, ""))
		out := command.OutOrStdout()
		switch {
		case len(records) == 0:
			return err
		case *asJSON:
			return errors.Join(err, printJSON(out, records))
		}
		_, printErr := io.WriteString(out, view.Fleet(records, time.Local, styleOf(out)))
		return errors.Join(err, printErr)
	}
	return command
}

// readFleet returns the records of the Rollouts with a name, or of all. One that cannot be read hides no other.
func readFleet(ctx context.Context, url, branch, rollout string) (records []ledger.Record, problems error) {
	dir, err := os.MkdirTemp("", "perch-fleet-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := clone(ctx, url, branch, dir); err != nil {
		return nil, err
	}
	files := os.DirFS(dir)
	for _, name := range ledger.Names(files) {
		if rollout != "" && name.Rollout != rollout {
			continue
		}
		record, err := ledger.Read(files, name)
		if problems = errors.Join(problems, err); err == nil {
			records = append(records, record)
		}
	}
	if len(records) == 0 && problems == nil {
		return nil, fmt.Errorf("branch %s holds no status of %s; --branch names the one in the Rollouts' spec.report", branch, cmp.Or(rollout, "any Rollout"))
	}
	return records, problems
}

// clone runs the user's own git, which knows their credential helpers, SSH settings, proxy and authorities.
func clone(ctx context.Context, url, branch, dir string) error {
	git := exec.CommandContext(ctx, "git", "-c", "core.symlinks=false", "clone", "--quiet", "--depth=1", "--no-local", "--branch="+branch, "--", url, dir)
	said, err := git.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("--fleet needs git; install it")
	}
	if err != nil {
		redacted := regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(strings.TrimSpace(string(said)), "://")
		return fmt.Errorf("cannot read branch %s: %s", branch, cmp.Or(printable.StrictLine(redacted), err.Error()))
	}
	return nil
}
