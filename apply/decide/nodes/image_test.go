package nodes_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

// A changed Containerfile gives a stage whose two targets have the same config.
func TestANodeMovesBetweenTwoImagesOfOneConfig(t *testing.T) {
	before, candidate := machineconfig.Target{Config: statetest.Old, Image: "old"}, machineconfig.Target{Config: statetest.Old, Image: "new"}
	f := statetest.At(v1alpha1.StepCanary)
	f.Rollout.Spec.Probe = nil
	f.Stage().SetBefore(before)
	f.Stage().SetCandidate(candidate)
	for _, node := range f.Cluster.Nodes {
		node.Annotations[machineconfig.CurrentImage], node.Annotations[machineconfig.DesiredImage] = before.Image, before.Image
	}
	// decide saves the status that a step leaves, and makes its writes to the canary.
	decide := func(step func(*state.Snapshot) state.Result) {
		s := f.Snapshot()
		for _, write := range step(s).Writes {
			f.Cluster.Nodes[0] = write.After.(*corev1.Node)
		}
		*f.Status = *s.Status
	}
	update := func(s *state.Snapshot) state.Result {
		m := manager(s)
		return m.UpdateTasks().Then(m.Update(s.Members("worker")[:1], m.StageAssignment(s.Stage("worker"), candidate)))
	}
	expect := func(want string) {
		t.Helper()
		move := f.Status.Moves[0]
		if got := fmt.Sprint(machineconfig.Desired(f.Cluster.Nodes[0]).Image, " ", move.State, " ", move.Leaving()); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}

	decide(update)
	f.Status.Tasks[0].TaskResult = passed()
	decide(update)
	expect("new Moving [{rendered-worker-old old}]")

	f.Status.Moves[0].State = v1alpha1.MoveFailed
	decide(func(s *state.Snapshot) state.Result { return manager(s).Rescue() })
	decide(func(s *state.Snapshot) state.Result { return manager(s).Verify() })
	expect("old Rescuing [{rendered-worker-old new}]")
}
