package probe

import (
	"maps"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Unit is as much of a systemd unit as a verdict needs.
type Unit struct {
	State UnitState
	// Age is for how long the unit has been in its state.
	Age time.Duration
	// Crashes counts the failures after which systemd has restarted a service in this boot, or is about to.
	Crashes int32
	// Repeats counts the restarts after a run that ended well.
	Repeats int32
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
	running := unitNames(units, func(_ string, unit Unit) bool {
		return unit.AtBoot && unit.LongRunning && unit.State == Active && unit.Repeats == 0
	})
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

// withRepeatsAsCrashes is for the services that ran without a break before the change. Such a service is no repeated task, so
// one that now keeps exiting is broken, whatever its exit code.
func (e *Expectation) withRepeatsAsCrashes(units map[string]Unit) map[string]Unit {
	units = maps.Clone(units)
	for name, unit := range units {
		if unit.Repeats > 0 && e.wasRunning(name) && !slices.Contains(e.Change.UnitNames(), name) {
			if unit.Crashes += unit.Repeats; unit.State == Inactive {
				unit.State = Restarting
			}
			units[name] = unit
		}
	}
	return units
}
