package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/source"
	"nodeperch.dev/perch/source/ledger"
)

const (
	buildRetry = 30 * time.Second
	// maxBuilds bounds memory, since one push starts a build for every Rollout, and each kustomize may take 512 MiB.
	maxBuilds = 2
)

// builder builds each Rollout's newest commit in the background, so that a slow one holds up no rollout.
type builder struct {
	// ctx ends with the controller, and so do the builds.
	ctx          context.Context
	client       client.Reader
	clock        clock.PassiveClock
	repositories *source.Repositories
	fleet        *source.Fleet
	wake         func(rollout string)

	builds map[string]*job
	// turns has maxBuilds places.
	turns *semaphore.Weighted
}

// order is what a job builds.
type order struct {
	revision, path, request string
	// sparseCheckout decides which files of the revision a build can read.
	sparseCheckout []string
	include        []v1alpha1.IncludedKind
}

func (o order) sameInputs(other order) bool {
	return o.revision == other.revision && o.selectsSame(other) && slices.Equal(o.sparseCheckout, other.sparseCheckout)
}

// selectsSame reports whether two orders take the same objects from a tree.
func (o order) selectsSame(other order) bool {
	return o.path == other.path && slices.Equal(o.include, other.include)
}

// job is one build. Its results may be read once done is closed.
type job struct {
	order
	cancel context.CancelFunc
	done   chan struct{}
	// skippedBefore is from the last build of the path that passed. It is nil if this process has made none.
	skippedBefore build.SkippedNodeConfig

	subject string
	result  *build.Result
	err     error
	ended   time.Time
	// skippedChanges warns of the skipped node configuration that has changed since skippedBefore.
	skippedChanges render.Problems

	// gated remembers the digest for as long as the same feature gates are off.
	gated  []string
	digest func() string
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (b *builder) Latest(ctx context.Context, rollout *v1alpha1.Rollout, cluster *mco.Cluster) (state.Commit, time.Time, error) {
	if rollout.Spec.OnlyGuards() {
		return state.Commit{Unavailable: "the Rollout has no sourceRef"}, time.Time{}, nil
	}
	repo := &v1alpha1.GitRepository{}
	err := b.client.Get(ctx, client.ObjectKey{Namespace: rollout.Namespace, Name: rollout.Spec.SourceRef.Name}, repo)
	switch {
	case apierrors.IsNotFound(err):
		return state.Commit{Unavailable: "there is no GitRepository " + rollout.Spec.SourceRef.Name}, time.Time{}, nil
	case err != nil:
		return state.Commit{}, time.Time{}, err
	case repo.Status.Revision == "":
		return state.Commit{Unavailable: whyNoRevision(repo)}, time.Time{}, nil
	}

	j := b.jobFor(rollout, repo)
	if !j.finished() {
		return state.Commit{}, time.Time{}, nil
	}
	commit := state.Commit{Revision: j.revision, Subject: j.subject}
	if problems, refused := errors.AsType[render.Problems](j.err); refused {
		commit.Problems = problems
		return commit, time.Time{}, nil
	}
	if j.err != nil {
		// While Git is down, what was last built of this very commit stays in force.
		commit = state.Commit{}
		if rollout.Status.Latest.Revision != j.revision || rollout.Status.ObservedGeneration != rollout.Generation {
			commit.Unavailable = fmt.Sprintf("cannot build commit %.7s yet: %v", j.revision, j.err)
		}
		return commit, j.ended.Add(buildRetry), nil
	}

	set, gated := cluster.WithFeatureGates(j.result.Set), cluster.FeatureGateNotes(j.result.Set)
	if j.digest == nil || !slices.Equal(gated, j.gated) {
		j.gated, j.digest = gated, sync.OnceValue(func() string { return render.Digest(set) })
	}
	commit.Set, commit.Digest, commit.Locate = set, j.digest(), j.result.Locate
	commit.Notes = render.NoteLines(slices.Concat(j.skippedChanges, j.result.Warnings), slices.Concat(gated, j.result.Notes(j.skippedChanges...)))
	return commit, time.Time{}, nil
}

func whyNoRevision(repo *v1alpha1.GitRepository) string {
	why := "GitRepository " + repo.Name + " has fetched no commit yet"
	if ready := apimeta.FindStatusCondition(repo.Status.Conditions, meta.ReadyCondition); ready != nil && ready.Message != "" {
		why += ": " + ready.Message
	}
	return why
}

// jobFor returns the job for the repository's revision, and starts it if need be.
func (b *builder) jobFor(rollout *v1alpha1.Rollout, repo *v1alpha1.GitRepository) *job {
	request, _ := meta.ReconcileAnnotationValue(rollout.Annotations)
	wanted := order{
		revision: repo.Status.Revision, path: rollout.Spec.Path, request: request, sparseCheckout: repo.Spec.SparseCheckout, include: rollout.Spec.Include,
	}
	last := b.builds[rollout.Name]
	if last != nil && last.sameInputs(wanted) && !b.worthRetrying(last, request) {
		return last
	}

	ctx, cancel := context.WithCancel(b.ctx)
	j := &job{order: wanted, cancel: cancel, done: make(chan struct{})}
	var earlier *job
	if last != nil {
		last.cancel()
	}
	if last != nil && last.selectsSame(wanted) {
		if j.skippedBefore = last.skippedBefore; last.finished() && last.err == nil {
			earlier, j.skippedBefore = last, last.result.SkippedNodeConfig
		}
	}
	b.builds[rollout.Name] = j
	go func() {
		defer b.wake(rollout.Name)
		defer close(j.done)
		j.err = b.run(ctx, j, repo, earlier)
		j.ended = b.clock.Now()
	}()
	return j
}

// worthRetrying lets a person ask again for a build that was refused, since it may only have run out of time.
func (b *builder) worthRetrying(last *job, request string) bool {
	if !last.finished() || last.err == nil {
		return false
	}
	_, refused := errors.AsType[render.Problems](last.err)
	return last.request != request || (!refused && b.clock.Since(last.ended) >= buildRetry)
}

func (b *builder) run(ctx context.Context, j *job, repo *v1alpha1.GitRepository, earlier *job) error {
	snapshot, err := b.repositories.Snapshot(ctx, repo)
	if err != nil {
		return err
	}
	j.subject = snapshot.Subject
	if earlier != nil && earlier.result.Current(snapshot.Files) {
		j.result, j.gated, j.digest = earlier.result, earlier.gated, earlier.digest
		return nil
	}
	if err := b.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.turns.Release(1)
	if j.result, err = build.Run(ctx, snapshot.Files, j.path, j.include...); err == nil && j.skippedBefore != nil {
		j.skippedChanges = j.result.SkippedChanges(j.skippedBefore)
	}
	return err
}

func (b *builder) Upstream(rollout *v1alpha1.Rollout, revision string) state.UpstreamVerdict {
	verdict := b.fleet.Verdict(rollout, revision)
	if verdict.Answer == ledger.Go {
		return state.UpstreamVerdict{}
	}
	return state.UpstreamVerdict{Why: verdict.Why, Until: verdict.Until, Unread: verdict.Answer == ledger.Unread, Failed: verdict.Answer == ledger.Never}
}

func (b *builder) FollowUpstream(rollout *v1alpha1.Rollout, follow bool) {
	if follow {
		b.fleet.Follow(rollout)
	} else {
		b.fleet.Forget(rollout.Name)
	}
}

func (b *builder) Forget(rollout string) {
	if j := b.builds[rollout]; j != nil {
		j.cancel()
	}
	delete(b.builds, rollout)
	b.fleet.Forget(rollout)
}
