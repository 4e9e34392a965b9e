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
)

// The programs that run in a privileged pod on a node. Each is a subcommand of `perch node`, and names the pod's container.
const (
	ProbeProgram      = "probe"
	RepairProgram     = "repair"
	SelfRescueProgram = "self-rescue"
)

const (
	probeServiceAccount = "perch-probe"
	probeDeadline       = 5 * time.Minute
	hostDir             = "/host"
	requestDir          = "/request"
	requestKey          = "request.json.gz"
)

// nodePod is a run of one of Perch's programs on a node.
type nodePod struct {
	meta          metav1.ObjectMeta
	program, node string
	// request is only called to start the pod.
	request func() ([]byte, error)
}

// podOutcome is how far a nodePod has got. With the zero value, the pod is on its way.
type podOutcome struct {
	// ended is the pod once its program has ended well, and report is the program's answer. The caller says how long the pod stays.
	ended  *corev1.Pod
	report string
	// problem says why there is no answer yet. The pod is tried again.
	problem string
	// nodeAtFault is set if the cluster took the pod, and the node did not run it to its end.
	nodeAtFault bool
}

// runOnNode creates a pod, or reads its answer.
func (p *pass) runOnNode(ctx context.Context, run nodePod) (podOutcome, error) {
	name := "the " + run.program
	pod := p.workloads.probes[run.meta.Name]
	switch {
	case p.probeImage == "":
		return podOutcome{problem: name + " has no image; start the controller with --probe-image, or set spec.probe to false"}, nil
	case pod == nil:
		pod = newNodePod(run.meta, run.program, p.probeImage, run.node)
		if err := p.client.Create(ctx, pod); err != nil {
			return p.started(name, err)
		}
	case !p.hasRequest(pod) && pod.Status.Phase != corev1.PodSucceeded && (finished(pod) || !p.keepFor(pod, probeDeadline)):
		// The controller may have stopped between the pod and its Secret, so only a new pod says anything about the node.
		return podOutcome{}, nil
	case finished(pod):
		end := terminatedState(pod)
		if end != nil && end.ExitCode == 0 {
			return podOutcome{ended: pod, report: end.Message}, nil
		}
		p.keepFor(pod, retryInterval)
		return podOutcome{problem: name + " failed, and is tried again: " + failureReason(pod, end), nodeAtFault: true}, nil
	case waitingReason(pod) != "":
		p.keepFor(pod, probeDeadline)
		return podOutcome{problem: name + " cannot start: " + waitingReason(pod), nodeAtFault: true}, nil
	case !p.keepFor(pod, probeDeadline):
		return podOutcome{problem: fmt.Sprintf("%s did not finish within %s, and is tried again", name, probeDeadline), nodeAtFault: true}, nil
	}
	return p.started(name, p.ensureRequestSecret(ctx, pod, run.request))
}

// started returns the outcome of a pod that is on its way, given the error from starting it.
func (p *pass) started(name string, err error) (podOutcome, error) {
	if isRejection(err) {
		p.wakeAt(p.now.Add(retryInterval))
		return podOutcome{problem: fmt.Sprintf("the cluster refuses %s: %v", name, err)}, nil
	}
	return podOutcome{}, client.IgnoreAlreadyExists(err)
}

// hasRequest reports whether this process knows that a pod's Secret exists.
func (c *Checker) hasRequest(pod *corev1.Pod) bool {
	_, known := c.podsWithRequest.Get(pod.UID)
	return known
}

// ensureRequestSecret creates the Secret that a pod mounts its request from. The pod is created first so that it can
// own the Secret: wherever the controller crashes, no orphaned Secret is left.
func (c *Checker) ensureRequestSecret(ctx context.Context, pod *corev1.Pod, request func() ([]byte, error)) (err error) {
	if c.hasRequest(pod) {
		return nil
	}
	secret := secretOf(pod)
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}}
	if secret.Data[requestKey], err = request(); err != nil {
		return err
	}
	if err := client.IgnoreAlreadyExists(c.client.Create(ctx, secret)); err != nil {
		return err
	}
	c.podsWithRequest.Add(pod.UID, nil)
	return nil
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

func newNodePod(meta metav1.ObjectMeta, program, image, node string) *corev1.Pod {
	pod := hostNetworkPod(meta, node, corev1.Container{
		Name:                     program,
		Image:                    image,
		Args:                     []string{"node", program, hostDir, path.Join(requestDir, requestKey), corev1.TerminationMessagePathDefault},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			Privileged: new(true), RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true),
		},
		VolumeMounts: []corev1.VolumeMount{
			// CRI-O refuses recursiveReadOnly on a path that holds its own storage, even as IfPossible.
			{Name: "host", MountPath: hostDir, ReadOnly: program == ProbeProgram},
			{Name: "request", MountPath: requestDir, ReadOnly: true},
		},
	})
	// /proc/sys shows the IPC parameters of whoever reads it, and systemctl and rpm-ostree need to see the node's systemd.
	pod.Spec.HostIPC, pod.Spec.HostPID = true, true
	pod.Spec.Volumes = []corev1.Volume{
		{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}},
		// The Secret of an earlier pod of this name may still await garbage collection.
		{Name: "request", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: meta.Name + "-" + rand.String(5)}}},
	}
	return pod
}

// hostNetworkPod returns a pod for the probe's namespace. It runs on a node whose pod network is broken, and sees the node's
// network parameters in /proc/sys.
func hostNetworkPod(meta metav1.ObjectMeta, node string, container corev1.Container) *corev1.Pod {
	metav1.SetMetaDataAnnotation(&meta, "openshift.io/required-scc", "privileged")
	spec := pinnedPod(node, container, probeDeadline)
	spec.ServiceAccountName, spec.HostNetwork = probeServiceAccount, true
	// With no grace period, the pod can be removed from a node that is down.
	spec.TerminationGracePeriodSeconds = new(int64(0))
	return &corev1.Pod{ObjectMeta: meta, Spec: spec}
}

// failureReason says why a pod left no report.
func failureReason(pod *corev1.Pod, end *corev1.ContainerStateTerminated) string {
	if end == nil {
		return cmp.Or(pod.Status.Reason, "its container did not run to its end")
	}
	return cmp.Or(end.Message, pod.Status.Reason, end.Reason)
}
