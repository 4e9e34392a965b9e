package probe

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/mco"
)

// unitRule is one way in which a change can break a unit.
type unitRule struct {
	verdict v1alpha1.Verdict
	// message has a %s for the names of the units.
	message string
	broken  func(name string, unit Unit) bool
}

const withoutBaseline = "on a node that was not seen before the change: %s; if that is normal, add a unit check with mayFail"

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
			return e.isOver(e.RestartLimit) && e.mayBlame(name) && keepsCrashing(unit)
		}},
		{v1alpha1.Fail, "enabled, but never started, as happens when a unit that it requires is missing or has failed: %s", e.neverStarted},
		{v1alpha1.Fail, "no longer running: %s", e.hasStopped},
		{v1alpha1.Fail, fmt.Sprintf("still starting after %s: %%s", e.StartLimit), func(name string, unit Unit) bool {
			return e.isOver(e.StartLimit) && e.isStarting(name, unit)
		}},
		{v1alpha1.Fail, fmt.Sprintf("failed or crashing for %s %s", e.StartLimit, withoutBaseline), func(_ string, unit Unit) bool {
			return e.isOver(e.StartLimit) && e.Baseline == nil && (unit.State == Failed || keepsCrashing(unit))
		}},
		{v1alpha1.Inconclusive, "failed " + withoutBaseline, func(_ string, unit Unit) bool { return unit.State == Failed }},
		{v1alpha1.Inconclusive, "crashed, and not settled since: %s", func(_ string, unit Unit) bool { return unit.unsettled(settleTime) }},
		{v1alpha1.Inconclusive, "still starting: %s", e.isStarting},
	}
}

// checkUnits looks for units that the change broke.
func (h Host) checkUnits(units map[string]Unit, expect *Expectation, bootID string) Finding {
	if expect.KnownGood && expect.Baseline == nil {
		return passed()
	}
	if cycle := expect.newCycle(units); cycle != nil {
		return Fail("new ordering cycle, which systemd breaks by not starting one of its units: %s", strings.Join(cycle, " after "))
	}
	for _, unit := range expect.Change.UnitNames() {
		if _, loaded := units[unit]; !loaded && expect.Change.Reboots && !expect.KnownGood && !expect.ignores(unit) {
			if target := h.missingTarget(unit); target != "" {
				return Fail("%s is enabled, but never starts, because the node has no %s", unit, target)
			}
		}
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

func keepsCrashing(unit Unit) bool {
	return unit.State == Restarting || unit.Crashes > 1 && unit.unsettled(settleTime)
}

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
	if e.Baseline != nil && slices.Contains(e.Baseline.FailedUnits, unit) || e.KnownGood && !e.touches(unit) && !e.wasRunning(unit) {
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

// missingTarget names the target that a unit is enabled for, if there is no such target. systemctl enables such a unit, and
// systemd never loads it.
func (h Host) missingTarget(unit string) string {
	folders, _ := filepath.Glob(filepath.Join(h.Root, mco.UnitDir, "*.target.*")) // The pattern is valid.
	for _, folder := range folders {
		name := filepath.Base(folder)
		target := strings.TrimSuffix(name, path.Ext(name))
		if link, _ := h.Get(mco.UnitDir + name + "/" + unit); link != nil && !strings.Contains(unit+target, "@") && !h.hasUnitFile(target) {
			return target
		}
	}
	return ""
}

func (h Host) hasUnitFile(unit string) bool {
	return slices.ContainsFunc([]string{mco.UnitDir, "/usr/lib/systemd/system/", "/run/systemd/system/", "/run/systemd/generator/"}, func(folder string) bool {
		_, _, err := h.stat(folder + unit)
		return err == nil
	})
}
