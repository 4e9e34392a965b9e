package e2e

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

func awaitTainted(r *harness.Rollout, want ...string) {
	r.T.Helper()
	r.Eventually("just the nodes that are still to be drained have the taint", func() bool {
		var got []string
		for _, node := range r.State().Nodes {
			if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.UpdatePendingTaint }) {
				got = append(got, node.Name)
			}
		}
		return slices.Equal(got, want)
	})
}

func TestNodesThatABudgetBlocksGoLast(t *testing.T) {
	r := begin(t, small(), noSoak)
	allow := forbidEviction(r, "worker-0")
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonProgressing, "worker-0 is draining")
	r.ExpectReboots(map[string]int{"worker-1": 1, "worker-2": 1})
	allow()
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectTidy()
}

func TestTheTaintIsThereOnlyWhileNodesMove(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 3, Workers: 4}, noSoak+noonWindow)
	unblock := blockDrain(r, "worker-3")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-3")
	awaitTainted(r, "worker-1", "worker-2")

	r.Clock.Step(time.Hour)
	unblock()
	opens := r.AwaitReason(policy.WindowClosed).Status.Until
	awaitTainted(r)
	r.Clock.SetTime(opens.Time)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectTidy()
}
