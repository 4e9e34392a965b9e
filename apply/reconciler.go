// Package apply reconciles Rollouts, and makes all of Perch's writes to node
// objects and nodes. A reconcile observes, lets package decide name the next
// step, and acts on it.
package apply

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/apply/decide"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render/mco"
)

// Reconciler takes Rollouts on, one step at a time. It is not for concurrent use:
// Rollouts take turns on pools by seeing each other's last step.
type Reconciler struct {
	// Cached reads from informers, and must not answer before it has seen its own writes.
	Cached client.Client
	// Direct goes to the API server, for what is too large or too seldom needed to cache.
	Direct client.Client
	Clock  clock.PassiveClock
	Git    Git
	Checks Checker
	Events events.EventRecorder
	// Self names the node that Perch runs on, if any.
	Self string

	memories map[string]*memory
	// secretEvents counts the changes to the Secrets of stored sets.
	secretEvents atomic.Int64
	// watched is nil where nothing watches pods.
	watched *podWatch
}

// Git answers for a Rollout's source, without waiting.
type Git interface {
	// Latest returns the newest commit, as far as it is built, and when to ask again if nothing else happens.
	Latest(ctx context.Context, rollout *v1alpha1.Rollout, cluster *mco.Cluster) (state.Commit, time.Time, error)
	// Upstream says whether the clusters that a Rollout follows let it start a commit, as far as that has been read.
	Upstream(rollout *v1alpha1.Rollout, revision string) state.UpstreamVerdict
	// FollowUpstream starts or stops reading what those clusters report.
	FollowUpstream(rollout *v1alpha1.Rollout, follow bool)
	// Forget drops what is kept for a Rollout that is gone.
	Forget(rollout string)
}

// Checker runs a stage's checks, and the pods of tasks. See package check.
type Checker interface {
	Run(ctx context.Context, trial check.Trial, previous v1alpha1.Evidence) (v1alpha1.Evidence, time.Time, error)
	Clear(ctx context.Context, rollout string) error
	RunTasks(ctx context.Context, rollout *v1alpha1.Rollout, tasks []check.Task) ([]v1alpha1.Task, time.Time, error)
}

// Result says when a Rollout's next step is due.
type Result struct {
	// Acted is set when the step changed something, so that the next is due at once.
	Acted bool
	// WakeAt is when it is due if nothing else happens, or zero.
	WakeAt time.Time
	// Nodes are those whose pods the step went by.
	Nodes []string
	// Step names the step of package decide that decided.
	Step string
}

// Step takes one step of a Rollout.
func (r *Reconciler) Step(ctx context.Context, name string) (Result, error) {
	// The status is what keeps a step from being taken twice, so it never comes from a cache.
	rollout := &v1alpha1.Rollout{}
	if err := r.Direct.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: name}, rollout); err != nil {
		if client.IgnoreNotFound(err) != nil {
			return Result{}, err
		}
		delete(r.memories, name)
		r.Git.Forget(name)
		r.watched.follow(name, nil, nil)
		_, _, err := r.Checks.RunTasks(ctx, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil)
		return Result{}, errors.Join(err, r.Checks.Clear(ctx, name))
	}

	memory := r.memoryOf(rollout)
	// A set that cannot be written again is still in memory, so the step goes on.
	repairErr := memory.store.repair(ctx, r.Direct, decide.StoredKeys(&rollout.Status), r.secretEvents.Load())
	seen, err := r.observe(ctx, rollout, memory)
	if err != nil {
		return Result{}, err
	}
	if lasting := memory.storeFailures.lasting; repairErr != nil && lasting != nil {
		seen.world.SetRestoreFailure = lasting.Message
	}
	decision := decide.Next(seen.world)
	if err := seen.lookup.err; err != nil {
		return Result{}, err
	}
	storeErr := memory.storeFailures.note("store a set", errors.Join(repairErr, r.storeSets(ctx, &decision, memory)))
	if storeErr != nil && len(decision.Store) > 0 {
		if memory.storeFailures.lasting == nil {
			return Result{}, storeErr
		}
		// No run can start without its sets. Nodes must still be watched and sent back meanwhile.
		seen.world.StoreFailure = memory.storeFailures.lasting.Message
		decision = decide.Next(seen.world)
	}
	if err := seen.lookup.done(); err != nil {
		return Result{}, err
	}
	log.FromContext(ctx).V(1).Info("decided", "step", decision.Step, "writes", len(decision.Writes))
	r.watched.follow(name, decision.Watch.PodsOf, seen.lookup.pods)
	r.Git.FollowUpstream(rollout, decision.Watch.Upstream)
	acted, err := r.act(ctx, seen.world, decision, memory)

	result := Result{Acted: acted, WakeAt: earliest(decision.WakeAt, seen.again), Nodes: decision.Watch.PodsOf, Step: decision.Step}
	return result, errors.Join(err, storeErr, seen.checkErr)
}

// storeSets saves the new sets that the decision's status names, and then empties decision.Store.
func (r *Reconciler) storeSets(ctx context.Context, decision *decide.Decision, memory *memory) error {
	for _, key := range decide.StoredKeys(&decision.Status) {
		if set, fresh := decision.Store[key]; fresh {
			if err := memory.store.save(ctx, r.Direct, key, set); err != nil {
				return err
			}
			memory.sets.put(key, set)
		}
	}
	decision.Store = nil
	return nil
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
