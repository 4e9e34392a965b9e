// Package check gathers a stage's evidence: Prometheus queries, Jobs on the
// canaries, and the probe that looks inside them.
//
// It never waits. Each call starts what is due, reads what has finished, and
// says when to call again. All that must survive a restart is in the evidence.
package check

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Checker runs the checks of all Rollouts.
type Checker struct {
	client     client.Client
	clock      clock.PassiveClock
	probeImage string
	queries    *queries
	// briefed holds the UIDs of the probe pods that have their Secrets. Forgetting one only repeats a write.
	briefed *lru.Cache
	// changes holds the change of each recent trial, which each probe's start and report need.
	changes *lru.Cache
}

// New returns a Checker. The client should read from a cache, which must hold
// the Jobs of Perch's namespace, and in full the pods that bear RolloutLabel.
// Secrets are read in the background, so their reader needs no cache.
func New(client client.Client, secrets client.Reader, clock clock.PassiveClock, probeImage string) *Checker {
	return &Checker{
		client:     client,
		clock:      clock,
		probeImage: probeImage,
		briefed:    lru.New(1024),
		changes:    lru.New(4),
		queries:    newQueries(prometheus{secrets: secrets, thanosURL: thanosURL, serviceAccountDir: serviceAccountDir}),
	}
}

// Run takes a trial one step on. The evidence equals previous unless something
// has changed. Call it again at the given time, if that is not zero, and
// whenever one of the Sources fires. With an error, it returns previous.
//
// Before the change, the evidence has a result only for what is still awaited.
// After it, each check that applies has at least one.
func (c *Checker) Run(ctx context.Context, trial Trial, previous v1alpha1.Evidence) (evidence v1alpha1.Evidence, again time.Time, err error) {
	if !trial.probes() && len(trial.checks()) == 0 {
		c.queries.forget(trial.Rollout.Name, "")
		return v1alpha1.Evidence{}, time.Time{}, nil
	}
	r := newRound(c, trial, previous)
	if r.workloads, err = c.listWorkloads(ctx, trial.Rollout.Name); err != nil {
		return previous, time.Time{}, err
	}
	r.askPrometheus(ctx)
	if err := errors.Join(r.runProbe(ctx), r.runJobs(ctx)); err != nil {
		return previous, time.Time{}, err
	}
	if err := c.removeAll(ctx, r.workloads, r.inUse); err != nil {
		return previous, time.Time{}, err
	}
	r.keepPassesOfFormerCanaries()
	return r.evidence, r.again, nil
}

// Clear stops a Rollout's queries and removes its pods and Jobs. Where there are none, it only reads the cache.
func (c *Checker) Clear(ctx context.Context, rollout string) error {
	c.queries.forget(rollout, "")
	found, err := c.listWorkloads(ctx, rollout)
	if err != nil {
		return err
	}
	return c.removeAll(ctx, found, nil)
}

// Sources returns what must wake the Rollout reconciler: a check's pod or Job that changed, and a query that finished.
func (c *Checker) Sources(cache cache.Cache) []source.Source {
	toRollout := handler.EnqueueRequestsFromMapFunc(rolloutOf)
	return []source.Source{
		source.Kind[client.Object](cache, &corev1.Pod{}, toRollout),
		source.Kind[client.Object](cache, &batchv1.Job{}, toRollout),
		c.queries.finished,
	}
}
