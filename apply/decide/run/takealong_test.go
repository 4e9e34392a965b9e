package run_test

import (
	"fmt"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

func TestAOneWayChangeByOthersCountsUntilItIsWithdrawn(t *testing.T) {
	for _, test := range []struct {
		name   string
		given  func(*statetest.Fixture)
		oneWay []bool
		want   string
	}{
		{"it arrives", func(*statetest.Fixture) {}, []bool{true}, "one-way true, needs approval true, waits here true"},
		{"it is withdrawn", func(*statetest.Fixture) {}, []bool{true, false}, "one-way false, needs approval false, waits here false"},
		{"a node has it", func(f *statetest.Fixture) { f.Status.Run.Irreversible = true }, []bool{true, false}, "one-way true, needs approval true, waits here true"},
		{"the stage has not begun", func(f *statetest.Fixture) { f.Stage().Step = v1alpha1.StepPending }, []bool{true}, "one-way true, needs approval true, waits here false"},
	} {
		f := statetest.At(v1alpha1.StepSoak)
		f.Status.Guarded = []v1alpha1.GuardedPool{{Name: "worker", Config: statetest.Old}}
		test.given(f)
		s := f.Snapshot()
		var waits bool
		for _, oneWay := range test.oneWay {
			waits = !run.NewMachine(s, objects.New(s, pools.New(s))).TakeAlong(func(string) bool { return oneWay }).Continues()
		}
		if got := fmt.Sprintf("one-way %t, needs approval %t, waits here %t", s.Status.Stages[0].OneWay, s.Status.Run.Approval != "", waits); got != test.want {
			t.Errorf("%s: %s", test.name, got)
		}
	}
}
