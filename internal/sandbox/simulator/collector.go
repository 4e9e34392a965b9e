package simulator

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nodeperch.dev/perch/internal/sandbox/actor"
)

// collector is Kubernetes's garbage collector. Its keys are the UIDs of owners.
type collector struct {
	delay      time.Duration
	dependents map[types.UID]map[types.UID]client.Object
	gone       map[types.UID]bool
	// leaving holds the owners whose deletion waits for the collector.
	leaving map[types.UID]client.Object
}

func newCollector(delay time.Duration) collector {
	return collector{delay, map[types.UID]map[types.UID]client.Object{}, map[types.UID]bool{}, map[types.UID]client.Object{}}
}

func (g collector) Notice(change actor.Change, wake actor.Wake) {
	object, uid := change.Object(), change.Object().GetUID()
	if change.Before != nil {
		for _, owner := range change.Before.GetOwnerReferences() {
			delete(g.dependents[owner.UID], uid)
		}
	}
	delete(g.leaving, uid)
	if change.After == nil {
		g.gone[uid] = true
		wake(string(uid), g.delay)
		return
	}
	for _, owner := range object.GetOwnerReferences() {
		if g.dependents[owner.UID] == nil {
			g.dependents[owner.UID] = map[types.UID]client.Object{}
		}
		g.dependents[owner.UID][uid] = object
		if g.gone[owner.UID] {
			wake(string(owner.UID), g.delay)
		}
	}
	if orphans(object) || controllerutil.ContainsFinalizer(object, metav1.FinalizerDeleteDependents) {
		g.leaving[uid] = object
		wake(string(uid), g.delay)
	}
}

func orphans(owner client.Object) bool {
	return owner != nil && controllerutil.ContainsFinalizer(owner, metav1.FinalizerOrphanDependents)
}

func (g collector) Step(ctx context.Context, c client.Client, key string, _ time.Time) (time.Time, error) {
	uid := types.UID(key)
	owner := g.leaving[uid]
	for _, dependent := range slices.SortedFunc(maps.Values(g.dependents[uid]), func(a, b client.Object) int { return cmp.Compare(a.GetUID(), b.GetUID()) }) {
		dependent = dependent.DeepCopyObject().(client.Object)
		others := slices.DeleteFunc(dependent.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == uid })
		var err error
		if len(others) > 0 || orphans(owner) {
			dependent.SetOwnerReferences(others)
			err = c.Update(ctx, dependent)
		} else {
			err = c.Delete(ctx, dependent, client.Preconditions{UID: new(dependent.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if client.IgnoreNotFound(err) != nil {
			return noRequeue(err)
		}
	}
	if owner == nil {
		return noRequeue(nil)
	}
	owner = owner.DeepCopyObject().(client.Object)
	controllerutil.RemoveFinalizer(owner, metav1.FinalizerOrphanDependents)
	controllerutil.RemoveFinalizer(owner, metav1.FinalizerDeleteDependents)
	return noRequeue(client.IgnoreNotFound(c.Update(ctx, owner)))
}

// reaper removes the pods that are terminating, and those of nodes that are gone. Its keys are node names.
type reaper struct{ *Cluster }

func (r reaper) Notice(change actor.Change, wake actor.Wake) {
	if node, ok := change.Before.(*corev1.Node); ok && change.After == nil {
		wake(node.Name, r.options.Delays.React)
	}
	if pod, ok := change.After.(*corev1.Pod); ok && pod.DeletionTimestamp != nil && !r.HasKubelet(pod.Spec.NodeName) {
		wake(pod.Spec.NodeName, r.options.Delays.React)
	}
}

func (reaper) Step(ctx context.Context, c client.Client, node string, _ time.Time) (time.Time, error) {
	_, errNode := get[corev1.Node](ctx, c, node, shared)
	var pods corev1.PodList
	if err := cmp.Or(client.IgnoreNotFound(errNode), c.List(ctx, &pods, shared, client.MatchingFields{"spec.nodeName": node})); err != nil {
		return noRequeue(err)
	}
	for _, pod := range pointers(pods.Items) {
		if pod.DeletionTimestamp != nil || (errNode != nil && node != "") {
			if err := c.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
				return noRequeue(err)
			}
		}
	}
	return noRequeue(nil)
}
