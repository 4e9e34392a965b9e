package probe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/mco"
)

// Unit is as much of a systemd unit as a verdict needs.
type Unit struct {
	State UnitState
	// Age is for how long the unit has been in its state.
	Age time.Duration
	// Crashes counts the failures after which systemd has restarted a service in this boot, or is about to.
	Crashes int32
	// LongRunning is set for a service that is not a oneshot.
	LongRunning bool
	// AtBoot is set if the boot's target pulls the unit in, and After names the units that it starts after.
	AtBoot bool
	After  []string
	// NeverStarted is set if the unit has been inactive for all of this boot.
	NeverStarted bool
	// Skipped is set if the unit is inactive on purpose: by a condition, by a mask, or between two good runs of a repeated task.
	Skipped bool
}

// UnitState is a unit's state.
type UnitState int

const (
	// Inactive is also the state of a unit that is not loaded.
	Inactive UnitState = iota
	// Starting means that the unit is queued or starting.
	Starting
	// Restarting means that the service has failed, and that systemd will start it again.
	Restarting
	// Active means that it runs, or has run and remains.
	Active
	// Failed means that systemd has given up on it, or refuses its file.
	Failed
)

const (
	// Services often fail once or twice at boot, until what they need is up. One that has then run this long has settled.
	settleTime = time.Minute
	// A service that has crashed repeatedly, and last did so within this time, was in a crash loop before the change.
	crashLoopHorizon = 10 * time.Minute
	// maxRunning keeps a baseline within the size of a report. Services beyond it are still checked for failures and crashes.
	maxRunning = 48
)

// unsettled reports whether a unit has crashed, and has not run for a given time since.
func (u Unit) unsettled(within time.Duration) bool {
	return u.State == Restarting || u.Crashes > 0 && (u.State == Starting || u.State == Active && u.Age < within)
}

// unitNames returns the names of the units that meet a condition. It leaves out scopes, which come and go with containers and logins.
func unitNames(units map[string]Unit, meets func(name string, unit Unit) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(units)), func(name string) bool {
		return strings.HasSuffix(name, ".scope") || !meets(name, units[name])
	})
}

func baselineOf(units map[string]Unit) v1alpha1.NodeBaseline {
	running := unitNames(units, func(_ string, unit Unit) bool { return unit.AtBoot && unit.LongRunning && unit.State == Active })
	return v1alpha1.NodeBaseline{
		FailedUnits: unitNames(units, func(_ string, unit Unit) bool {
			return unit.State == Failed || unit.State == Restarting || unit.Crashes > 1 && unit.unsettled(crashLoopHorizon)
		}),
		RunningServices: running[:min(len(running), maxRunning)],
		OrderingCycles:  slices.Sorted(maps.Keys(orderingCycles(units))),
	}
}

func crashesOf(units map[string]Unit, bootID string) v1alpha1.Crashes {
	crashes := v1alpha1.Crashes{BootID: bootID, Units: map[string]int32{}}
	for name, unit := range units {
		if unit.Crashes > 0 {
			crashes.Units[name] = unit.Crashes
		}
	}
	return crashes
}

// unitRule is one way in which a change can break a unit.
type unitRule struct {
	verdict v1alpha1.Verdict
	// message has a %s for the names of the units.
	message string
	broken  func(name string, unit Unit) bool
}

// unitRules lists the failures first, and then the reasons to look again.
func (e *Expectation) unitRules(bootID string) []unitRule {
	return []unitRule{
		{v1alpha1.Fail, "newly failed: %s", func(name string, unit Unit) bool { return unit.State == Failed && e.mayBlame(name) }},
		{v1alpha1.Fail, "crashed since the last look: %s", func(name string, unit Unit) bool {
			// One crash of a service that the change does not touch may be chance.
			since := unit.Crashes - e.Crashes.Units[name]
			return bootID != "" && e.Crashes.BootID == bootID && (since > 1 || since == 1 && e.touches(name))
		}},
		{v1alpha1.Fail, fmt.Sprintf("still crashing and restarting after %s: %%s", e.RestartLimit), func(name string, unit Unit) bool {
			return e.isOver(e.RestartLimit) && e.mayBlame(name) && (unit.State == Restarting || unit.Crashes > 1 && unit.unsettled(settleTime))
		}},
		{v1alpha1.Fail, "enabled, but never started, as happens when a unit that it requires is missing or has failed: %s", e.neverStarted},
		{v1alpha1.Fail, "no longer running: %s", e.hasStopped},
		{v1alpha1.Fail, fmt.Sprintf("still starting after %s: %%s", e.StartLimit), func(name string, unit Unit) bool {
			return e.isOver(e.StartLimit) && e.isStarting(name, unit)
		}},
		{v1alpha1.Inconclusive, "failed on a node that was not seen before the change: %s; if that is normal, add a unit check with mayFail",
			func(_ string, unit Unit) bool { return unit.State == Failed }},
		{v1alpha1.Inconclusive, "crashed, and not settled since: %s", func(_ string, unit Unit) bool { return unit.unsettled(settleTime) }},
		{v1alpha1.Inconclusive, "still starting: %s", e.isStarting},
	}
}

