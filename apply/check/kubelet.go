package check

import (
	"context"
	"errors"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"nodeperch.dev/perch/trigger"
)

// ReadLog asks the API server for the start of a pod's log, which the API server gets from the kubelet of the pod's node.
type ReadLog func(ctx context.Context, pod *corev1.Pod) error

// A firewall that drops packets gives no answer at all.
const kubeletTimeout = 10 * time.Second

// kubelets finds out in the background whether the API server can reach a node's kubelet. A node that it cannot reach stays
// Ready, while `oc logs`, `oc exec` and `oc debug` fail. Reading the log of Perch's own pod takes that way, and needs no right
// on nodes/proxy, which would also allow commands in every pod.
type kubelets struct {
	readLog  ReadLog
	finished *trigger.Trigger
	// attempts holds the attempt for each pod, by the pod's UID.
	attempts *lru.Cache
}

// poll starts the attempt for a pod, or returns how it stands.
func (k kubelets) poll(ctx context.Context, pod *corev1.Pod) attempt {
	if known, ok := k.attempts.Get(pod.UID); ok {
		return known.(attempt)
	}
	k.attempts.Add(pod.UID, attempt{pending: true})
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kubeletTimeout)
		defer cancel()
		k.attempts.Add(pod.UID, judgeLogRequest(k.readLog(ctx, pod)))
		k.finished.Enqueue(pod.Labels[RolloutLabel])
	}()
	return attempt{pending: true}
}

// judgeLogRequest counts only a failure to connect. Any other error is about rights or certificates, or comes from the kubelet itself.
func judgeLogRequest(err error) attempt {
	if err == nil {
		return attempt{worked: true}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return attempt{failure: "the API server gets no answer from the kubelet"}
	}
	if cause := regexp.MustCompile(`containerLogs.*(connection refused|connection reset|no route to host|network is unreachable|timeout)`).FindStringSubmatch(err.Error()); cause != nil {
		return attempt{failure: "the API server cannot reach the kubelet: " + cause[1]}
	}
	return attempt{}
}
