package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// waitTimeout only keeps a broken run from lasting forever.
const waitTimeout = 3 * time.Minute

// testbed is a sandbox and a Git server, with the shipped controller rolling out the repository to the sandbox.
type testbed struct {
	*bench
	*sandbox.Sandbox
	git        *gitserver.Repo
	controller *process
	// editions counts the changes that were pushed.
	editions int
	noLease  bool
}

// setup describes a testbed.
type setup struct {
	repo     repo
	cluster  sandbox.Options
	canary   v1alpha1.Canary
	interval v1alpha1.Duration
	noProbe  bool
	// noLease turns leader election off, which ends a controller whose API server is slow to answer.
	noLease bool
}

func noCanary() v1alpha1.Canary { return v1alpha1.Canary{Strategy: v1alpha1.NoCanary} }

// withTestbed calls a function with a testbed whose nodes run the repository, and then cleans up.
func (b *bench) withTestbed(ctx context.Context, s setup, use func(*testbed) error) (err error) {
	r := &testbed{bench: b, noLease: s.noLease}
	if r.Sandbox, err = sandbox.Start(ctx, s.cluster); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Stop()) }()
	if r.git, err = gitserver.Start(ctx, filepath.Join(r.Dir, "git")); err != nil {
		return err
	}
	defer r.git.Stop()
	if err := r.startController(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.controller.stop(err != nil)) }()

	// A first commit with no config has an empty plan, which needs no approval.
	first, err := r.git.Push(ctx, "Start", gitserver.Files{overlay + "/kustomization.yaml": "resources: []\n"})
	if err != nil {
		return err
	}
	if err := errors.Join(r.create(ctx, s), r.await(ctx, first, v1alpha1.PhaseComplete)); err != nil {
		return err
	}
	if _, err := r.rollOut(ctx, s.repo.files()); err != nil {
		return err
	}
	return use(r)
}

func own() metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: "nodes"} }

func (r *testbed) create(ctx context.Context, s setup) error {
	return errors.Join(
		r.Client.Create(ctx, &v1alpha1.GitRepository{ObjectMeta: own(), Spec: v1alpha1.GitRepositorySpec{
			URL: v1alpha1.GitURL(r.git.URL), Ref: v1alpha1.GitRef{Branch: gitserver.Branch}, Interval: s.interval,
		}}),
		r.Client.Create(ctx, &v1alpha1.Rollout{ObjectMeta: own(), Spec: v1alpha1.RolloutSpec{
			SourceRef: meta.LocalObjectReference{Name: own().Name}, Path: overlay, Probe: new(!s.noProbe && !s.cluster.NoDisks),
			Stages: []v1alpha1.Stage{{Pool: machineconfig.Worker, Canary: s.canary}},
		}}))
}

// change returns a new edition of one config.
func (r *testbed) change(of repo, config int) gitserver.Files {
	r.editions++
	return of.edit(config, r.editions)
}

// request asks for a reconcile, as a webhook does.
func (r *testbed) request(ctx context.Context, object client.Object, token string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, token)
	return r.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

// push returns once Perch has been asked to fetch the commit, and says when that began.
func (r *testbed) push(ctx context.Context, files gitserver.Files) (revision string, asked time.Time, err error) {
	if revision, err = r.git.Push(ctx, "Change the repository", files); err != nil {
		return "", asked, err
	}
	asked = time.Now()
	return revision, asked, r.request(ctx, &v1alpha1.GitRepository{ObjectMeta: own()}, revision)
}

// rollOut returns the time from the reconcile request until the commit is Complete.
func (r *testbed) rollOut(ctx context.Context, files gitserver.Files) (seconds, error) {
	revision, asked, err := r.push(ctx, files)
	if err == nil {
		err = r.await(ctx, revision, v1alpha1.PhaseComplete)
	}
	return since(asked), err
}

func (r *testbed) await(ctx context.Context, revision string, phase v1alpha1.Phase) error {
	return r.awaitStatus(ctx, func(status v1alpha1.RolloutStatus) bool { return status.Revision == revision && status.Phase == phase })
}

func (r *testbed) awaitStatus(ctx context.Context, holds func(v1alpha1.RolloutStatus) bool) error {
	rollouts, err := r.Client.Watch(ctx, &v1alpha1.RolloutList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return err
	}
	return until(ctx, rollouts, func(rollout *v1alpha1.Rollout) bool { return holds(rollout.Status) })
}

// watchFromNow tells of the changes to a kind that are yet to come.
func (r *testbed) watchFromNow(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if err := r.Client.List(ctx, list, append(options, client.Limit(1))...); err != nil {
		return nil, err
	}
	return r.Client.Watch(ctx, list, append(options, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})...)
}

// until reads a watch up to the first object of which something holds, and stops it.
func until[T client.Object](ctx context.Context, watcher watch.Interface, holds func(T) bool) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	_, err := watchtools.UntilWithoutRetry(ctx, watcher, func(event watch.Event) (bool, error) {
		object, ok := event.Object.(T)
		return ok && holds(object), nil
	})
	return err
}
