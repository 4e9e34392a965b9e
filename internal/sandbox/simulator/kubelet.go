package simulator

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kubelet is the simulated kubelet of a node.
type kubelet struct {
	// The DaemonSet's pod.
	podStarts, nextCrash time.Time
	restarts, crashes    int32

	// What the kubelet last reported. It writes only changes, so a status set by hand stands until then.
	nodeReport nodeReport
	podReport  podReport
}

type nodeReport struct {
	ready corev1.ConditionStatus
	boots int
}

type podReport struct {
	ready, crashing bool
	restarts        int32
}

// maxCrashes ends a crash loop's restarts, so that the simulation comes to rest.
const maxCrashes = 10

// runKubelet reports the health of a simulated node and its pod. It returns when the pod's health next changes.
func (s daemonStep) runKubelet(ctx context.Context) (next time.Time, err error) {
	node := nodeReport{corev1.ConditionUnknown, s.simulated.boots - 1}
	if s.machine.Status(ctx).DaemonID != "" {
		node.ready = conditionStatus(!s.hasFault(s.node, s.onDisk, NotReady))
	}
	if node != s.nodeReport {
		if err := editStatus(ctx, s.api, s.node, func(n *corev1.Node) { node.writeTo(n, s.now) }); err != nil {
			return noRequeue(err)
		}
		s.nodeReport = node
	}

	report, next := s.runPod(node.ready == corev1.ConditionTrue)
	if report != s.podReport {
		pod := &corev1.Pod{}
		if err = s.api.Get(ctx, agentKey(s.node.Name), pod, shared); err == nil {
			err = editStatus(ctx, s.api, pod, func(pod *corev1.Pod) { report.writeTo(pod, s.now) })
		}
		if client.IgnoreNotFound(err) != nil {
			return noRequeue(err)
		}
		s.podReport = report
	}
	return next, nil
}

func (s daemonStep) runPod(nodeIsReady bool) (report podReport, next time.Time) {
	switch {
	case !nodeIsReady:
	case s.now.Before(s.podStarts):
		next = s.podStarts
	case !s.hasFault(s.node, s.onDisk, CrashLoop):
		report.ready, s.crashes = true, 0
	default:
		report.crashing = true
		if s.crashes < maxCrashes && !s.now.Before(s.nextCrash) {
			s.crashes++
			s.restarts++
			s.nextCrash = s.now.Add(s.options.Delays.Retry)
		}
		if s.crashes < maxCrashes {
			next = s.nextCrash
		}
	}
	report.restarts = s.restarts
	return report, next
}

func (r nodeReport) writeTo(node *corev1.Node, now time.Time) {
	node.Status.NodeInfo.BootID = fmt.Sprintf("%s-boot-%d", node.Name, r.boots)
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: r.ready, LastHeartbeatTime: stamp(now), LastTransitionTime: stamp(now)}
	ready.Reason = map[corev1.ConditionStatus]string{
		corev1.ConditionTrue: "KubeletReady", corev1.ConditionFalse: "KubeletNotReady", corev1.ConditionUnknown: "NodeStatusUnknown",
	}[r.ready]
	node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	node.Status.Conditions = append(node.Status.Conditions, ready)
}

func (r podReport) writeTo(pod *corev1.Pod, now time.Time) {
	container := corev1.ContainerStatus{
		Name: agent, Image: agentImage, Ready: r.ready, Started: ptr.To(!r.crashing), RestartCount: r.restarts,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(now)}},
	}
	if r.crashing {
		container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	}
	pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{container}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: conditionStatus(r.ready), LastTransitionTime: stamp(now)}}
}
