package e2e

import (
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/test/harness"
)

func TestAMistakeInAFileIsRefusedOnlyWhileItIsNew(t *testing.T) {
	r := begin(t, small(), noSoak)
	mistake := harness.MachineConfig("60-panic", "worker", "/etc/sysctl.d/99-panic.conf", "kernel.panic = 0")
	r.Await(r.Push(files{"panic.yaml": mistake}), v1alpha1.PhaseRejected)
	r.AwaitReason(v1alpha1.ReasonRejected, "prod/panic.yaml:12", "[kubelet-sysctl]")
	r.ExpectReboots(nil)

	t.Log("The waiver lets it through, and taking that away again reboots no node.")
	waived := strings.Replace(mistake, "metadata:", "metadata:\n  annotations: {"+v1alpha1.SkipChecksAnnotation+": kubelet-sysctl}", 1)
	r.Await(r.Push(files{"panic.yaml": waived}), v1alpha1.PhaseComplete)
	r.Await(r.Push(files{"panic.yaml": mistake}), v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))

	t.Log("It is live now, so it only warns.")
	live := r.Await(r.Push(site("worker", "a")), v1alpha1.PhaseComplete)
	if notes := strings.Join(live.Status.Plan.Notes, "\n"); !strings.Contains(notes, "warning: prod/panic.yaml:12") {
		t.Errorf("the notes are %q, want a warning", notes)
	}

	t.Log("A rollback may bring it back.")
	mended := r.Push(files{"panic.yaml": ""})
	r.Await(mended, v1alpha1.PhaseComplete)
	r.SteerTo(live.Status.Digest, v1alpha1.RollbackAnnotation)
	r.Await(mended, v1alpha1.PhaseRolledBack)
	if r.MachineConfig("60-panic") == nil {
		t.Error("the config is not back")
	}
}
