package policy

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Finish estimates when the run under way will be complete, from the soaks, the windows and the node updates seen so far.
// There is no estimate before a node has been timed, nor during a wait that has no known end. Approvals to come take no time.
func Finish(rollout *v1alpha1.Rollout, now time.Time) (time.Time, bool) {
	at, going := resumption(rollout, now)
	if !going || len(rollout.Status.Timings) == 0 {
		return time.Time{}, false
	}
	timeline, err := estimate(rollout, at, now)
	return timeline.End, err == nil
}

// Timeline is an estimate of when a run's remaining work is done.
type Timeline struct {
	// Start is when the next node starts, and is zero if no node is left.
	Start, End time.Time
	// Windows counts the maintenance windows in which nodes start.
	Windows int
}

// estimate lays the stages' remaining work into their calendars, from a time on. The error says why it never fits.
func estimate(rollout *v1alpha1.Rollout, from, now time.Time) (Timeline, error) {
	spec, status := &rollout.Spec, &rollout.Status
	timeline := Timeline{End: from}
	var lastInWindow time.Time
	for _, stage := range status.Stages {
		calendar, err := CalendarOf(rollout, stage.Pool, PlannedDisruption(status, stage.Pool))
		if err != nil {
			return Timeline{}, err
		}
		for _, task := range remaining(spec, status, stage, now) {
			at := timeline.End
			if task.windowed {
				permit := calendar.Permit(at, task.length)
				if permit.Reason == WindowTooShort {
					return Timeline{}, errors.New("pool " + stage.Pool + ": " + permit.Why)
				}
				at = cmp.Or(permit.Next, at)
				timeline.Start = cmp.Or(timeline.Start, at)
			}
			if task.windowed && len(calendar.windows) > 0 {
				if lastInWindow.IsZero() || !calendar.staysOpen(lastInWindow, at) {
					timeline.Windows++
				}
				lastInWindow = at
			}
			timeline.End = at.Add(task.length)
		}
	}
	return timeline, nil
}

// staysOpen reports whether two instants lie in the same window, whatever the freezes.
func (c Calendar) staysOpen(from, to time.Time) bool {
	open := newOpeningCursor(c.windows).nextOpenSpan(from, to.Sub(from))
	return open.start.Equal(from) && !open.end.Before(to)
}

// resumption returns when the run will next make progress, if that is known.
func resumption(rollout *v1alpha1.Rollout, now time.Time) (time.Time, bool) {
	switch status := &rollout.Status; {
	case status.Run == nil || status.Run.StopReason != "" || status.Phase.IsOutcome() || rollout.Spec.Suspend:
		return time.Time{}, false
	case status.Phase != v1alpha1.PhaseWaiting:
		return now, true
	case status.Until == nil:
		return time.Time{}, false
	default:
		return now.Add(max(0, status.Until.Sub(now))), true
	}
}

type task struct {
	length   time.Duration
	windowed bool
}

// remaining returns a stage's batches of nodes and its soaks, as far as they are still to come.
func remaining(spec *v1alpha1.RolloutSpec, status *v1alpha1.RolloutStatus, stage v1alpha1.StageStatus, now time.Time) []task {
	if stage.Step == v1alpha1.StepDone || stage.Nodes == 0 {
		return nil
	}
	batch := task{length: StageTime(status, stage.Pool), windowed: true}
	wanted := Stage(spec.Stages, stage.Pool)
	canaries := cmp.Or(len(stage.Canaries), CanaryCount(wanted.Canary, int(stage.Nodes)))
	flying, rest := inFlight(status, stage.Pool, batch.length, now)
	begun := int(stage.Updated) + flying
	// If deferred nodes use up maxUnavailable, the estimate is for when one of them has been skipped.
	width := max(int(stage.MaxUnavailable)-len(holdersOf(status.Deferred, stage.Pool)), 1)

	// A node that is already updating finishes even if the window closes.
	tasks := []task{{length: rest}}
	switch {
	case stage.Step == v1alpha1.StepSoak:
		tasks = append(tasks, task{length: max(0, stage.Since.Add(Soak(wanted.Canary)).Sub(now))})
	case stage.Step != v1alpha1.StepApproval && stage.Step != v1alpha1.StepPromote && stage.Strategy != v1alpha1.NoCanary:
		tasks = append(append(tasks, batches(batch, canaries-begun, width)...), task{length: Soak(wanted.Canary)})
		begun = max(begun, canaries)
	}
	present := cmp.Or(stage.Wave, &v1alpha1.WaveStatus{Number: 1})
	for number := present.Number; int(number) <= len(wanted.Waves)+1; number++ {
		wave := Wave(wanted, number)
		total, soak := min(WaveTotal(wave, int(stage.Nodes)), int(stage.Nodes)-DeferredIn(status, stage.Pool)), wave.Soak.Value()
		if number == present.Number && present.IsSoaking() {
			soak = max(0, present.SoakingSince.Add(soak).Sub(now))
		}
		tasks, begun = append(append(tasks, batches(batch, total-begun, width)...), task{length: soak}), max(begun, total)
	}
	return tasks
}

// batches returns one task for each group of nodes that maxUnavailable lets go together.
func batches(batch task, nodes, width int) []task {
	return slices.Repeat([]task{batch}, (max(nodes, 0)+width-1)/width)
}

// DeferredIn counts the nodes of a pool that a run goes on without.
func DeferredIn(status *v1alpha1.RolloutStatus, pool string) (nodes int) {
	for _, deferred := range status.Deferred {
		if deferred.Pool == pool && deferred.Reason != v1alpha1.DeferredReturned {
			nodes++
		}
	}
	return nodes
}

// holdersOf names the deferred nodes that count against a pool's maxUnavailable. All members of etcd share one place.
func holdersOf(deferred []v1alpha1.DeferredNode, pool string) (nodes []string) {
	for _, node := range deferred {
		outOfService := node.Reason == v1alpha1.DeferredCordoned || node.Reason == v1alpha1.DeferredNotReady
		if outOfService && (node.Pool == pool || RunsEtcd(pool) && RunsEtcd(node.Pool)) {
			nodes = append(nodes, node.Node)
		}
	}
	return nodes
}

// inFlight counts a pool's nodes that are in the middle of an update, and says how long the last of them still needs.
func inFlight(status *v1alpha1.RolloutStatus, pool string, length time.Duration, now time.Time) (nodes int, rest time.Duration) {
	for _, move := range status.Moves {
		if move.Pool == pool && move.State == v1alpha1.MoveMoving && move.StartedAt != nil {
			nodes, rest = nodes+1, max(rest, move.StartedAt.Add(length).Sub(now))
		}
	}
	return nodes, rest
}

// PlannedDisruption returns what the plan says of a pool. For a pool that the plan has missed, it assumes a reboot.
func PlannedDisruption(status *v1alpha1.RolloutStatus, pool string) v1alpha1.Disruption {
	for _, planned := range status.Plan.Pools {
		if planned.Name != pool {
			continue
		}
		// A commit takes along what others have changed in a guarded pool.
		if guard := status.GuardedPool(pool); guard.HasPending() && !status.Run.IsForeign() && guard.Pending.Disruption.Severity() > planned.Disruption.Severity() {
			return guard.Pending.Disruption
		}
		return planned.Disruption
	}
	return v1alpha1.DisruptionReboot
}

// StageTime returns how long one node of a pool is likely to take over the planned change.
func StageTime(status *v1alpha1.RolloutStatus, pool string) time.Duration {
	if PlannedDisruption(status, pool).Drains() {
		return UpdateTime(status.Timings, pool)
	}
	return 0
}
