package check

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/node/probe"
)

const (
	probeServiceAccount = "perch-probe"
	probeDeadline       = 5 * time.Minute
	hostDir             = "/host"
	requestDir          = "/request"
	requestKey          = "request.json.gz"
)

// probeNode creates a node's probe pod or reads its report, and records the probe's state.
func (r *round) probeNode(ctx context.Context, node string) error {
	if r.probeImage == "" {
		r.record(ProbeCheck, node, probe.Inconclusive("the probe has no image; start the controller with --probe-image, or set spec.probe to false"))
		return nil
	}
	meta := r.workloadMeta(ProbeNamespace, ProbeCheck, node)
	if r.trial.Soaked {
		meta.Name += "-soaked" // The pod of the first look may still be there, with its report.
	}
	pod := r.workloads.probes[meta.Name]
	switch {
	case pod == nil:
		pod = newProbePod(meta, r.probeImage, node)
		err := r.client.Create(ctx, pod)
		if err == nil {
			err = r.ensureRequestSecret(ctx, pod)
		}
		return r.awaitProbe(node, err)
	case finished(pod):
		final, err := r.readReport(pod, node)
		if final {
			r.keepUntilStored(pod)
		} else {
			r.keepFor(pod, retryInterval)
		}
		return err
	case waitingReason(pod) != "":
		r.keepFor(pod, probeDeadline)
		r.record(ProbeCheck, node, probe.Inconclusive("the probe cannot start: %s", waitingReason(pod)))
	case !r.keepFor(pod, probeDeadline):
		r.record(ProbeCheck, node, probe.Inconclusive("the probe did not finish within %s, and is tried again", probeDeadline))
	default:
		return r.awaitProbe(node, r.ensureRequestSecret(ctx, pod))
	}
	return nil
}

// awaitProbe records that a probe is pending, given the error from starting it. If an earlier run gave no verdict, its
// message is kept, so that the status does not flap.
func (r *round) awaitProbe(node string, err error) error {
	switch {
	case isRejection(err):
		r.wakeAt(r.now.Add(retryInterval))
		r.record(ProbeCheck, node, probe.Inconclusive("the cluster refuses the probe: %v", err))
	case client.IgnoreAlreadyExists(err) != nil:
		return err
	case !r.repeatProbeResults(node):
		r.record(ProbeCheck, node, probe.Inconclusive("waiting for the probe"))
	}
	return nil
}

// ensureRequestSecret creates the Secret that a probe pod mounts its request from. The pod is created first so that it can
// own the Secret: wherever the controller crashes, no orphaned Secret is left.
func (r *round) ensureRequestSecret(ctx context.Context, pod *corev1.Pod) error {
	if _, done := r.podsWithRequest.Get(pod.UID); done {
		return nil
	}
	change, err := r.change()
	if err != nil {
		return err
	}
	request := probe.Request{Fingerprint: change.shown, EvenIfPrivate: change.listed}
	if r.trial.Moment == After {
		request.Expect = &probe.Expectation{
			Files: change.files, Units: change.units, Baseline: r.baselineOf(pod.Spec.NodeName), Checks: r.trial.nodeChecks(),
		}
	}
	if err := createRequest(ctx, r.client, pod, request); err != nil {
		return err
	}
	r.podsWithRequest.Add(pod.UID, nil)
	return nil
}

func createRequest(ctx context.Context, c client.Writer, pod *corev1.Pod, request probe.Request) (err error) {
	secret := secretOf(pod)
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}}
	if secret.Data[requestKey], err = request.Encode(); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(c.Create(ctx, secret))
}

func (c *Checker) removeProbe(ctx context.Context, pod *corev1.Pod) error {
	if secret := secretOf(pod); secret.Name != "" && pod.DeletionTimestamp == nil {
		if err := c.client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the Secret of %s: %w", pod.Name, err)
		}
	}
	return c.remove(ctx, pod)
}

func secretOf(pod *corev1.Pod) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace}, Data: map[string][]byte{}}
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == "request" && volume.Secret != nil {
			secret.Name = volume.Secret.SecretName
		}
	}
	return secret
}

func newProbePod(meta metav1.ObjectMeta, image, node string) *corev1.Pod {
	metav1.SetMetaDataAnnotation(&meta, "openshift.io/required-scc", "privileged")
	spec := pinnedPod(node, corev1.Container{
		Name:                     "probe",
		Image:                    image,
		Args:                     []string{"probe", hostDir, path.Join(requestDir, requestKey), corev1.TerminationMessagePathDefault},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			Privileged: new(true), RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true),
		},
		VolumeMounts: []corev1.VolumeMount{
			// CRI-O refuses recursiveReadOnly on a path that holds its own storage, even as IfPossible.
			{Name: "host", MountPath: hostDir, ReadOnly: true},
			{Name: "request", MountPath: requestDir, ReadOnly: true},
		},
	}, probeDeadline)
	spec.ServiceAccountName = probeServiceAccount
	// /proc/sys shows the network and IPC parameters of whoever reads it.
	spec.HostNetwork, spec.HostIPC = true, true
	// With no grace period, the pod can be removed from a node that is down.
	spec.TerminationGracePeriodSeconds = new(int64(0))
	spec.Volumes = []corev1.Volume{
		{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}},
		// The Secret of an earlier pod of this name may still await garbage collection.
		{Name: "request", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: meta.Name + "-" + rand.String(5)}}},
	}
	return &corev1.Pod{ObjectMeta: meta, Spec: spec}
}

// failureReason says why a probe's pod left no report.
func failureReason(pod *corev1.Pod, end *corev1.ContainerStateTerminated) string {
	if end == nil {
		return cmp.Or(pod.Status.Reason, "its container did not run to its end")
	}
	return cmp.Or(end.Message, pod.Status.Reason, end.Reason)
}
