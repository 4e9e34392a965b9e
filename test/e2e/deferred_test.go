package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

func setCordon(r *harness.Rollout, node string, cordoned bool) {
	r.T.Helper()
	r.PatchObject(&corev1.Node{ObjectMeta: named(node)}, fmt.Sprintf("spec: {unschedulable: %t}", cordoned))
}

func setSkip(r *harness.Rollout, node, value string) {
	r.T.Helper()
	r.PatchObject(&corev1.Node{ObjectMeta: named(node)}, "metadata: {labels: {"+v1alpha1.SkipLabel+": "+value+"}}")
}

// awaitDeferred waits until the deferred nodes, each written as NAME:REASON, are these.
func awaitDeferred(r *harness.Rollout, want ...string) {
	r.T.Helper()
	r.Until(fmt.Sprintf("the deferred nodes are %q", want), func(rollout *v1alpha1.Rollout) bool {
		var got []string
		for _, deferred := range rollout.Status.Deferred {
			got = append(got, deferred.Node+":"+string(deferred.Reason))
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), want)
	})
}

func awaitReleased(r *harness.Rollout) {
	r.T.Helper()
	r.Until("no pool is held", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Held) == 0 })
	r.Eventually("pool worker is not paused", func() bool { return !r.Pool("worker").Spec.Paused })
	r.ExpectTidy()
}

// beginWithACordon returns a Rollout whose pool has room for a second node to be out of service, beside worker-1.
func beginWithACordon(t *testing.T, spec string) *harness.Rollout {
	t.Helper()
	r := begin(t, small(), spec)
	r.PatchObject(r.Pool("worker"), "spec: {maxUnavailable: 2}")
	setCordon(r, "worker-1", true)
	return r
}

func TestACordonedNodeIsDeferredAndCatchesUpWithOneReboot(t *testing.T) {
	r := beginWithACordon(t, noSoak+noonWindow)
	expectCause(r, r.Await(r.Push(site("worker", "one")), v1alpha1.PhaseComplete), "except the deferred node worker-1 (Cordoned)")
	r.Await(r.Push(site("worker", "two")), v1alpha1.PhaseComplete)

	r.Fail(simulator.Fault{Effect: simulator.NotReady, Contains: "bad"})
	revision := r.Push(site("worker", "bad"))
	timeOutNotReady(r, "worker-0")
	r.Await(revision, v1alpha1.PhaseRolledBack)
	expectHeld(r, "worker")
	r.ExpectReboots(map[string]int{"worker-0": 4, "worker-2": 2})

	t.Log("The node returns after the window has closed, and goes to the newest good config in the next one.")
	r.Clock.Step(time.Hour)
	setCordon(r, "worker-1", false)
	awaitDeferred(r, "worker-1:Returned")
	r.Settle()
	r.ExpectReboots(map[string]int{"worker-0": 4, "worker-2": 2})
	r.Clock.SetTime(time.Date(2027, time.March, 2, 12, 0, 0, 0, time.UTC))
	awaitDeferred(r)
	awaitEvent(r, v1alpha1.ReasonNodeReturned, "worker-1")
	awaitReleased(r)
	expectFile(r, "two", r.Each(1, "worker"))
	r.ExpectReboots(map[string]int{"worker-0": 4, "worker-1": 1, "worker-2": 2})
}

func TestANodeThatIsOutCountsUntilItIsSkipped(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"worker-0"}})
	r.Eventually("worker-0 is NotReady", func() bool { return !policy.Ready(r.Node("worker-0")) })
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "`perch skip worker-0`")
	r.ExpectReboots(nil)

	setSkip(r, "worker-0", `"true"`)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.Heal()
	r.Eventually("worker-0 is Ready", func() bool { return policy.Ready(r.Node("worker-0")) })
	r.Settle()
	awaitDeferred(r, "worker-0:Skipped")
	r.ExpectReboots(map[string]int{"worker-1": 1, "worker-2": 1})

	setSkip(r, "worker-0", "null")
	awaitDeferred(r)
	awaitReleased(r)
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestASkippedMasterStillCountsForEtcd(t *testing.T) {
	r := begin(t, small(), noSoak)
	setCordon(r, "master-2", true)
	setSkip(r, "master-2", `"true"`)
	revision := r.Push(site("master", "new"))
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "master-2 is out of service", "quorum")
	r.ExpectReboots(nil)

	setCordon(r, "master-2", false)
	r.Await(revision, v1alpha1.PhaseComplete)
	awaitDeferred(r, "master-2:Skipped")
	r.ExpectReboots(map[string]int{"master-0": 1, "master-1": 1})
}

func TestDeletingADeferredNodeReleasesItsPool(t *testing.T) {
	r := beginWithACordon(t, noSoak)
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
	expectHeld(r, "worker")
	simulate(r, func(c *simulator.Cluster) error { return c.Leave(t.Context(), "worker-1") })
	awaitDeferred(r)
	awaitReleased(r)
}

func TestAnotherRolloutIsNotHeldUpByADeferredNode(t *testing.T) {
	a := beginWithACordon(t, noSoak)
	b := a.Begin("other", noSoak)
	a.Await(a.Push(site("worker", "a")), v1alpha1.PhaseComplete)
	b.Await(b.Push(files{"b.yaml": harness.MachineConfig("60-b", "worker", "/etc/b.conf", "b")}), v1alpha1.PhaseComplete)
	a.ExpectReboots(map[string]int{"worker-0": 2, "worker-2": 2})

	setCordon(a, "worker-1", false)
	awaitDeferred(a)
	awaitDeferred(b)
	awaitReleased(b)
	a.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 1, "worker-2": 2})
	expectFile(a, "a", a.Each(1, "worker"))
}

