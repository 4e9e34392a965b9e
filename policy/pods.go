package policy

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A crash loop backs off for at most five minutes, so a pod that has run longer than this is not in one.
const crashLoopHorizon = 10 * time.Minute

// UnreadyDaemonSets returns the DaemonSets whose pods on a node are unhealthy before a change, so that the change is not
// blamed for them.
func UnreadyDaemonSets(pods []corev1.Pod, now time.Time) []string {
	var unhealthy []string
	for i := range pods {
		pod := &pods[i]
		if name := daemonSetOf(pod); name != "" && ((!podReady(pod) && !starting(pod, now)) || crashLooping(pod, now)) {
			unhealthy = append(unhealthy, name)
		}
	}
	slices.Sort(unhealthy)
	return slices.Compact(unhealthy)
}

// daemonSetHealth returns a pod that is not ready, if any, and the sum of all restarts.
func daemonSetHealth(pods []corev1.Pod, excused []string) (unready string, restarts int32) {
	for i := range pods {
		pod := &pods[i]
		if name := daemonSetOf(pod); name == "" || slices.Contains(excused, name) {
			continue
		}
		if unready == "" && !podReady(pod) {
			unready = pod.Namespace + "/" + pod.Name
		}
		for _, container := range pod.Status.ContainerStatuses {
			restarts += container.RestartCount
		}
	}
	return unready, restarts
}

// lastRestarted names the DaemonSet pod whose container ended last.
func lastRestarted(pods []corev1.Pod, excused []string) string {
	var name string
	var last time.Time
	for i := range pods {
		pod := &pods[i]
		if owner := daemonSetOf(pod); owner == "" || slices.Contains(excused, owner) {
			continue
		}
		for _, container := range pod.Status.ContainerStatuses {
			var ended time.Time
			if terminated := container.LastTerminationState.Terminated; terminated != nil {
				ended = terminated.FinishedAt.Time
			}
			if container.RestartCount > 0 && (name == "" || ended.After(last)) {
				name, last = pod.Namespace+"/"+pod.Name, ended
			}
		}
	}
	return name
}

// daemonSetOf returns the name of a pod's DaemonSet, or "". A static pod, such as a master's etcd, counts as a DaemonSet
// of its own.
func daemonSetOf(pod *corev1.Pod) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case owner == nil || pod.Status.Phase == corev1.PodSucceeded:
	case owner.Kind == "DaemonSet":
		return pod.Namespace + "/" + owner.Name
	case owner.Kind == "Node":
		return pod.Namespace + "/" + strings.TrimSuffix(pod.Name, "-"+owner.Name)
	}
	return ""
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// crashLooping recognizes a crash loop even while the pod is briefly ready between two crashes. A container that a reboot
// ended does not count: it had run for long, or has restarted only once.
func crashLooping(pod *corev1.Pod, now time.Time) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
		last := container.LastTerminationState.Terminated
		return container.RestartCount > 1 && last != nil && last.Reason != "Unknown" &&
			now.Sub(last.FinishedAt.Time) < crashLoopHorizon &&
			last.FinishedAt.Sub(last.StartedAt.Time) < crashLoopHorizon
	})
}

// starting reports whether a pod is merely not ready yet, as after a reboot. Such a pod stays out of the baseline, or a
// change could break it unnoticed.
func starting(pod *corev1.Pod, now time.Time) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
		running, waiting := container.State.Running, container.State.Waiting
		switch {
		case container.Ready:
			return false
		case running != nil:
			return now.Sub(running.StartedAt.Time) < crashLoopHorizon
		}
		return waiting != nil && (waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing") &&
			slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
				return condition.Type == corev1.PodReady && now.Sub(condition.LastTransitionTime.Time) < crashLoopHorizon
			})
	})
}
