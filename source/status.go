package source

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
)

// afterConflict gives the cache time to catch up with the write that came first.
const afterConflict = 10 * time.Millisecond

// setReported sets the condition that says whether the status branch is up to date.
func setReported(rollout *v1alpha1.Rollout, now time.Time, status metav1.ConditionStatus, reason, message string) {
	apimeta.SetStatusCondition(&rollout.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ReportedCondition, Status: status, Reason: reason, Message: message,
		ObservedGeneration: rollout.Generation, LastTransitionTime: metav1.NewTime(now),
	})
}

// patchStatus writes what changed, unless the object has changed since it was read.
func patchStatus(ctx context.Context, writer client.StatusClient, before, after client.Object) error {
	return writer.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func afterFailedWrite(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: afterConflict}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// retryAfter waits as long again as the trouble has lasted, which doubles the wait with nothing to remember.
func retryAfter(trouble *metav1.Condition, now time.Time, atMost time.Duration) time.Duration {
	return min(max(now.Sub(trouble.LastTransitionTime.Time), time.Second), atMost)
}

// announce records an event if a condition now says something else.
func announce(recorder events.EventRecorder, object client.Object, action, kind string, before, after []metav1.Condition) {
	old, now := apimeta.FindStatusCondition(before, kind), apimeta.FindStatusCondition(after, kind)
	if recorder == nil || now == nil || old != nil && old.Message == now.Message {
		return
	}
	severity := corev1.EventTypeNormal
	if now.Status != metav1.ConditionTrue {
		severity = corev1.EventTypeWarning
	}
	recorder.Eventf(object, nil, severity, now.Reason, action, "%s", now.Message)
}
