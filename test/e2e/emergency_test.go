package e2e

import (
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
)

func TestCLIStartsAFixWhileAnEarlierCommitWaitsForTheMasters(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, closed+noSoak)}
	awaitMasters := func(revision string) {
		o.Until("the workers are done, and the master waits", func(rollout *v1alpha1.Rollout) bool {
			status := rollout.Status
			return status.Revision == revision && status.Stages[0].Step == v1alpha1.StepDone && status.Phase == v1alpha1.PhaseWaiting && status.Until != nil
		})
	}
	first := o.Push(both("first"))
	o.AwaitReason(policy.WindowClosed)
	o.does("promote --now --pool worker", "may skip the windows")
	awaitMasters(first)

	change := both("first")
	change["worker.yaml"] = site("worker", "fix")["worker.yaml"]
	fix := o.Push(change)
	o.isTold("promote --now --pool worker", "`perch promote --now --revision "+fix[:7]+"` starts it at once")
	o.does("promote --now --pool worker --revision "+fix, "commit "+fix[:7]+" may skip the windows of pool worker")
	awaitMasters(fix)
	o.ExpectReboots(o.Each(2, "worker"))
	if got := o.File("worker-1", "/etc/site.conf"); got != "fix" {
		t.Errorf("worker-1 has %q", got)
	}

	o.does("promote --now", "pool master: 1 reboot")
	o.Await(fix, v1alpha1.PhaseComplete)
	o.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 2, "master-0": 1})
}

func TestCLILetsReturnedNodesCatchUpOutsideTheWindowsOnce(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 3}, closed+noSoak)}
	o.does("skip worker-1 worker-2", "skipped")
	revision := o.Push(site("worker", "fix"))
	o.AwaitReason(policy.WindowClosed)
	o.does("promote --now", "may skip the windows")
	o.Await(revision, v1alpha1.PhaseComplete)
	o.isTold("promote --now", "there is nothing to promote")

	o.does("skip --undo worker-1", "no longer skipped")
	awaitDeferred(o.Rollout, "worker-1:Returned", "worker-2:Skipped")
	o.does("promote --now --pool worker", "the nodes that have returned may skip the windows of pool worker")
	awaitDeferred(o.Rollout, "worker-2:Skipped")

	o.does("skip --undo worker-2", "no longer skipped")
	awaitDeferred(o.Rollout, "worker-2:Returned")
	o.Settle()
	o.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
}
