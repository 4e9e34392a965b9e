package simulator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/release"
)

// drainer drains and uncordons nodes as their daemons ask. It looks at neither pools nor desiredConfig.
type drainer struct {
	*Cluster
	drains map[string]drain
}

type drain struct {
	request string
	ends    time.Time
	// pods are those that the drain found when it began to evict. The MCO lists them again only minutes later, and the simulator never.
	pods sets.Set[types.UID]
}

func drainIsPending(node *corev1.Node) bool {
	return node.Annotations[machineconfig.DesiredDrain] != node.Annotations[machineconfig.LastAppliedDrain]
}

func (d *drainer) Notice(change actor.Change, wake actor.Wake) {
	switch object := change.Object().(type) {
	case *corev1.Node:
		if drainIsPending(object) {
			wake(object.Name, d.options.Delays.React)
		}
	case *corev1.Pod, *policyv1.PodDisruptionBudget:
		for node := range d.drains {
			wake(node, d.options.Delays.React)
		}
	}
}

func (d *drainer) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	node, err := get[corev1.Node](ctx, c, name, shared)
	if err != nil || !drainIsPending(node) {
		delete(d.drains, name)
		return noRequeue(client.IgnoreNotFound(err))
	}
	request := node.Annotations[machineconfig.DesiredDrain]
	isDrain := strings.HasPrefix(request, "drain-")
	host := cmp.Or(d.hosts[name], &host{})
	// Up to 4.17 the controller cordons only when a drain begins, and it takes a drain that was called back for still going on.
	skipsCordon := isDrain && host.drainBegun && !d.Release().Has(release.CordonsEveryDrain)
	if node.Spec.Unschedulable != isDrain && !skipsCordon {
		if err := edit(ctx, c, node, func(node *corev1.Node) { cordon(node, isDrain) }); err != nil {
			return noRequeue(err)
		}
	}
	if isDrain {
		host.drainBegun = true
		if d.drains[name].request != request {
			d.drains[name] = drain{request, now.Add(d.options.Delays.Drain), sets.New[types.UID]()}
		}
		if ends := d.drains[name].ends; now.Before(ends) {
			return ends, nil
		}
		if blocked, err := d.evict(ctx, c, name); blocked || err != nil {
			return noRequeue(err)
		}
		host.drainBegun = false
	}
	if err := edit(ctx, c, node, func(node *corev1.Node) { node.Annotations[machineconfig.LastAppliedDrain] = request }); err != nil {
		return noRequeue(err)
	}
	delete(d.drains, name)
	return noRequeue(nil)
}

func cordon(node *corev1.Node, cordoned bool) {
	node.Spec.Unschedulable = cordoned
	setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}, cordoned)
}

// evict deletes the node's pods but for those of DaemonSets, and reports whether a budget or a finalizer kept one.
// Only a ReplicaSet's pod uses up a budget. For any other pod, a replacement counts as ready at once.
func (d *drainer) evict(ctx context.Context, c client.Client, node string) (blocked bool, err error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, shared, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return false, err
	}
	found := d.drains[node].pods
	if len(found) == 0 {
		for _, pod := range pointers(pods.Items) {
			found.Insert(pod.UID)
		}
	}
	for _, pod := range pointers(pods.Items) {
		owner := ptr.Deref(metav1.GetControllerOf(pod), metav1.OwnerReference{})
		if owner.Kind == "DaemonSet" || owner.Kind == "Node" || !found.Has(pod.UID) {
			continue
		}
		protected, err := isProtected(ctx, c, pod)
		switch {
		case err != nil || protected:
		case owner.Kind == "ReplicaSet":
			// ReplicaSets are not simulated, so a real kube-controller-manager runs, which also refills the budgets.
			protected, err = true, requestEviction(ctx, c, pod)
		case d.HasKubelet(node):
			// The drain lasts until the kubelet has stopped the pod.
			protected, err = true, client.IgnoreNotFound(c.Delete(ctx, pod))
		default:
			protected, err = len(pod.Finalizers) > 0, client.IgnoreNotFound(c.Delete(ctx, pod, client.GracePeriodSeconds(0)))
		}
		if err != nil {
			return false, err
		}
		blocked = blocked || protected
	}
	return blocked, nil
}

// requestEviction uses the Eviction API. A refusal is no error, since the drain tries again when a budget changes.
func requestEviction(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	if err := c.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{}); !apierrors.IsTooManyRequests(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

func isProtected(ctx context.Context, c client.Client, pod *corev1.Pod) (bool, error) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return false, nil
	}
	var budgets policyv1.PodDisruptionBudgetList
	err := c.List(ctx, &budgets, shared, client.InNamespace(pod.Namespace))
	return slices.ContainsFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool {
		return budget.Status.DisruptionsAllowed <= 0 && selects(budget.Spec.Selector, pod.Labels)
	}), err
}
