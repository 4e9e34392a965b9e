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

type guards struct {
	change          *v1alpha1.PendingChange
	oneWay, unknown bool
}

func (g guards) HasOneWayChange(string) bool { return g.oneWay }

func (g guards) ChangeByOthers(string) (*v1alpha1.PendingChange, bool) { return g.change, !g.unknown }

func TestThePlanCountsAChangeByOthersUntilItIsWithdrawn(t *testing.T) {
	theirs := func(disruption v1alpha1.Disruption) guards {
		return guards{change: &v1alpha1.PendingChange{
			Disruption: disruption, Cause: "/etc/theirs", Sources: []v1alpha1.ChangedSource{{Object: "MachineConfig 60-theirs", Action: "added"}},
		}}
	}
	f := statetest.At(v1alpha1.StepSoak)
	f.Status.Guarded = []v1alpha1.GuardedPool{{Name: "worker", Config: statetest.Old}}
	f.Status.Plan.Pools = []v1alpha1.PoolSummary{{Name: "worker", Disruption: v1alpha1.DisruptionReload, Cause: "/etc/ours"}}
	s := f.Snapshot()
	for _, step := range []struct {
		name   string
		guards guards
		want   string
	}{
		{"nothing is pending", guards{}, "Reload for /etc/ours, along [], 0 notices"},
		{"a milder change arrives", theirs(v1alpha1.DisruptionNone), "Reload for /etc/ours, along [MachineConfig 60-theirs added], 1 notices"},
		{"it comes to need a reboot", theirs(v1alpha1.DisruptionReboot), "Reboot for /etc/theirs, along [MachineConfig 60-theirs added], 1 notices"},
		{"it stays", theirs(v1alpha1.DisruptionReboot), "Reboot for /etc/theirs, along [MachineConfig 60-theirs added], 0 notices"},
		{"the pool is being rendered", guards{unknown: true}, "Reboot for /etc/theirs, along [MachineConfig 60-theirs added], 0 notices"},
		{"it is withdrawn", guards{}, "Reload for /etc/ours, along [], 1 notices"},
	} {
		result, plan := run.NewMachine(s, objects.New(s, pools.New(s))).TakeAlong(step.guards), &s.Status.Plan
		if got := fmt.Sprintf("%s for %s, along [%s], %d notices", plan.Pools[0].Disruption, plan.Pools[0].Cause, plan.TakenAlong, len(result.Notices)); got != step.want {
			t.Errorf("%s: %s", step.name, got)
		}
	}
}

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
			waits = !run.NewMachine(s, objects.New(s, pools.New(s))).TakeAlong(guards{oneWay: oneWay}).Continues()
		}
		if got := fmt.Sprintf("one-way %t, needs approval %t, waits here %t", s.Status.Stages[0].OneWay, s.Status.Run.Approval != "", waits); got != test.want {
			t.Errorf("%s: %s", test.name, got)
		}
	}
}
