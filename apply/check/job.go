package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

const (
	// jobServiceAccount has no rights.
	jobServiceAccount = "perch-check"
	nodeNameVariable  = "NODE_NAME"
	nodeIPVariable    = "NODE_IP"
)

// runJobs runs each Job check on each canary, once the canaries have the change.
func (r *round) runJobs(ctx context.Context) error {
	for _, check := range r.trial.checks() {
		if check.Job == nil || r.trial.Moment == Before {
			continue
		}
		for _, node := range r.trial.Nodes {
			job := newJob(r.workloadMeta(v1alpha1.Namespace, check.Name, node), r.trial.Rollout, check.Job, r.trial.Pool, node)
			found, err := r.runJob(ctx, job, check.Job, r.previousResult(check.Name, node))
			if err != nil {
				return fmt.Errorf("starting the Job of check %s on %s: %w", check.Name, node, err)
			}
			r.record(check.Name, node, found)
		}
	}
	return nil
}

// runJob creates a Job, or judges it. It leaves a Job that has a verdict in place, so that its log can be read.
func (p *pass) runJob(ctx context.Context, wanted *batchv1.Job, check *v1alpha1.JobCheck, earlier probe.Finding) (probe.Finding, error) {
	if earlier.Verdict == v1alpha1.Pass || earlier.Verdict == v1alpha1.Fail {
		p.inUse.Insert(wanted.Name)
		return earlier, nil
	}
	// The reason why an earlier run gave no verdict stays, so that status does not flap.
	running := cmp.Or(earlier, probe.Inconclusive("waiting for the Job %s", wanted.Name))
	job := p.workloads.jobs[wanted.Name]
	if job == nil {
		err := client.IgnoreAlreadyExists(p.client.Create(ctx, wanted))
		if isRejection(err) {
			p.wakeAt(p.now.Add(retryInterval))
			return probe.Inconclusive("the cluster refuses the Job: %v", err), nil
		}
		return running, err
	}

	pod := p.workloads.jobPods[string(job.UID)]
	found := cmp.Or(judgeJob(job, pod, check), running)
	switch {
	case found.Verdict != v1alpha1.Inconclusive:
		p.inUse.Insert(job.Name)
	case pod == nil:
		if !p.keepFor(job, time.Minute) {
			found = probe.Inconclusive("the Job has no pod, and is tried again; see oc -n %s describe job %s", job.Namespace, job.Name)
		}
	case finished(pod):
		p.keepFor(job, retryInterval)
	default:
		// The kubelet stops a pod at its deadline. A pod that still runs a minute later is stuck, so its Job is replaced.
		p.keepFor(job, check.Timeout.Value()+time.Minute)
	}
	return found, nil
}

// judgeJob returns the zero Finding while the Job's pod has not started.
func judgeJob(job *batchv1.Job, pod *corev1.Pod, check *v1alpha1.JobCheck) probe.Finding {
	complete := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
	})
	switch {
	case complete || pod != nil && pod.Status.Phase == corev1.PodSucceeded:
		return probe.Pass("the Job succeeded")
	case pod == nil:
		return probe.Finding{}
	case pod.Status.Phase == corev1.PodRunning:
		return probe.Inconclusive("waiting for the Job %s", job.Name)
	case waitingReason(pod) != "":
		return probe.Inconclusive("the Job cannot start: %s", waitingReason(pod))
	case !finished(pod):
		return probe.Finding{}
	}
	return judgeFailure(pod, check)
}

// judgeFailure returns Fail only if the container ran. An evicted or rejected pod says nothing about the change.
func judgeFailure(pod *corev1.Pod, check *v1alpha1.JobCheck) probe.Finding {
	switch end := terminatedState(pod); {
	case end == nil:
		return probe.Inconclusive("the Job's pod did not run to its end (%s), and is tried again", cmp.Or(pod.Status.Reason, "stopped"))
	case pod.Status.Reason == "DeadlineExceeded":
		return probe.Fail("the Job did not finish within %s", check.Timeout)
	case end.Message != "":
		return probe.Fail("the Job exited with %d: %s", end.ExitCode, end.Message)
	default:
		return probe.Fail("the Job exited with %d", end.ExitCode)
	}
}

// newJob returns a Job whose pod meets the restricted Pod Security Standard.
func newJob(meta metav1.ObjectMeta, rollout *v1alpha1.Rollout, check *v1alpha1.JobCheck, pool, node string) *batchv1.Job {
	meta.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "Rollout", Name: rollout.Name, UID: rollout.UID,
	}}
	container := corev1.Container{
		Name:    "check",
		Image:   check.Image,
		Command: check.Command,
		Env: []corev1.EnvVar{
			{Name: nodeNameVariable, Value: node},
			{Name: nodeIPVariable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}},
			{Name: "POOL", Value: pool},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			RunAsNonRoot:             new(true),
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	// The deadline is set on the pod. A deadline on the Job would delete the pod, and only the pod shows whether the
	// container ever ran.
	pod := pinnedPod(node, container, check.Timeout.Value())
	pod.ServiceAccountName = cmp.Or(check.ServiceAccountName, jobServiceAccount)
	pod.AutomountServiceAccountToken = new(check.ServiceAccountName != "")
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(0)),
		Template:     corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
	}}
}
