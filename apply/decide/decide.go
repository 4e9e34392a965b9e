// Package decide names a Rollout's next step. It reads a World and returns a Decision, and neither writes nor waits.
//
// All that it remembers is in the Rollout's status, which is saved before a decision's writes are made.
// Each write follows from the status and the cluster, so a write that is lost is simply decided again.
package decide

import (
	"slices"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/guard"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/stage"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// Decision is what to do next. Its parts are carried out in the order of its fields, up to the first that fails.
type Decision struct {
	// Step names the step that decided.
	Step string
	// Store holds the sets to keep, by their key.
	Store  map[string]render.Set
	Status v1alpha1.RolloutStatus
	Events []Event
	Writes []state.Write
	// Watch is what must lead to a new decision when it changes, beside the cached objects.
	Watch state.Watch
	// WakeAt is when to decide again if nothing else happens, or zero.
	WakeAt time.Time
}

// Event is news for the people who follow a Rollout.
type Event struct {
	Reason, Message string
	Warning         bool
}

// decider joins the packages that own the parts of the status.
type decider struct {
	*state.Snapshot
	pools   *pools.Manager
	guard   *guard.Manager
	objects *objects.Manager
	run     *run.Machine
	nodes   *nodes.Manager
	stages  *stage.Manager
}

func newDecider(world state.World) *decider {
	d := &decider{Snapshot: state.NewSnapshot(world)}
	d.pools = pools.New(d.Snapshot)
	d.guard = guard.New(d.Snapshot, d.pools)
	d.objects = objects.New(d.Snapshot, d.pools)
	d.run = run.NewMachine(d.Snapshot, d.objects)
	d.nodes = nodes.New(d.Snapshot, d.pools, d.objects, d.run)
	d.stages = stage.New(d.Snapshot, d.pools, d.objects, d.run, d.nodes)
	return d
}

// step is one thing that Perch does.
type step struct {
	name string
	// states are those of the run in which the step runs. Without any, it runs in all.
	states []state.RunState
	run    func() state.Result
}

// steps is all that Perch does, the most urgent first. A step runs only when those above it have nothing left to do.
func (d *decider) steps() []step {
	forward := []state.RunState{state.Pending, state.Running, state.Finishing, state.Halted, state.StatusLost}
	lost := []state.RunState{state.StatusLost, state.RollingBack}
	return []step{
		{"ensureFinalizer", nil, d.ensureFinalizer},
		{"handleRequests", nil, d.handleRequests},
		{"recordSkips", nil, d.nodes.RecordSkips},
		{"honourSuspend", nil, d.honourSuspend},
		{"detectLostStatus", []state.RunState{state.None}, d.detectLostStatus},
		{"followSuspects", lost, d.followSuspects},
		{"keepHolds", nil, d.pools.KeepHolds},
		{"updateGuards", nil, d.guard.Update},
		{"updateTasks", nil, d.nodes.UpdateTasks},
		{"verifyNodes", nil, d.nodes.Verify},
		{"rescueNodes", nil, d.nodes.Rescue},
		{"freeDaemons", nil, d.nodes.FreeDaemons},
		{"removeAnnotations", nil, d.nodes.RemoveAnnotations},
		{"removeSkipAttributions", nil, d.nodes.RemoveSkipAttributions},
		{"updateDeferred", nil, d.nodes.UpdateDeferred},
		{"taintPending", nil, d.nodes.TaintPending},
		{"holdGuardedPools", nil, d.guard.Hold},
		{"nudgeBuilds", nil, d.pools.NudgeBuilds},
		{"noticeUnguarded", nil, d.guard.NoticeUnguarded},
		{"waitForRecovery", lost, d.waitForRecovery},
		{"requireSets", nil, d.requireSets},
		{"reconcileForeignChanges", nil, run.Planner{Machine: d.run}.ReconcileForeignChanges},
		{"resetUnverifiedStages", forward, d.stages.ResetUnverified},
		{"reconcileRevision", nil, run.Planner{Machine: d.run}.ReconcileRevision},
		{"syncObjects", nil, d.objects.Sync},
		{"applyNodeRules", nil, d.nodes.ApplyRules},
		{"protectCanaries", nil, d.nodes.ProtectCanaries},
		{"takeAlongForeignChanges", []state.RunState{state.Pending, state.Running}, func() state.Result { return d.run.TakeAlong(d.guard) }},
		{"advanceStage", forward, d.stages.Advance},
		{"releasePools", nil, d.stages.ReleasePools},
		{"deleteLeftovers", nil, d.stages.DeleteLeftovers},
		{"beginStage", forward, d.stages.Begin},
		{"finish", nil, d.finish},
	}
}

// A stage restarts the steps once for each of its own steps, so no decision comes near this limit.
const maxRestarts = 1000

// Next decides what to do now.
func Next(world state.World) Decision {
	d := newDecider(world)
	history := &history{Snapshot: d.Snapshot}
	steps := d.steps()
	var total state.Result
	var name string
	for i, restarts := 0, 0; i < len(steps) && total.Flow != state.FlowStop; i++ {
		if step := steps[i]; step.states == nil || slices.Contains(step.states, d.RunState()) {
			result := step.run()
			history.addNotices(result.Notices)
			if result.Failure != nil {
				d.run.Fail(*result.Failure)
			}
			name, total = step.name, total.Then(result)
			if result.Flow == state.FlowRestart {
				i, restarts = -1, restarts+1
			}
		}
		// The controller survives a panic, whereas an endless loop would keep it from every Rollout's failed nodes.
		if restarts > maxRestarts {
			panic("the decision for Rollout " + d.Name + " restarts without end, at step " + name)
		}
	}
	total = total.WakeAt(d.pools.ExpireOutdated())
	summary{d, history}.write(total)
	return Decision{
		Step: name, Store: d.NewSets(), Status: *d.Status, Events: history.events, Writes: total.Writes,
		Watch: d.Watch(), WakeAt: firstAfter(d.Now, total.Deadlines),
	}
}

func firstAfter(now time.Time, deadlines []time.Time) (first time.Time) {
	for _, deadline := range deadlines {
		if deadline.After(now) && (first.IsZero() || deadline.Before(first)) {
			first = deadline
		}
	}
	return first
}
