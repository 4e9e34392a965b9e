package probe_test

import (
	"strings"
	"testing"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/render/mco"
)

func TestUnits(t *testing.T) {
	type (
		edit = func(*probe.Expectation)
		unit = probe.Unit
	)
	newMachine := func(e *probe.Expectation) { e.Baseline = nil }
	waited := func(d time.Duration) edit { return func(e *probe.Expectation) { e.Waited = d } }
	newMachineAfter := func(d time.Duration) edit { return func(e *probe.Expectation) { e.Baseline, e.Waited = nil, d } }
	lastLook := func(bootID string) edit {
		return func(e *probe.Expectation) {
			e.Crashes = v1alpha1.Crashes{BootID: bootID, Units: map[string]int32{"other.service": 1}}
		}
	}
	restarted := func(e *probe.Expectation) { e.Change = mco.DiskChange{Services: []string{"other.service"}} }
	wentBack := func(e *probe.Expectation) { e.KnownGood = true }
	mayFail := func(e *probe.Expectation) {
		e.Checks = []v1alpha1.Check{parseCheck(t, "unit: {name: a@.service, mayFail: true}")}
	}
	after := func(names ...string) unit { return unit{State: probe.Active, AtBoot: true, After: names} }
	failed, dropped := unit{State: probe.Failed}, unit{AtBoot: true, NeverStarted: true}

	for _, test := range []struct {
		name  string
		units unitStates
		edit  edit
		want  string
	}{
		{"failed before", unitStates{"old.service": failed}, nil, "Pass"},
		{"failed since", unitStates{"old.service": failed, "other.service": failed}, nil, "Fail: newly failed: other.service"},
		{"may fail", unitStates{"a@1.service": failed}, mayFail, "Pass"},
		{"another may fail", unitStates{"ab@1.service": failed}, mayFail, "Fail: newly failed: ab@1.service"},
		{"new machine, changed unit", unitStates{"each@1.service": failed}, newMachine, "Fail: newly failed: each@1.service"},
		{"new machine, other unit", unitStates{"other.service": failed}, newMachine, "Inconclusive: failed on a node that was not seen before the change: other.service"},
		{"new machine, other unit fails for too long", unitStates{"other.service": failed}, newMachineAfter(45 * time.Minute), "Fail: failed or crashing for 45m0s on a node"},
		{"new machine, other unit crashes", unitStates{"other.service": {State: probe.Restarting, Crashes: 9}}, newMachineAfter(44 * time.Minute), "Inconclusive: crashed"},
		{"new machine, other unit crashes for too long", unitStates{"other.service": {State: probe.Restarting, Crashes: 9}}, newMachineAfter(45 * time.Minute), "Fail: failed or crashing"},

		{"changed unit starting", unitStates{"changed.service": {State: probe.Starting}}, waited(44 * time.Minute), "Inconclusive: still starting: changed.service"},
		{"changed unit starting for too long", unitStates{"changed.service": {State: probe.Starting}}, waited(45 * time.Minute), "Fail: still starting after 45m0s"},
		{"other unit starting", unitStates{"other.service": {State: probe.Starting}}, nil, "Pass"},

		{"crashed at boot, and settled", unitStates{"other.service": {State: probe.Active, Crashes: 3, Age: time.Minute}}, nil, "Pass"},
		{"crashed just now", unitStates{"other.service": {State: probe.Active, Crashes: 3, Age: 14 * time.Second}}, nil, "Inconclusive: crashed, and not settled since: other.service"},
		{"keeps crashing", unitStates{"other.service": {State: probe.Active, Crashes: 20, Age: 14 * time.Second}}, waited(5 * time.Minute), "Fail: still crashing and restarting after 5m0s: other.service"},
		{"never runs", unitStates{"other.service": {State: probe.Restarting, Crashes: 1}}, waited(5 * time.Minute), "Fail: still crashing"},
		{"one crash between looks", unitStates{"other.service": {State: probe.Active, Crashes: 2, Age: time.Hour}}, lastLook("boot-1"), "Pass"},
		{"two crashes between looks", unitStates{"other.service": {State: probe.Active, Crashes: 3, Age: time.Hour}}, lastLook("boot-1"), "Fail: crashed since the last look: other.service"},
		{"one crash of a changed unit", unitStates{"changed.service": {State: probe.Active, Crashes: 1, Age: time.Hour}}, lastLook("boot-1"), "Fail: crashed since"},
		{"the last look was in another boot", unitStates{"other.service": {State: probe.Active, Crashes: 3, Age: time.Hour}}, lastLook("boot-0"), "Pass"},

		{"a running service keeps exiting with 0", unitStates{"running.service": {Repeats: 9, Skipped: true}}, waited(5 * time.Minute), "Fail: still crashing"},
		{"a task repeats", unitStates{"other.service": {Repeats: 9, Skipped: true}}, waited(5 * time.Minute), "Pass"},
		{"enabled for a target that does not exist", nil, func(e *probe.Expectation) { e.Change.Units[0].Name = "typo.service" }, "Fail: typo.service is enabled, but never starts, because the node has no multiuser.target"},
		{"enabled for a target that comes later", nil, func(e *probe.Expectation) { e.Change.Units[0].Name = "hook.service" }, "Pass"},
		{"never started", unitStates{"changed.service": dropped}, nil, "Fail: enabled, but never started"},
		{"skipped by a condition", unitStates{"changed.service": {AtBoot: true, NeverStarted: true, Skipped: true}}, nil, "Pass"},
		{"ran and ended", unitStates{"changed.service": {AtBoot: true, LongRunning: true}}, nil, "Pass"},
		{"enabled without a reboot", unitStates{"changed.service": dropped}, func(e *probe.Expectation) { e.Change.Reboots = false }, "Pass"},
		{"a running service has ended", unitStates{"running.service": {AtBoot: true, LongRunning: true}}, nil, "Fail: no longer running: running.service"},
		{"a restarted service has ended", unitStates{"other.service": {LongRunning: true}}, restarted, "Fail: no longer running: other.service"},
		{"a restarted oneshot has ended", unitStates{"other.service": {}}, restarted, "Pass"},

		{
			"a cycle in which every unit started", unitStates{"changed.service": after("kubelet.service"), "kubelet.service": after("crio.service"), "crio.service": after("changed.service")},
			nil, "Fail: new ordering cycle, which systemd breaks by not starting one of its units: changed.service after kubelet.service after crio.service after changed.service",
		},
		{"a cycle of other units", unitStates{"a.service": after("b.service"), "b.service": after("a.service")}, nil, "Fail: new ordering cycle"},
		{"an old cycle", unitStates{"x.service": after("y.service"), "y.service": after("x.service")}, nil, "Pass"},
		{"a cycle through a unit that the boot does not start", unitStates{"changed.service": after("b.service"), "b.service": {After: []string{"changed.service"}}}, nil, "Pass"},

		{"gone back, with another unit failed", unitStates{"other.service": failed}, wentBack, "Pass"},
		{"gone back, with a service down that was running", unitStates{"running.service": failed}, wentBack, "Fail: newly failed: running.service"},
		{"gone back, with a changed unit failed", unitStates{"changed.service": failed}, wentBack, "Fail: newly failed: changed.service"},
	} {
		expect := &probe.Expectation{
			Change:       mco.DiskChange{Reboots: true, Units: []mco.UnitChange{{Name: "changed.service"}, {Name: "each@.service"}}},
			Baseline:     &v1alpha1.NodeBaseline{FailedUnits: []string{"old.service"}, RunningServices: []string{"running.service"}, OrderingCycles: []string{"x.service", "y.service"}},
			RestartLimit: 5 * time.Minute, StartLimit: 45 * time.Minute,
		}
		if test.edit != nil {
			test.edit(expect)
		}
		n := newNode(t, test.units)
		n.link(mco.UnitDir+"multiuser.target.wants/typo.service", "../typo.service")
		n.link(mco.UnitDir+"sleep.target.wants/hook.service", "../hook.service")
		n.write("/usr/lib/systemd/system/sleep.target", "", 0o644)
		report := run(t, n.Host, probe.Request{Expect: expect})
		if got := describe(report.Findings[1]); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
