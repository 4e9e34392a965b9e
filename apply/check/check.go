// Package check gathers a stage's evidence: Prometheus queries, Jobs on the
// canaries, and the probe that looks inside them. It also runs the pods of tasks, which probe, repair or arm any node that
// Perch updates.
//
// The package never blocks. Each call starts the checks that are due, reads those that have finished, and says when to call
// again. All state that must survive a restart is in the evidence, which the caller stores in the Rollout's status.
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
	"nodeperch.dev/perch/trigger"
)

// Checker runs the checks of all Rollouts.
type Checker struct {
	client     client.Client
	clock      clock.PassiveClock
	probeImage string
	queries    *queries
	kubelets   kubelets
	// podsWithRequest holds the UIDs of the probe pods whose request Secret exists. An evicted entry only costs a repeated
	// create.
	podsWithRequest *lru.Cache
	// changes caches the changed files of recent trials, because starting a probe and reading its report both need them.
	changes *lru.Cache
}

// New returns a Checker. The client should read from a cache, which must hold
// the Jobs of Perch's namespace, and in full the pods that bear RolloutLabel.
// Secrets are read in the background, so their reader needs no cache.
func New(client client.Client, secrets client.Reader, readLog ReadLog, clock clock.PassiveClock, probeImage string) *Checker {
	finished := trigger.New("Prometheus queries and requests to kubelets")
	return &Checker{
		client:          client,
		clock:           clock,
		probeImage:      probeImage,
		podsWithRequest: lru.New(1024),
		changes:         lru.New(4),
		queries:         newQueries(prometheus{secrets: secrets, thanosURL: thanosURL, serviceAccountDir: serviceAccountDir}, finished),
		kubelets:        kubelets{readLog: readLog, finished: finished, attempts: lru.New(1024)},
	}
}

// Run starts the checks that are due, and collects the results of those that have finished. The evidence equals previous
// unless something has changed. Call Run again at the returned time, if that is not zero, and whenever one of the Sources
// fires. On an error, Run returns previous.
//
// Before the change, the evidence has results only for the checks that are still pending. After the change, each check that
// applies has at least one result.
func (c *Checker) Run(ctx context.Context, trial Trial, previous v1alpha1.Evidence) (evidence v1alpha1.Evidence, again time.Time, err error) {
	if !trial.probes() && len(trial.checks()) == 0 {
		c.queries.forget(trial.Rollout.Name, false)
		return v1alpha1.Evidence{}, time.Time{}, nil
	}
	r := newRound(c, trial, previous)
	if r.workloads, err = c.listWorkloads(ctx, trial.Rollout.Name, false); err != nil {
		return previous, time.Time{}, err
	}
	r.runQueries(ctx)
	if err := errors.Join(r.runProbe(ctx), r.runJobs(ctx)); err != nil {
		return previous, time.Time{}, err
	}
	if err := c.removeAll(ctx, r.workloads, r.inUse); err != nil {
		return previous, time.Time{}, err
	}
	r.keepPassesOfFormerCanaries()
	return r.evidence, r.again, nil
}

// Clear stops a Rollout's queries and removes the pods and Jobs of its checks. Where there are none, it only reads the cache.
func (c *Checker) Clear(ctx context.Context, rollout string) error {
	c.queries.forget(rollout, false)
	found, err := c.listWorkloads(ctx, rollout, false)
	if err != nil {
		return err
	}
	return c.removeAll(ctx, found, nil)
}

// Sources returns the sources that the Rollout controller must watch: changes to the checks' pods and Jobs, and finished
// queries.
func (c *Checker) Sources(cache cache.Cache) []source.Source {
	toRollout := handler.EnqueueRequestsFromMapFunc(rolloutOf)
	return []source.Source{
		source.Kind[client.Object](cache, &corev1.Pod{}, toRollout),
		source.Kind[client.Object](cache, &batchv1.Job{}, toRollout),
		c.queries.finished,
	}
}
