package main

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
)

// shared reads from the simulator's copy of the cluster. What is read so must not be changed.
const shared = client.UnsafeDisableDeepCopyOption(true)

// replicaKubelet is an actor that stands in for the kubelets of the ReplicaSets' pods. A pod is Ready as soon as it has a node.
// An evicted pod stops once all replacements have a node, so that even a slow scheduler decides while the drain lasts.
type replicaKubelet struct {
	replicas int
	// server takes many writes at once, which an actor's own client does not.
	server client.Client
}

func (replicaKubelet) Notice(change actor.Change, wake actor.Wake) {
	if pod, ok := change.After.(*corev1.Pod); ok && pod.Labels[appLabel] != "" {
		wake("", 100*time.Millisecond)
	}
}

func (k replicaKubelet) Step(ctx context.Context, c client.Client, _ string, now time.Time) (next time.Time, err error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, shared, client.HasLabels{appLabel}); err != nil {
		return next, err
	}
	var placed int
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
			placed++
		}
	}
	due := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		if pod.DeletionTimestamp != nil {
			return placed < k.replicas
		}
		return pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodRunning
	})
	return next, inParallel(ctx, 0, len(due), func(ctx context.Context, i int) error {
		// After a conflict, the newer pod leads to another step.
		if err := k.startOrStop(ctx, due[i].DeepCopy(), now); !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}
		return nil
	})
}

func (k replicaKubelet) startOrStop(ctx context.Context, pod *corev1.Pod, now time.Time) error {
	if pod.DeletionTimestamp != nil {
		pod.Finalizers = nil
		return k.server.Update(ctx, pod)
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now)})
	return k.server.Status().Update(ctx, pod)
}
