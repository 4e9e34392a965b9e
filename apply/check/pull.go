package check

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// attempt is what came of trying something on a node.
type attempt struct {
	pending bool
	// failedBefore is set if it was not tried, because it had failed at the baseline.
	failedBefore bool
	// worked and failure are both unset if the attempt says nothing about the node.
	worked  bool
	failure string
}

// pullImage has a canary pull Perch's image from its registry. After a reload of CRI-O, running pods stay healthy even if
// nothing can be pulled any more, and the probe's own pod starts from the node's cache.
func (r *round) pullImage(ctx context.Context, node string) (attempt, error) {
	meta := r.lookMeta("pull", node)
	pod := r.workloads.probes[meta.Name]
	if pod == nil {
		err := r.client.Create(ctx, hostNetworkPod(meta, node, corev1.Container{
			Name: "pull", Image: r.probeImage, ImagePullPolicy: corev1.PullAlways, Args: []string{"version"},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		}))
		if isRejection(err) {
			r.wakeAt(r.now.Add(retryInterval))
			return attempt{pending: true}, nil // The probe's pod is refused too, and says why.
		}
		return attempt{pending: true}, client.IgnoreAlreadyExists(err)
	}
	// The kubelet backs off for up to five minutes, so a new pod asks the registry again sooner.
	if reason := waitingReason(pod); reason != "" {
		r.keepFor(pod, retryInterval)
		return attempt{failure: reason}, nil
	}
	if terminatedState(pod) != nil {
		r.keepUntilStored(pod)
		return attempt{worked: true}, nil
	}
	if !r.keepFor(pod, probeDeadline) {
		return attempt{failure: "cannot pull the image " + r.probeImage + " within " + probeDeadline.String()}, nil
	}
	return attempt{pending: true}, nil
}
