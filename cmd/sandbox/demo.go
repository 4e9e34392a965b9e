package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

const badConfig = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-worker-kernel
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  kernelArguments: [` + simulator.FailArgument + string(simulator.NotReady) + `]
`

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Roll a good commit out, see a bad one rolled back, and check both",
		Example: "  sandbox demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			const speed = 240
			fmt.Fprintln(command.OutOrStdout(), "Starting a real API server and Git server, with a simulated MCO, 3 masters and 6 workers.")
			return withStack(command.Context(), command.OutOrStdout(), sandbox.Options{Topology: simulator.Standard()}, speed, demo)
		},
	}
}

func demo(ctx context.Context, s *stack) error {
	// Only a demo that is stuck gets this far.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	checkout, err := controlplane.ModuleDir(ctx, "nodeperch.dev/perch")
	if err != nil {
		return err
	}
	ntp, err := gitserver.ReadFiles(os.DirFS(filepath.Join(checkout, "examples", "ntp")))
	if err != nil {
		return err
	}
	if _, err := s.await(ctx, s.firstCommit, v1alpha1.PhaseComplete); err != nil {
		return err
	}

	fmt.Fprintln(s.out, "\nA good commit: examples/ntp points chrony at 169.254.169.123, and adds a CRI-O drop-in.")
	good, err := s.rollOut(ctx, "Use the cloud's time service", ntp, v1alpha1.PhaseComplete)
	if err != nil {
		return err
	}
	if err := s.checkGood(ctx, good); err != nil {
		return err
	}

	fmt.Fprintln(s.out, "\nA bad commit: a kernel argument that leaves a node NotReady.")
	bad, err := s.rollOut(ctx, "Tune the kernel", gitserver.Files{
		"kernel.yaml": badConfig, "kustomization.yaml": ntp["kustomization.yaml"] + "  - kernel.yaml\n",
	}, v1alpha1.PhaseRolledBack)
	if err != nil {
		return err
	}
	if err := s.checkBad(ctx, bad); err != nil {
		return err
	}
	return s.printSummary(ctx, good, bad)
}

func (s *stack) rollOut(ctx context.Context, message string, files gitserver.Files, want v1alpha1.Phase) (v1alpha1.RolloutStatus, error) {
	commit, err := s.repo.Push(ctx, message, files)
	if err != nil {
		return v1alpha1.RolloutStatus{}, err
	}
	return s.await(ctx, commit, want)
}

// await follows a commit to its outcome.
func (s *stack) await(ctx context.Context, commit string, want v1alpha1.Phase) (v1alpha1.RolloutStatus, error) {
	status, err := s.follow(ctx, func(status v1alpha1.RolloutStatus) bool {
		return strings.Contains(status.Revision, commit) && status.Phase.IsOutcome()
	})
	if err != nil {
		return status, fmt.Errorf("waiting for commit %.7s to be %s: %w", commit, want, err)
	}
	if status.Phase != want {
		return status, fmt.Errorf("commit %.7s ended %s, not %s", commit, status.Phase, want)
	}
	return status, nil
}

func (s *stack) printSummary(ctx context.Context, outcomes ...v1alpha1.RolloutStatus) error {
	log, err := s.awaitReports(ctx, outcomes)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\nThe log of branch %s:\n", statusBranch)
	for _, subject := range log {
		fmt.Fprintln(s.out, " ", subject)
	}
	fmt.Fprintln(s.out, "\nReboots:")
	reboots := s.Reboots()
	for _, node := range slices.Sorted(maps.Keys(reboots)) {
		fmt.Fprintf(s.out, "  %s  %d\n", node, reboots[node])
	}
	return nil
}
