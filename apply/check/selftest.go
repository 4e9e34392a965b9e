package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

// TryProbe runs a probe pod with an empty request on a node, waits for its report, and deletes the pod. It needs only the
// controller's rights. The context bounds the wait.
func TryProbe(ctx context.Context, c client.Client, namespace, image, node string) (report probe.Report, err error) {
	// Without RolloutLabel, the controller does not take the pod for a leftover of its own.
	checker := &Checker{client: c, podsWithRequest: lru.New(1)}
	pod := newNodePod(metav1.ObjectMeta{
		Namespace: namespace, Name: ProbeCheck + "-" + rand.String(12), Labels: map[string]string{CheckLabel: ProbeCheck},
	}, ProbeProgram, image, node)
	if err := c.Create(ctx, pod); err != nil {
		return report, fmt.Errorf("the cluster refuses the probe: %w", err)
	}
	defer func() { err = errors.Join(err, checker.removeProbe(context.WithoutCancel(ctx), pod)) }()
	if err := checker.ensureRequestSecret(ctx, pod, encoder(probe.Request{})); err != nil {
		return report, fmt.Errorf("the cluster refuses the probe's Secret: %w", err)
	}

	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList // The controller may list pods, but not get one.
		if err := c.List(ctx, &pods, client.InNamespace(namespace), client.MatchingFields{"metadata.name": pod.Name}); err != nil || len(pods.Items) == 0 {
			return false, err
		}
		pod = &pods.Items[0]
		return finished(pod) || waitingReason(pod) != "", nil
	})
	switch end := terminatedState(pod); {
	case waitingReason(pod) != "":
		return report, errors.New("the probe cannot start: " + waitingReason(pod))
	case err != nil && ctx.Err() != nil:
		return report, fmt.Errorf("the probe's pod is still %s", pod.Status.Phase)
	case err != nil:
		return report, err
	case end == nil || end.ExitCode != 0:
		return report, errors.New("the probe failed: " + failureReason(pod, end))
	case json.Unmarshal([]byte(end.Message), &report) != nil:
		return report, errors.New("the probe left no valid report")
	}
	return report, nil
}

// ErrUnreachable marks a query that did not get as far as its server.
var ErrUnreachable = errors.New("the server cannot be reached")

// TryQuery runs a check's query once, with placeholder names for the node and the pool. It succeeds if the server answers at
// all.
func TryQuery(ctx context.Context, secrets client.Reader, check v1alpha1.PrometheusCheck) error {
	check.Query = expand(check.Query, "worker", []string{"node"})
	switch answer := (prometheus{secrets: secrets}).read(ctx, check); {
	case answer.unreachable:
		return fmt.Errorf("%w: %s", ErrUnreachable, answer.Message)
	case !answer.answered:
		return errors.New(answer.Message)
	}
	return nil
}
