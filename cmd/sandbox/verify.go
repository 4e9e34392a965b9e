package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// The demo claims only what these checks find on the nodes' disks, in the cluster and in Git.

func (s *stack) checkGood(ctx context.Context, status v1alpha1.RolloutStatus) error {
	canary, err := canaryOf(status)
	if err == nil {
		err = s.checkCluster(ctx, "")
	}
	if err == nil {
		fmt.Fprintf(s.out, "Checked: %s went first. Each worker has both files, and rebooted once.\n", canary)
	}
	return err
}

func (s *stack) checkBad(ctx context.Context, status v1alpha1.RolloutStatus) error {
	canary, err := canaryOf(status)
	if err == nil {
		err = s.checkCluster(ctx, canary)
	}
	if err == nil {
		fmt.Fprintf(s.out, "Checked: only %s took it, and is Ready again on the good commit. No playground is left.\n", canary)
	}
	return err
}

func canaryOf(status v1alpha1.RolloutStatus) (string, error) {
	if len(status.Stages) != 1 || len(status.Stages[0].Canaries) != 1 {
		return "", fmt.Errorf("commit %.7s should have had one stage with one canary, and had %v", status.Revision, status.Stages)
	}
	return status.Stages[0].Canaries[0], nil
}

// checkCluster expects the workers to run the good commit, and one of them to have been rescued from the bad one.
func (s *stack) checkCluster(ctx context.Context, rescued string) error {
	var nodes corev1.NodeList
	var pools mcfgv1.MachineConfigPoolList
	errs := []error{s.Client.List(ctx, &nodes), s.Client.List(ctx, &pools)}
	for _, pool := range pools.Items {
		if !machineconfig.IsBuiltIn(pool.Name) || pool.Spec.Paused {
			errs = append(errs, fmt.Errorf("pool %s is left over, or still paused", pool.Name))
		}
	}
	reboots := s.Reboots()
	for _, node := range nodes.Items {
		want := 0
		if strings.HasPrefix(node.Name, machineconfig.Worker) {
			want = 1
			errs = append(errs, s.checkDisk(node.Name))
		}
		if node.Name == rescued {
			want += 2 // One reboot applies the bad commit, and one undoes it.
		}
		if reboots[node.Name] != want {
			errs = append(errs, fmt.Errorf("%s rebooted %d times, not %d", node.Name, reboots[node.Name], want))
		}
		if !isInService(node) {
			errs = append(errs, fmt.Errorf("%s is not Ready, or is cordoned", node.Name))
		}
	}
	return errors.Join(errs...)
}

func isInService(node corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func (s *stack) checkDisk(node string) error {
	expect := func(path, text string, want bool) error {
		contents, err := os.ReadFile(filepath.Join(s.Root(node), path))
		if err == nil && strings.Contains(string(contents), text) != want {
			return fmt.Errorf("%s has the wrong %s: %q", node, path, contents)
		}
		return err
	}
	return errors.Join(
		expect("/etc/chrony.conf", "server 169.254.169.123", true),
		expect("/etc/crio/crio.conf.d/50-ulimits", "nofile=", true),
		expect("/proc/cmdline", simulator.FailArgument, false))
}

// awaitReports returns the status branch's log once that tells of each outcome.
func (s *stack) awaitReports(ctx context.Context, outcomes []v1alpha1.RolloutStatus) (log []string, err error) {
	for _, outcome := range outcomes {
		err := poll(ctx, func(ctx context.Context) (bool, error) {
			log, err = s.repo.Log(ctx, statusBranch)
			return slices.ContainsFunc(log, func(subject string) bool {
				return strings.Contains(subject, outcome.Revision[:7]) && strings.Contains(subject, string(outcome.Phase))
			}), err
		})
		if err != nil {
			return nil, fmt.Errorf("waiting for branch %s to say that %.7s is %s: %w", statusBranch, outcome.Revision, outcome.Phase, err)
		}
	}
	return log, nil
}
