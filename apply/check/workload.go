package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/trigger"
)

const (
	// RolloutLabel names the Rollout that a check's pod or Job belongs to.
	RolloutLabel = "nodeperch.dev/check-of"
	// CheckLabel names the check that a Job and its pod run.
	CheckLabel = "nodeperch.dev/check"
	// ProbeNamespace is where the probe's pods run. They are privileged, which Perch's own namespace forbids.
	ProbeNamespace = "perch-probe"

	// taskLabel holds the action of a task's pod. Such a pod belongs to a node's update, and not to a stage's checks.
	taskLabel = "nodeperch.dev/task"
	// startedAnnotation holds the time of creation by Perch's clock, which the deadlines count from.
	startedAnnotation = "nodeperch.dev/started"
	// retryInterval is the least time between two runs of something that gave no verdict.
	retryInterval = 30 * time.Second
)

// workloads are the pods and Jobs of one Rollout.
type workloads struct {
	// jobs and probes are keyed by their names, and jobPods by their Jobs' UIDs.
	jobs    map[string]*batchv1.Job
	jobPods map[string]*corev1.Pod
	probes  map[string]*corev1.Pod
}

// listWorkloads returns those of a Rollout's tasks, or those of its stage's checks.
func (c *Checker) listWorkloads(ctx context.Context, rollout string, ofTasks bool) (workloads, error) {
	var jobs batchv1.JobList
	var jobPods, probes corev1.PodList
	hasTask := map[bool]selection.Operator{true: selection.Exists, false: selection.DoesNotExist}[ofTasks]
	kind, _ := labels.NewRequirement(taskLabel, hasTask, nil) // The key is valid.
	selector := client.MatchingLabelsSelector{Selector: labels.SelectorFromSet(labels.Set{RolloutLabel: rollout}).Add(*kind)}
	list := func(into client.ObjectList, namespace string) error {
		return c.client.List(ctx, into, client.InNamespace(namespace), selector)
	}
	if err := errors.Join(list(&jobs, v1alpha1.Namespace), list(&jobPods, v1alpha1.Namespace), list(&probes, ProbeNamespace)); err != nil {
		return workloads{}, fmt.Errorf("listing the checks' pods and Jobs: %w", err)
	}

	found := workloads{jobs: map[string]*batchv1.Job{}, jobPods: map[string]*corev1.Pod{}, probes: map[string]*corev1.Pod{}}
	for _, job := range jobs.Items {
		found.jobs[job.Name] = &job
	}
	for _, pod := range jobPods.Items {
		found.jobPods[pod.Labels[batchv1.ControllerUidLabel]] = &pod
	}
	for _, pod := range probes.Items {
		found.probes[pod.Name] = &pod
	}
	return found, nil
}

func (c *Checker) removeAll(ctx context.Context, found workloads, except sets.Set[string]) error {
	var errs []error
	// A fixed order of writes lets a seeded test be replayed.
	for _, name := range sets.List(sets.KeySet(found.jobs).Difference(except)) {
		errs = append(errs, c.remove(ctx, found.jobs[name]))
	}
	for _, name := range sets.List(sets.KeySet(found.probes).Difference(except)) {
		errs = append(errs, c.removeProbe(ctx, found.probes[name]))
	}
	return errors.Join(errs...)
}

// remove deletes an object by its UID, because a newer object of the same name may exist that the cache does not show yet.
func (c *Checker) remove(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	err := c.client.Delete(ctx, object,
		client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s/%s: %w", object.GetNamespace(), object.GetName(), err)
	}
	return nil
}

// pass is one call of Run or RunTasks. It goes over a Rollout's pods and Jobs, and then removes those that it did not keep.
type pass struct {
	*Checker
	rollout string
	now     time.Time
	// inUse names the workloads that are still needed.
	workloads workloads
	inUse     sets.Set[string]
	again     time.Time
}

func (c *Checker) newPass(rollout string) *pass {
	return &pass{Checker: c, rollout: rollout, now: c.clock.Now(), inUse: sets.New[string]()}
}

// wakeAt asks for the next call no later than at.
func (p *pass) wakeAt(at time.Time) {
	if at.After(p.now) && (p.again.IsZero() || at.Before(p.again)) {
		p.again = at
	}
}

// workloadMeta names a pod or Job after its round, so that a restarted controller finds it again.
func (r *round) workloadMeta(namespace, check, node string) metav1.ObjectMeta {
	return r.newMeta(namespace, check, shortHash(r.evidence.Round, check, node))
}

func (p *pass) newMeta(namespace, check, hash string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   namespace,
		Name:        fmt.Sprintf("%.40s-%s", check, hash),
		Labels:      map[string]string{RolloutLabel: p.rollout, CheckLabel: check},
		Annotations: map[string]string{startedAnnotation: p.now.UTC().Format(time.RFC3339)},
	}
}

// keepFor keeps a pod or Job until it has reached an age. After that it is deleted, and a later call creates a new one.
func (p *pass) keepFor(object client.Object, age time.Duration) (kept bool) {
	started, _ := time.Parse(time.RFC3339, object.GetAnnotations()[startedAnnotation]) // A damaged time counts as long ago.
	until := started.Add(age)
	if kept = p.now.Before(until); kept {
		p.inUse.Insert(object.GetName())
		p.wakeAt(until)
	}
	return kept
}

// keepUntilStored keeps a pod or Job for one more call, in case its result does not reach the API.
func (p *pass) keepUntilStored(object client.Object) {
	p.inUse.Insert(object.GetName())
	p.wakeAt(p.now.Add(time.Second))
}

// isRejection reports whether the API server rejected an object, as opposed to failing temporarily.
func isRejection(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
}

func rolloutOf(_ context.Context, object client.Object) []reconcile.Request {
	if name := object.GetLabels()[RolloutLabel]; name != "" {
		return []reconcile.Request{trigger.Request(name)}
	}
	return nil
}
