package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/release"
)

const welcome = `The sandbox is up: %[1]d masters and %[2]d workers of OpenShift %[10]s, simulated at %[3]g times real speed.

In another terminal:
  export KUBECONFIG=%[4]s
  git clone %[5]s

Push node configuration to main, such as the files in examples/ntp, and watch:
  bin/perch status --watch
  kubectl get rollouts,machineconfigpools,nodes -n perch-system

To make nodes fail, push a MachineConfig with the kernel argument %[6]sNotReady, or:
  kubectl annotate node master-0 %[7]s=NotReady

Each node's files:     %[8]s
The controller's log:  %[9]s

Ctrl-C stops it all, and removes these files.

`

func upCommand() *cobra.Command {
	speed, topology := 30.0, simulator.Standard()
	plane := controlplane.Options{Release: release.Newest()}
	command := &cobra.Command{
		Use:     "up",
		Short:   "Keep a cluster and a Git repository up until Ctrl-C",
		Example: "  sandbox up --speed 10 --workers 20 --openshift 4.18",
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			if speed >= 1 && speed <= 1000 && topology.Masters >= 1 && topology.Masters <= 5 && topology.Workers >= 0 && topology.Workers <= 2000 {
				return nil
			}
			return errors.New("--speed takes 1 to 1000, --masters 1 to 5, and --workers 0 to 2000")
		}),
		RunE: func(command *cobra.Command, _ []string) error {
			fmt.Fprintln(command.ErrOrStderr(), "Starting etcd and kube-apiserver...")
			err := withStack(command.Context(), command.OutOrStdout(), sandbox.Options{Options: plane, Topology: topology}, speed, func(ctx context.Context, s *stack) error {
				// A push before this would be the Rollout's first plan, and wait for approval.
				if _, err := s.await(ctx, s.firstCommit, v1alpha1.PhaseComplete); err != nil {
					return err
				}
				fmt.Fprintf(s.out, welcome, topology.Masters, topology.Workers, speed, s.Kubeconfig, s.repo.URL,
					simulator.FailArgument, simulator.FailAnnotation, s.Root(""), s.controllerLog(), plane.Release)
				_, err := s.follow(ctx, func(v1alpha1.RolloutStatus) bool { return false })
				return err
			})
			// Ctrl-C is the usual way out.
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		},
	}
	command.Flags().Float64Var(&speed, "speed", speed, "how many times faster than real ones the simulated MCO and nodes are")
	command.Flags().IntVar(&topology.Masters, "masters", topology.Masters, "number of masters")
	command.Flags().IntVar(&topology.Workers, "workers", topology.Workers, "number of workers; with none, the masters also bear that role")
	command.Flags().Var(&plane.Release, "openshift", "the OpenShift release whose CRDs are installed and whose MCO is simulated")
	return command
}
