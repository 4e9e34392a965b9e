package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/controller"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

const statusBranch = "perch/status"

// stack is a cluster, a Git server, and a controller that rolls out the repository to the cluster.
type stack struct {
	*sandbox.Sandbox
	repo *gitserver.Repo
	// firstCommit holds no config, so its plan is empty and needs no approval.
	firstCommit string
	// lastPrinted is the sequence number of the last transition that was printed.
	lastPrinted int64
	out         io.Writer
}

// withStack starts a stack, uses it, and leaves nothing behind. Its simulated time runs speed times as fast as real time.
func withStack(ctx context.Context, out io.Writer, options sandbox.Options, speed float64, use func(context.Context, *stack) error) (err error) {
	options.Delays = simulator.RealDelays().Faster(speed)
	cluster, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	repo, err := gitserver.Start(ctx, filepath.Join(cluster.Dir, "git"))
	if err != nil {
		return err
	}
	defer repo.Stop()

	s := &stack{Sandbox: cluster, repo: repo, out: out}
	if err := s.createRollout(ctx, speed); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	running, stopController := context.WithCancel(ctx)
	group.Go(func() error { return s.runController(running) })
	group.Go(func() error {
		defer stopController()
		return use(ctx, s)
	})
	return group.Wait()
}

func (s *stack) controllerLog() string { return filepath.Join(s.Dir, "controller.log") }

// runController runs the controller that ships, with its ServiceAccount's rights.
func (s *stack) runController(ctx context.Context) error {
	log, err := os.Create(s.controllerLog())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	// The sandbox's nodes run the probe's code, and pull no image.
	return controller.Run(ctx, s.Controller, controller.Options{
		Logger: logr.FromSlogHandler(slog.NewTextHandler(log, nil)), ProbeImage: "registry.example.com/perch",
	})
}

func objectMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: "nodes"}
}

func (s *stack) createRollout(ctx context.Context, speed float64) (err error) {
	if s.firstCommit, err = s.repo.Push(ctx, "Start with no node configuration", gitserver.Files{"kustomization.yaml": "resources: []\n"}); err != nil {
		return err
	}
	// Perch runs on real time, so its waits are shortened to match. A busy machine must not time a node out.
	soak := time.Duration(float64(10*time.Minute) / speed).Round(time.Millisecond)
	canary := v1alpha1.Canary{Soak: v1alpha1.Duration(soak.String())}
	return errors.Join(
		s.Client.Create(ctx, &v1alpha1.GitRepository{ObjectMeta: objectMeta(), Spec: v1alpha1.GitRepositorySpec{
			URL: v1alpha1.GitURL(s.repo.URL), Ref: v1alpha1.GitRef{Branch: gitserver.Branch}, Interval: "1s",
		}}),
		s.Client.Create(ctx, &v1alpha1.Rollout{ObjectMeta: objectMeta(), Spec: v1alpha1.RolloutSpec{
			SourceRef:   meta.LocalObjectReference{Name: objectMeta().Name},
			Stages:      []v1alpha1.Stage{{Pool: machineconfig.Worker, Canary: canary}, {Pool: machineconfig.Master, Canary: canary}},
			NodeTimeout: v1alpha1.Duration(max(soak, 10*time.Second).String()),
			Report:      &v1alpha1.Report{Branch: statusBranch, ClusterName: "sandbox"},
		}}))
}

// follow prints the Rollout's transitions as they come, until done says so.
func (s *stack) follow(ctx context.Context, done func(v1alpha1.RolloutStatus) bool) (v1alpha1.RolloutStatus, error) {
	var status v1alpha1.RolloutStatus
	err := poll(ctx, func(ctx context.Context) (bool, error) {
		rollout := &v1alpha1.Rollout{ObjectMeta: objectMeta()}
		err := s.Client.Get(ctx, client.ObjectKeyFromObject(rollout), rollout)
		status = rollout.Status
		for _, transition := range status.History {
			if transition.Sequence > s.lastPrinted {
				fmt.Fprintf(s.out, "  %.7s  %-11s  %s\n", transition.Revision, transition.Phase, transition.Message)
				s.lastPrinted = transition.Sequence
			}
		}
		return done(status), client.IgnoreNotFound(err)
	})
	return status, err
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, done)
}
