package check

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// pinnedPod returns a pod spec that runs a container once on a node, whatever the node's taints. The pod requests no
// resources, because the kubelet would reject it on a node whose resources are fully requested.
func pinnedPod(node string, container corev1.Container, deadline time.Duration) corev1.PodSpec {
	return corev1.PodSpec{
		NodeName:                     node,
		Containers:                   []corev1.Container{container},
		RestartPolicy:                corev1.RestartPolicyNever,
		ActiveDeadlineSeconds:        new(int64(deadline.Seconds())),
		Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
	}
}

// waitingReason says why a pod's container cannot start, or returns "".
func waitingReason(pod *corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		switch waiting := container.State.Waiting; {
		case waiting == nil || waiting.Reason == "ContainerCreating":
		case waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff": // The kubelet alternates between these.
			return "cannot pull the image " + container.Image
		default:
			return waiting.Reason + ": " + waiting.Message
		}
	}
	return ""
}

// terminatedState returns how a pod's container ended. It returns nil if the container never ran, or if the pod was evicted
// or deleted.
func terminatedState(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		end := container.State.Terminated
		if end != nil && end.Reason != "ContainerStatusUnknown" && end.Reason != "StartError" && pod.DeletionTimestamp == nil {
			return end
		}
	}
	return nil
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
