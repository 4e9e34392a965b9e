package source

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/ledger"
	"nodeperch.dev/perch/trigger"
)

// Fleet says whether a Rollout's upstreams let it start a commit. It answers from memory, and reads
// the status branch in the background from when a Rollout asks until it is forgotten.
type Fleet struct {
	client client.Reader
	access access
	clock  clock.PassiveClock
	views  memory[view]
	// asked triggers the Fleet's own controller, and answered triggers the Rollout controller.
	asked, answered *trigger.Trigger
}

// question identifies the spec that a view is for.
type question struct {
	uid        types.UID
	generation int64
}

// view is what the branch last said of a Rollout's upstreams.
type view struct {
	question question
	records  []ledger.Record // One for each of spec.after, or none until the branch has been read.
	problem  string
	tip      *git.Checkout
}

// NewFleet returns a Fleet that follows no Rollout yet. The second reader must be uncached: it reads Secrets.
func NewFleet(client, secrets client.Reader, clock clock.PassiveClock) *Fleet {
	return &Fleet{
		client: client, access: newAccess(secrets, clock), clock: clock,
		asked: trigger.New("Rollouts that wait for upstreams"), answered: trigger.New("upstream verdicts"),
	}
}

// SetupWithManager starts reading status branches for the Rollouts that ask.
func (f *Fleet) SetupWithManager(mgr manager.Manager) error {
	return branchController(mgr, "fleet", changedOrRequested()).WatchesRawSource(f.asked).Complete(f)
}

// Source wakes the controller that watches it for each Rollout whose verdict may have changed.
// The end of a delay is not among those times: it is the verdict's Until.
func (f *Fleet) Source() ctrlsource.Source { return f.answered }

// Verdict never blocks. It does not say Go while the branch is unread or cannot be read.
func (f *Fleet) Verdict(rollout *v1alpha1.Rollout, revision string) ledger.Verdict {
	if len(rollout.Spec.After) == 0 {
		return ledger.Verdict{Answer: ledger.Go}
	}
	seen := f.views.get(rollout.Name)
	if seen.question != (question{rollout.UID, rollout.Generation}) {
		seen = view{}
	}
	if seen.problem != "" {
		return ledger.Verdict{Answer: ledger.Wait, Why: seen.problem}
	}
	if len(seen.records) == 0 {
		return ledger.Verdict{Answer: ledger.Unread, Why: "reading the status branch"}
	}
	var verdict ledger.Verdict
	for i, record := range seen.records {
		verdict = verdict.And(record.Judge(revision, rollout.Spec.After[i].Delay.Value(), f.clock.Now()))
	}
	return verdict
}

// Follow starts reading the status branch for a Rollout that has a commit waiting to start, unless that is under way for its present spec.
func (f *Fleet) Follow(rollout *v1alpha1.Rollout) {
	if len(rollout.Spec.After) == 0 {
		f.Forget(rollout.Name)
		return
	}
	f.views.update(rollout.Name, func(v *view) {
		if asked := (question{rollout.UID, rollout.Generation}); v.question != asked {
			*v = view{question: asked, tip: v.tip}
			f.asked.Enqueue(rollout.Name)
		}
	})
}

// Forget stops the reading for a Rollout that has no commit waiting to start.
func (f *Fleet) Forget(rollout string) { f.views.forget(rollout) }

// Reconcile reads the branch for a Rollout that waits, as often as its source is looked at, and at least once a minute.
func (f *Fleet) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	rollout := &v1alpha1.Rollout{}
	if err := f.client.Get(ctx, request.NamespacedName, rollout); err != nil {
		if apierrors.IsNotFound(err) {
			f.Forget(request.Name)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := f.views.get(rollout.Name)
	if before.question != (question{rollout.UID, rollout.Generation}) {
		return reconcile.Result{}, nil // It does not wait, or it is about to ask anew.
	}
	after := before
	next, err := f.read(ctx, rollout, &after)
	if after.problem = ""; err != nil {
		after.records, after.problem = nil, messageOf(fmt.Errorf("cannot read the status branch %s: %w", rollout.Spec.Report.Branch, err))
	}
	// The view may have been forgotten and asked for again during the read, so the comparison is with the view as it is now.
	f.views.update(rollout.Name, func(v *view) {
		if v.question != after.question {
			return
		}
		if v.problem != after.problem || !reflect.DeepEqual(v.records, after.records) {
			f.answered.Enqueue(rollout.Name)
		}
		*v = after
	})
	return reconcile.Result{RequeueAfter: next}, nil
}

// read brings a view up to date, and returns when to do so again.
func (f *Fleet) read(ctx context.Context, rollout *v1alpha1.Rollout, v *view) (time.Duration, error) {
	branch, err := statusBranchOf(ctx, f.client, rollout)
	if err != nil {
		return longestWait, err
	}
	next := min(branch.source.Spec.Interval.Value(), longestWait)
	return next, f.access.list(ctx, branch.endpoint(), func(ctx context.Context, _ *git.Remote, listing *git.Listing) error {
		tip, err := branch.tip(ctx, listing, v.tip)
		if err != nil || tip == v.tip && len(v.records) > 0 {
			return err
		}
		v.tip, v.records = tip, make([]ledger.Record, len(rollout.Spec.After))
		for i, upstream := range rollout.Spec.After {
			name := ledger.Name{Cluster: string(upstream.Cluster), Rollout: cmp.Or(upstream.Rollout, rollout.Name)}
			if v.records[i], err = ledger.Read(filesOf(tip), name); err != nil {
				return err
			}
		}
		return nil
	})
}