func TestAnAbortLeavesADeferredNodeAlone(t *testing.T) {
	r := beginWithACordon(t, "stages: [{pool: worker, canary: {soak: 0s}, waves: [{nodes: 2, approval: Manual}]}]")
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "wave 1 of 2")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	awaitDeferred(r)
	awaitReleased(r)
	r.ExpectReboots(map[string]int{"worker-0": 2, "worker-2": 2})
	if !r.Node("worker-1").Spec.Unschedulable {
		t.Error("someone else's cordon was lifted")
	}
}

func TestSomeoneElsesConfigReachesAPoolThatIsHeldForADeferredNode(t *testing.T) {
	r := beginWithACordon(t, noSoak)
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
	r.Apply(harness.MachineConfig("90-foreign", "worker", "/etc/foreign.conf", "foreign"))
	r.Eventually("the nodes in service have it", func() bool {
		return r.File("worker-0", "/etc/foreign.conf") != "" && r.File("worker-2", "/etc/foreign.conf") != ""
	})
	setCordon(r, "worker-1", false)
	awaitDeferred(r)
	awaitReleased(r)
	r.ExpectReboots(workers(2, 1, 2))
}

func TestANodeThatFailsAsItCatchesUpIsReported(t *testing.T) {
	r := beginWithACordon(t, noSoak)
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
	r.Script(podrunner.Script{System: func(s *podrunner.System) {
		if r.File(s.Node, "/etc/site.conf") == "new" {
			s.Units["site.service"] = probe.Failed
		}
	}})
	setCordon(r, "worker-1", false)
	r.AwaitReason(v1alpha1.ReasonNodeLost, "worker-1", "site.service")
	expectHeld(r, "worker")

	setSkip(r, "worker-1", `"true"`)
	r.AwaitReason(v1alpha1.ReasonSucceeded)
}

func TestCordoningACanaryThatHasPassedStopsNoPromotion(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {soak: 0s}, waves: [{nodes: 2, approval: Manual}]}]")
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	setCordon(r, "worker-0", true)
	r.Steer(v1alpha1.PromoteAnnotation)
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "`perch skip worker-0`")
	setSkip(r, "worker-0", `"true"`)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestAMasterCatchesUpOnlyWhileEtcdIsHealthy(t *testing.T) {
	r := begin(t, small(), noSoak)
	setSkip(r, "master-2", `"true"`)
	r.Await(r.Push(site("master", "new")), v1alpha1.PhaseComplete)
	simulate(r, func(c *simulator.Cluster) error { return c.SetOperatorDegraded(t.Context(), "etcd", true) })
	r.Settle()
	setSkip(r, "master-2", "null")
	awaitDeferred(r, "master-2:Returned")
	if status := r.Settle().Status; len(status.Tasks)+len(status.Moves) > 0 || r.Reboots()["master-2"] > 0 {
		t.Errorf("master-2 is on its way: %+v %+v", status.Tasks, status.Moves)
	}
	simulate(r, func(c *simulator.Cluster) error { return c.SetOperatorDegraded(t.Context(), "etcd", false) })
	awaitDeferred(r)
	r.ExpectReboots(r.Each(1, "master"))
}

func TestAPoolWhoseOnlyNodeIsOutDoesNotHoldUpWhatItInherits(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 1, Pools: []simulator.CustomPool{{Name: "infra", Nodes: 1}}}, noSoak)
	setCordon(r, "infra-0", true)
	expectCause(r, r.Await(r.Push(site("worker", "one")), v1alpha1.PhaseComplete), "except the deferred node infra-0 (Cordoned)")
	r.Await(r.Push(site("worker", "two")), v1alpha1.PhaseComplete)

	t.Log("No other pool can try the pool's own change.")
	change := site("infra", "own")
	change["worker.yaml"] = site("worker", "two")["worker.yaml"]
	revision := r.Push(change)
	r.AwaitReason(v1alpha1.ReasonInconclusive, "bring a node back")
	setCordon(r, "infra-0", false)
	r.Await(revision, v1alpha1.PhaseComplete)
	awaitReleased(r)
	r.ExpectReboots(map[string]int{"worker-0": 2, "infra-0": 1})
}

func TestANodeThatIsLostOnAChangeByOthersGoesBackOnceThatIsReverted(t *testing.T) {
	r := beginWithACordon(t, noSoak)
	setSkip(r, "worker-1", `"true"`)
	r.PatchObject(r.Pool("worker"), "spec: {maxUnavailable: 1}")
	revision := r.Push(site("worker", "good"))
	r.Await(revision, v1alpha1.PhaseComplete)
	before := configsOfNodes(r)

	r.Apply(harness.MachineConfig("60-bad", "worker", "/etc/bad.conf", "bad", breaks(simulator.NotReady)))
	timeOutNotReady(r, "worker-0")
	halted := last(r.AwaitReason(v1alpha1.ReasonNodeLost, "a change from outside Git", "Perch sends node worker-0 back")).Sequence
	r.Must(r.Client.Delete(t.Context(), r.MachineConfig("60-bad")))
	history := r.Until("the node is back", func(rollout *v1alpha1.Rollout) bool {
		return len(rollout.Status.Moves) == 0 && rollout.Status.Phase == v1alpha1.PhaseComplete
	}).Status.History
	if got := configsOfNodes(r); fmt.Sprint(got) != fmt.Sprint(before) {
		t.Errorf("the nodes run %v, want %v", got, before)
	}
	r.ExpectReboots(map[string]int{"worker-0": 3, "worker-2": 1})
	if i := slices.IndexFunc(history, func(t v1alpha1.Transition) bool { return t.Sequence > halted && t.Phase == v1alpha1.PhaseComplete }); i != len(history)-1 {
		t.Errorf("the Rollout was Complete before the node was back: %+v", history)
	}
}
