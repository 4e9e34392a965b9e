package probe

import (
	"maps"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
)

// UnitState is as much of a systemd unit's state as a verdict needs.
type UnitState int

const (
	// Inactive is also the state of a unit that is not loaded.
	Inactive UnitState = iota
	// Starting means that the outcome is open: the unit is queued, starting, or waits to restart after a failure.
	Starting
	// Active means that it runs, or has run and remains.
	Active
	// Failed means that systemd has given up on it, or refuses its file.
	Failed
)

// failedUnits leaves out scopes, which come and go with containers and logins.
func failedUnits(units map[string]UnitState) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(units)), func(name string) bool {
		return units[name] != Failed || strings.HasSuffix(name, ".scope")
	})
}

// checkUnits looks for units that the change broke. Without a baseline, it can blame the change only for the units whose
// files it changes.
func checkUnits(units map[string]UnitState, expect *Expectation) Finding {
	var broken, unexplained, starting []string
	for _, name := range failedUnits(units) {
		switch {
		case expect.ignoresFailure(name):
		case expect.Baseline != nil || expect.touches(name):
			broken = append(broken, name)
		default:
			unexplained = append(unexplained, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(units)) {
		if units[name] == Starting && expect.touches(name) && !expect.ignoresFailure(name) {
			starting = append(starting, name)
		}
	}
	switch {
	case len(broken) > 0:
		return Fail("newly failed: %s", firstFew(broken, ", "))
	case len(unexplained) > 0:
		return Inconclusive("failed on a node that was not seen before the change: %s; if that is normal, add a unit check with mayFail", firstFew(unexplained, ", "))
	case len(starting) > 0:
		return Inconclusive("still starting, or restarting after a failure: %s", firstFew(starting, ", "))
	}
	return passed()
}

// ignoresFailure reports whether a unit had failed before the change, or is allowed to fail.
func (e *Expectation) ignoresFailure(unit string) bool {
	if e.Baseline != nil && slices.Contains(e.Baseline.FailedUnits, unit) {
		return true
	}
	return slices.ContainsFunc(e.Checks, func(check v1alpha1.Check) bool {
		return check.Unit != nil && check.Unit.MayFail && covers(check.Unit.Name, unit)
	})
}

func (e *Expectation) touches(unit string) bool {
	return slices.ContainsFunc(e.Units, func(name string) bool { return covers(name, unit) })
}

// covers reports whether a name is the unit's own, or that of its template, such as getty@.service.
func covers(name, unit string) bool {
	stem, suffix, isTemplate := strings.Cut(name, "@.")
	return name == unit || isTemplate && strings.HasPrefix(unit, stem+"@") && strings.HasSuffix(unit, "."+suffix)
}

func checkUnit(units map[string]UnitState, check v1alpha1.UnitCheck) Finding {
	switch state := units[check.Name]; {
	case check.MayFail || state == Active:
		return passed()
	case state == Starting:
		return Inconclusive("%s is still starting, or restarting after a failure", check.Name)
	case state == Failed:
		return Fail("%s has failed", check.Name)
	}
	return Fail("%s is not active", check.Name)
}
