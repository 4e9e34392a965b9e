package simulator

import (
	"context"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// host is what a node has beside its Node object.
type host struct {
	machine Machine
	// simulated is the same machine, or nil for one with a real kubelet.
	simulated *simulatedMachine
	// bootID is that of the boot in which the daemon asked for a reboot.
	bootID string
	onDisk *mcfgv1.MachineConfig
	// reboots counts the times that it went down, and boots those that it came back.
	reboots, boots int

	phase         phase
	deadline      time.Time
	target        *mcfgv1.MachineConfig
	targetReboots bool
	degraded      bool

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

// pollMachine is how often the daemon asks a real machine for its status.
const pollMachine = 200 * time.Millisecond

// maxCrashes ends a crash loop's restarts, so that the simulation comes to rest.
const maxCrashes = 10

// Reboots returns how often each node has gone down for a reboot, those that have left included.
func (c *Cluster) Reboots() map[string]int {
	reboots := make(map[string]int, len(c.hosts))
	for name, host := range c.hosts {
		reboots[name] = host.reboots
	}
	return reboots
}

// OnDisk returns the rendered config that was last written to a node, or nil if there is no such node.
// It is ahead of the node's currentConfig during an update. The caller must not change it.
func (c *Cluster) OnDisk(node string) *mcfgv1.MachineConfig {
	if host := c.hosts[node]; host != nil {
		return host.onDisk
	}
	return nil
}

// reportHealth is the kubelet's part of a step. It returns when the pod's health next changes.
func (u update) reportHealth(ctx context.Context) (next time.Time, err error) {
	if u.simulated == nil {
		return u.now.Add(pollMachine), nil
	}
	node := nodeReport{corev1.ConditionUnknown, u.boots}
	if u.phase != rebooting {
		node.ready = conditionStatus(!u.hasFault(u.node, u.onDisk, NotReady))
	}
	if node != u.nodeReport {
		if err := editStatus(ctx, u.api, u.node, func(n *corev1.Node) { node.writeTo(n, u.now) }); err != nil {
			return noRequeue(err)
		}
		u.nodeReport = node
	}

	report, next := u.runPod(node.ready == corev1.ConditionTrue)
	if report != u.podReport {
		pod := &corev1.Pod{}
		if err = u.api.Get(ctx, agentKey(u.node.Name), pod, shared); err == nil {
			err = editStatus(ctx, u.api, pod, func(pod *corev1.Pod) { report.writeTo(pod, u.now) })
		}
		if client.IgnoreNotFound(err) != nil {
			return noRequeue(err)
		}
		u.podReport = report
	}
	return next, nil
}

func (u update) runPod(nodeIsReady bool) (report podReport, next time.Time) {
	switch {
	case !nodeIsReady:
	case u.now.Before(u.podStarts):
		next = u.podStarts
	case !u.hasFault(u.node, u.onDisk, CrashLoop):
		report.ready, u.crashes = true, 0
	default:
		report.crashing = true
		if u.crashes < maxCrashes && !u.now.Before(u.nextCrash) {
			u.crashes++
			u.restarts++
			u.nextCrash = u.now.Add(u.options.Delays.Retry)
		}
		if u.crashes < maxCrashes {
			next = u.nextCrash
		}
	}
	report.restarts = u.restarts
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
