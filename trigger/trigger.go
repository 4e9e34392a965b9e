// Package trigger lets background work, such as a timer or a finished query, ask a controller to reconcile a Rollout.
package trigger

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Trigger is a controller-runtime source that adds Rollouts to the work queue of the one controller that watches it.
// Unlike source.Channel, a Trigger never blocks the caller, so the caller may hold a lock.
type Trigger struct {
	name  string
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// New returns a Trigger. The name identifies the Trigger in the controller's log.
func New(name string) *Trigger { return &Trigger{name: name} }

// Start implements source.Source. The controller calls Start before its first reconcile.
func (t *Trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.queue.Store(&queue)
	return nil
}

func (t *Trigger) String() string { return t.name }

// Enqueue asks for a reconcile of the named Rollout, and may be called from any goroutine. Before the controller
// has started, Enqueue does nothing. No work is lost by that, because a controller starts by reconciling every Rollout.
func (t *Trigger) Enqueue(rollout string) {
	if queue := t.queue.Load(); queue != nil {
		(*queue).Add(Request(rollout))
	}
}

// Request returns the reconcile request for the named Rollout.
func Request(rollout string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: v1alpha1.Namespace, Name: rollout}}
}
