package probe

import (
	"maps"
	"slices"
)

// orderingCycles returns, for each unit of the boot that is ordered after itself, the shortest such cycle.
//
// systemd breaks a cycle by dropping one job, not always the same one, and says so before the journal runs. So a node that
// booted well proves nothing about the next, and the cycle has to be found in the units' order.
func orderingCycles(units map[string]Unit) map[string][]string {
	cycles := map[string][]string{}
	for name, unit := range units {
		if !unit.AtBoot {
			continue
		}
		if cycle := shortestCycle(units, name); cycle != nil {
			cycles[name] = cycle
		}
	}
	return cycles
}

// shortestCycle returns units of which each starts after the next, from one unit back to itself, or nil.
func shortestCycle(units map[string]Unit, start string) []string {
	reachedFrom := map[string]string{}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, earlier := range units[queue[0]].After {
			if _, seen := reachedFrom[earlier]; !seen && units[earlier].AtBoot {
				reachedFrom[earlier], queue = queue[0], append(queue, earlier)
			}
		}
		if last, closed := reachedFrom[start]; closed {
			cycle := []string{start}
			for ; last != start; last = reachedFrom[last] {
				cycle = append(cycle, last)
			}
			cycle = append(cycle, start)
			slices.Reverse(cycle)
			return cycle
		}
	}
	return nil
}

// newCycle returns a cycle that the baseline does not have, and prefers one that starts at a unit of the change.
func (e *Expectation) newCycle(units map[string]Unit) (found []string) {
	cycles := orderingCycles(units)
	for _, name := range slices.Sorted(maps.Keys(cycles)) {
		switch {
		case e.Baseline != nil && slices.Contains(e.Baseline.OrderingCycles, name):
		case e.touches(name):
			return cycles[name]
		case found == nil && e.Baseline != nil && !e.KnownGood:
			found = cycles[name]
		}
	}
	return found
}
