package content

import (
	"maps"
	"slices"
	"strings"
)

// maxCycles bounds the work on a pool, because each cycle takes a search of all units. No node boots with that many.
const maxCycles = 100

// checkOrdering finds units that wait for each other. systemd breaks such a cycle by dropping the start of any one of its units,
// and may pick another at each boot, so a canary proves nothing.
func (c *checker) checkOrdering() {
	waits := c.waitsAtBoot()
	for range maxCycles {
		waits = withoutAcyclic(waits)
		cycle := shortestCycle(waits)
		if cycle == nil {
			return
		}
		blamed := c.reportCycle(cycle)
		waits = slices.DeleteFunc(waits, func(w wait) bool { return w.unit == blamed.unit && w.after == blamed.after })
	}
}

// reportCycle blames a line that someone wrote, or else a unit that someone wrote.
func (c *checker) reportCycle(cycle []wait) (blamed wait) {
	first := slices.IndexFunc(cycle, func(w wait) bool { return w.at.isWritten() && w.at.line > 0 })
	if first < 0 {
		first = max(0, slices.IndexFunc(cycle, func(w wait) bool { return w.at.isWritten() }))
	}
	cycle = slices.Concat(cycle[first:], cycle[:first])
	names, fix := []string{cycle[0].unit}, "remove one After= or Before="
	var places []place
	for _, w := range cycle {
		names, places = append(names, w.after), append(places, c.byName[w.unit].places()...)
		if w.at.isWritten() && w.at.line == 0 && !strings.Contains(fix, "DefaultDependencies") {
			fix += ", or give " + w.at.name + " DefaultDependencies=no"
		}
	}
	at := cycle[0].at
	at.evidence = "" // The cause says it all, and the line may gain other names.
	c.refuse(unitOrderingCheck, at, "there is an ordering cycle ("+strings.Join(names, " after ")+"), so systemd skips one of these units at boot", fix, places...)
	return cycle[0]
}

// withoutAcyclic drops the units that wait for no cycle, which is all of them in a sound config.
func withoutAcyclic(waits []wait) []wait {
	pending, waiters := map[string]int{}, map[string][]string{}
	for _, w := range waits {
		pending[w.unit]++
		waiters[w.after] = append(waiters[w.after], w.unit)
	}
	var ready []string
	for name := range waiters {
		if pending[name] == 0 {
			ready = append(ready, name)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		for _, name := range waiters[ready[0]] {
			if pending[name]--; pending[name] == 0 {
				ready = append(ready, name)
			}
		}
	}
	return slices.DeleteFunc(waits, func(w wait) bool { return pending[w.after] == 0 })
}

// shortestCycle returns the same cycle whatever unrelated units a pool has, so that a live cycle is not taken for a new one.
func shortestCycle(waits []wait) (shortest []wait) {
	from := map[string][]*wait{}
	for i, w := range waits {
		from[w.unit] = append(from[w.unit], &waits[i])
	}
	for _, start := range slices.Sorted(maps.Keys(from)) {
		if cycle := cycleThrough(start, from); cycle != nil && (shortest == nil || len(cycle) < len(shortest)) {
			shortest = cycle
		}
		if len(shortest) == 2 {
			break // No cycle is shorter.
		}
		delete(from, start) // Each cycle through this unit has been considered.
	}
	return shortest
}

// cycleThrough searches breadth first.
func cycleThrough(start string, from map[string][]*wait) (cycle []wait) {
	reachedBy := map[string]*wait{}
	for queue := []string{start}; len(queue) > 0 && reachedBy[start] == nil; queue = queue[1:] {
		for _, w := range from[queue[0]] {
			if reachedBy[w.after] == nil {
				reachedBy[w.after], queue = w, append(queue, w.after)
			}
		}
	}
	for w := reachedBy[start]; w != nil; w = reachedBy[w.unit] {
		if cycle = append(cycle, *w); w.unit == start {
			break
		}
	}
	slices.Reverse(cycle)
	return cycle
}
