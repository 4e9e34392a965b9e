package policy

import (
	"cmp"
	"slices"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Finish estimates when the run under way will be complete, from the soaks, the windows and the node updates seen so far.
// There is no estimate before a node has been timed, nor during a wait that has no known end. Approvals to come take no time.
func Finish(rollout *v1alpha1.Rollout, now time.Time) (time.Time, bool) {
	spec, status := &rollout.Spec, &rollout.Status
	at, going := resumption(rollout, now)
	calendar, err := CalendarOf(rollout)
	if !going || err != nil || len(status.Timings) == 0 {
		return time.Time{}, false
	}
	for _, stage := range status.Stages {
		for _, task := range remaining(spec, status, stage, now) {
			if permit := calendar.Permit(at, task.length); task.windowed && !permit.Open {
				if at = permit.Next; at.IsZero() {
					return at, false
				}
			}
			at = at.Add(task.length)
		}
	}
	return at, true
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

// CalendarOf returns the calendar that applies to a Rollout's run, without the windows and freezes that a person has overridden.
func CalendarOf(rollout *v1alpha1.Rollout) (Calendar, error) {
	windows, freezes := rollout.Spec.Windows, rollout.Spec.Freezes
	if override, run := rollout.Status.WindowOverride, rollout.Status.Run; override != nil && run != nil && run.Target.Digest == override.Digest {
		windows = nil
		if override.Force {
			freezes = nil
		}
	}
	return NewCalendar(windows, freezes)
}

type task struct {
	length   time.Duration
	windowed bool
}

// remaining returns a stage's waves of nodes and its soak, as far as they are still to come.
func remaining(spec *v1alpha1.RolloutSpec, status *v1alpha1.RolloutStatus, stage v1alpha1.StageStatus, now time.Time) []task {
	if stage.Step == v1alpha1.StepDone || stage.Nodes == 0 {
		return nil
	}
	wave := task{length: StageTime(status, stage.Pool), windowed: true}
	canary := Stage(spec.Stages, stage.Pool).Canary
	canaries := cmp.Or(len(stage.Canaries), CanaryCount(canary, int(stage.Nodes)))
	flying, rest := inFlight(status, stage.Pool, wave.length, now)
	begun := int(stage.Updated) + flying

	// A node that is already updating finishes even if the window closes.
	tasks := []task{{length: rest}}
	switch {
	case stage.Step == v1alpha1.StepSoak:
		tasks = append(tasks, task{length: max(0, stage.Since.Add(Soak(canary)).Sub(now))})
	case stage.Step != v1alpha1.StepApproval && stage.Step != v1alpha1.StepPromote && stage.Strategy != v1alpha1.NoCanary:
		tasks = append(append(tasks, waves(wave, canaries-begun, stage)...), task{length: Soak(canary)})
		begun = max(begun, canaries)
	}
	return append(tasks, waves(wave, int(stage.Nodes)-begun, stage)...)
}

func waves(wave task, nodes int, stage v1alpha1.StageStatus) []task {
	width := int(max(stage.MaxUnavailable, 1))
	return slices.Repeat([]task{wave}, (max(nodes, 0)+width-1)/width)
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

// StageTime returns how long one node of a pool is likely to take over the planned change.
func StageTime(status *v1alpha1.RolloutStatus, pool string) time.Duration {
	for _, planned := range status.Plan.Pools {
		if planned.Name == pool && (planned.Disruption == v1alpha1.DisruptionReboot || planned.Disruption == v1alpha1.DisruptionDrain) {
			return UpdateTime(status.Timings, pool)
		}
	}
	return 0
}