// checkUnits looks for units that the change broke.
func checkUnits(units map[string]Unit, expect *Expectation, bootID string) Finding {
	if expect.KnownGood && expect.Baseline == nil {
		return passed()
	}
	if cycle := expect.newCycle(units); cycle != nil {
		return Fail("new ordering cycle, which systemd breaks by not starting one of its units: %s", strings.Join(cycle, " after "))
	}
	for _, rule := range expect.unitRules(bootID) {
		names := unitNames(units, func(name string, unit Unit) bool { return rule.broken(name, unit) && !expect.ignores(name) })
		if len(names) > 0 {
			return Finding{rule.verdict, fmt.Sprintf(rule.message, firstFew(names, ", "))}
		}
	}
	return passed()
}

func (e *Expectation) isOver(limit time.Duration) bool { return e.Waited > 0 && e.Waited >= limit }

// mayBlame is false for a unit that the change does not touch, on a node that has no baseline.
func (e *Expectation) mayBlame(unit string) bool { return e.Baseline != nil || e.touches(unit) }

func (e *Expectation) neverStarted(name string, unit Unit) bool {
	// Without a reboot, nothing starts a unit that the change enables.
	return e.Change.Reboots && !e.KnownGood && e.touches(name) && unit.AtBoot && unit.State == Inactive && unit.NeverStarted && !unit.Skipped
}

func (e *Expectation) hasStopped(name string, unit Unit) bool {
	if unit.State != Inactive || unit.Skipped || !unit.LongRunning {
		return false
	}
	// A change to a service's own unit may well be meant to stop it.
	return slices.Contains(e.Change.Services, name) || e.wasRunning(name) && unit.AtBoot && !e.touches(name)
}

func (e *Expectation) isStarting(name string, unit Unit) bool {
	return unit.State == Starting && (e.touches(name) || e.wasRunning(name))
}

func (e *Expectation) wasRunning(unit string) bool {
	return e.Baseline != nil && slices.Contains(e.Baseline.RunningServices, unit)
}

// ignores reports whether a unit had failed before the change, is allowed to fail, or is none of the change's business.
func (e *Expectation) ignores(unit string) bool {
	if e.Baseline != nil && slices.Contains(e.Baseline.FailedUnits, unit) || e.KnownGood && !e.touches(unit) {
		return true
	}
	return slices.ContainsFunc(e.Checks, func(check v1alpha1.Check) bool {
		return check.Unit != nil && check.Unit.MayFail && mco.Covers(check.Unit.Name, unit)
	})
}

// touches reports whether the change has a unit's file or entry, or reloads or restarts the unit.
func (e *Expectation) touches(unit string) bool {
	return slices.Contains(e.Change.Services, unit) ||
		slices.ContainsFunc(e.Change.Units, func(changed mco.UnitChange) bool { return mco.Covers(changed.Name, unit) })
}

func (e *Expectation) checkUnit(units map[string]Unit, check v1alpha1.UnitCheck) Finding {
	switch state := units[check.Name].State; {
	case check.MayFail || state == Active:
		return passed()
	case state == Starting && !e.isOver(e.StartLimit) || state == Restarting && !e.isOver(e.RestartLimit):
		return Inconclusive("%s is still starting, or restarting after a failure", check.Name)
	case state == Failed:
		return Fail("%s has failed", check.Name)
	}
	return Fail("%s is not active", check.Name)
}
