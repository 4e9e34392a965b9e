package e2e

import (
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/test/harness"
)

func TestEachGateNeedsItsOwnApprovalForThatDigest(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: small()})
	c.Commit("Begin", files{"prod/worker.yaml": site("worker", "one")["worker.yaml"]})
	r := c.Create("prod", "stages: [{pool: worker, approval: Manual, canary: {soak: 0s}}]")
	first := r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "first plan")

	revision := r.Push(site("worker", "two"))
	r.Await(revision, v1alpha1.PhaseWaiting)
	r.SteerTo(first.Status.Digest, v1alpha1.PromoteAnnotation)
	awaitEvent(r, v1alpha1.ReasonRequestIgnored, first.Status.Digest)
	r.ExpectReboots(nil)

	r.Steer(v1alpha1.PromoteAnnotation)
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "ready for promotion")
	r.ExpectReboots(map[string]int{"worker-0": 1})
	r.Steer(v1alpha1.PromoteAnnotation)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestRemovingEverythingNeedsApproval(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.Await(r.Push(site("worker", "one")), v1alpha1.PhaseComplete)
	revision := r.Push(files{"worker.yaml": ""})
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "removes everything")
	r.Steer(v1alpha1.PromoteAnnotation)
	r.Await(revision, v1alpha1.PhaseComplete)
	expectFile(r, "", r.Each(1, "worker"))
}

func TestSuspendMovesNoFurtherNodeAndKeepsTheHolds(t *testing.T) {
	r := begin(t, small(), noSoak)
	unblock := blockDrain(r, "worker-1")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-1")
	awaitNoPlayground(r)
	r.Patch("spec: {suspend: true}")
	r.AwaitReason(v1alpha1.ReasonSuspended, "Finishing by hand")
	unblock()
	r.Eventually("the node in flight is done", func() bool { return !r.Node("worker-1").Spec.Unschedulable })
	r.Settle()
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
	expectHeld(r, "worker")

	r.Patch("spec: {suspend: false}")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
	r.ExpectTidy()
}

func TestNewDigestReplacesOneInItsCanary(t *testing.T) {
	for _, strategy := range []string{"Playground", "InPlace"} {
		t.Run(strategy, func(t *testing.T) {
			r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: "+strategy+"}}]")
			r.Await(r.Push(site("worker", "one")), v1alpha1.PhaseSoaking)
			revision := r.Push(site("worker", "two"))
			r.Await(revision, v1alpha1.PhaseSoaking)
			endSoak(r, "worker")
			r.Await(revision, v1alpha1.PhaseComplete)
			r.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 1, "worker-2": 1})
			expectFile(r, "two", r.Each(1, "worker"))
			r.ExpectTidy()
		})
	}
}

func TestCommitsDuringPromotion(t *testing.T) {
	push := func(r *harness.Rollout, change files) string {
		revision := r.Push(change)
		r.Until("the commit is seen", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Latest.Revision == revision })
		return revision
	}
	t.Run("only the newest waits its turn", func(t *testing.T) {
		r := begin(t, small(), noSoak)
		unblock := blockDrain(r, "worker-1")
		first := r.Push(site("worker", "one"))
		awaitDrain(r, "worker-1")
		push(r, site("worker", "two"))
		push(r, files{"worker.yaml": "kind: ["})
		awaitEvent(r, v1alpha1.ReasonRejected, "worker.yaml")
		newest := push(r, site("worker", "three"))
		r.Await(first, v1alpha1.PhasePromoting)
		unblock()
		r.Await(newest, v1alpha1.PhaseComplete)
		r.ExpectReboots(r.Each(2, "worker"))
	})
	t.Run("a revert aborts", func(t *testing.T) {
		r := begin(t, small(), noSoak+"probe: false") // With the probe, calling the drain back would race with its end.
		unblock := blockDrain(r, "worker-1")
		first := r.Push(site("worker", "one"))
		awaitDrain(r, "worker-1")
		revert := r.Push(files{"worker.yaml": ""})
		r.Await(first, v1alpha1.PhaseRollingBack)
		unblock()
		r.Await(revert, v1alpha1.PhaseComplete)
		r.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 2})
		r.ExpectTidy()
	})
}
