// Package podrunner stands in for the kubelet and the Job controller, for the pods of Perch's checks.
//
// A pod of the probe, the repair or self-rescue runs the real program on the node's root folder. Any other
// pod runs nothing: it ends as the scenario says.
package podrunner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/release"
)

// Name is the actor's in a schedule. Its one key is empty.
const Name = "pod-runner"

// Runner is the actor. It reads nodes, pods, Jobs and Secrets.
type Runner struct {
	// Root returns a node's root folder, or nothing if it has none.
	Root func(node string) string
	// Release says which pods the nodes' CRI-O refuses.
	Release release.Release
	// Script may be changed between two steps.
	Script Script

	// cluster gives the nodes their programs and units. Without it, a node has only files.
	cluster *simulator.Cluster
	// waiting is set while a pod waits for its node.
	waiting bool
}

// New returns a Runner for the simulated machines of a cluster.
func New(cluster *simulator.Cluster) *Runner {
	return &Runner{Root: cluster.Root, Release: cluster.Release(), cluster: cluster}
}

// Script is what a scenario decides. With the zero value, each node does as its config says, and each Job succeeds.
type Script struct {
	// System amends what a node reports.
	System func(system *System)
	// Pod says how a pod fares. The labels in package check tell which one it is.
	Pod func(pod *corev1.Pod) Outcome
}

// Outcome is how a pod fares. With the zero value, it runs and ends well.
type Outcome struct {
	// Stuck keeps the container from starting, with a reason such as ImagePullBackOff.
	Stuck string
	// Running keeps it from ending.
	Running bool
	// Reason fails the pod as the kubelet does, such as with Evicted or DeadlineExceeded.
	Reason string
	// ExitCode and Message are the container's.
	ExitCode int32
	Message  string
}

// Notice implements actor.Actor.
func (r *Runner) Notice(change actor.Change, wake actor.Wake) {
	object := change.Object()
	_, isNode := object.(*corev1.Node)
	if isNode && r.waiting || strings.HasPrefix(object.GetNamespace(), check.ProbeNamespace) || object.GetLabels()[check.CheckLabel] != "" {
		wake("", 0)
	}
}

// Step implements actor.Actor. There are few pods, so it looks at them all.
func (r *Runner) Step(ctx context.Context, c client.Client, _ string, now time.Time) (time.Time, error) {
	var pods corev1.PodList
	var jobs batchv1.JobList
	ours := client.HasLabels{check.CheckLabel}
	if err := errors.Join(c.List(ctx, &pods, ours), c.List(ctx, &jobs, ours, client.InNamespace(v1alpha1.Namespace))); err != nil {
		return time.Time{}, err
	}
	r.waiting = false
	err := startJobs(ctx, c, jobs.Items, pods.Items)
	for _, pod := range pods.Items {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			err = errors.Join(err, client.IgnoreNotFound(r.run(ctx, c, &pod, now)))
		}
	}
	return time.Time{}, err
}

// startJobs gives each Job its one pod.
func startJobs(ctx context.Context, c client.Client, jobs []batchv1.Job, pods []corev1.Pod) (err error) {
	for _, job := range jobs {
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, &job) }) {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
		pod.Namespace, pod.GenerateName = job.Namespace, job.Name+"-"
		pod.Labels[batchv1.ControllerUidLabel] = string(job.UID)
		if pod.Spec.NodeName == "" {
			if pod.Spec.NodeName, err = schedule(ctx, c); err != nil {
				return err
			}
		}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&job, batchv1.SchemeGroupVersion.WithKind("Job"))}
		err = errors.Join(err, c.Create(ctx, pod))
	}
	return err
}

// schedule stands in for the scheduler. Masters come first by name, and are the nodes that a test disturbs least.
func schedule(ctx context.Context, c client.Client) (string, error) {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return "", err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	for _, node := range nodes.Items {
		if isReady(&node) && !node.Spec.Unschedulable {
			return node.Name, nil
		}
	}
	return "", errors.New("no node can take the pod of a Job")
}

// run takes a pod as far as it gets. One whose node or Secret is missing waits for it.
func (r *Runner) run(ctx context.Context, c client.Client, pod *corev1.Pod, now time.Time) error {
	var node corev1.Node
	if err := c.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); err != nil || !isReady(&node) {
		r.waiting = true
		return err
	}
	var outcome Outcome
	if r.Script.Pod != nil {
		outcome = r.Script.Pod(pod)
	}
	if r.Release.Has(release.RefusesRecursiveReadOnlyRoot) && mountsRootRecursively(pod) {
		outcome = Outcome{Stuck: "CreateContainerError", Message: "a recursive read-only mount must not hold the container storage"}
	}
	if outcome == (Outcome{}) && len(pod.Spec.Volumes) > 0 && strings.HasPrefix(pod.Namespace, check.ProbeNamespace) {
		var err error
		if outcome, err = r.runProgram(ctx, c, pod, &node); err != nil {
			return err
		}
	}
	before := pod.DeepCopy()
	outcome.describe(pod, metav1.NewTime(now))
	return c.Status().Patch(ctx, pod, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func mountsRootRecursively(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.HostPath != nil && volume.HostPath.Path == "/" &&
			slices.ContainsFunc(pod.Spec.Containers[0].VolumeMounts, func(mount corev1.VolumeMount) bool {
				return mount.Name == volume.Name && ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled) != corev1.RecursiveReadOnlyDisabled
			})
	})
}

// describe sets the status that a kubelet would.
func (f Outcome) describe(pod *corev1.Pod, now metav1.Time) {
	container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Image: pod.Spec.Containers[0].Image}
	switch {
	case f.Stuck != "":
		pod.Status.Phase, container.State.Waiting = corev1.PodPending, &corev1.ContainerStateWaiting{Reason: f.Stuck, Message: f.Message}
	case f.Running:
		pod.Status.Phase, container.State.Running = corev1.PodRunning, &corev1.ContainerStateRunning{}
	default:
		pod.Status.Phase = corev1.PodSucceeded
		container.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: f.ExitCode, Message: f.Message, StartedAt: now, FinishedAt: now}
		if f.ExitCode != 0 || f.Reason != "" {
			pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, f.Reason
		}
	}
	if f.Reason == "Evicted" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{container}
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
