// Package run is the state machine of a run, which takes a Rollout's nodes from one set to another. It also decides which set
// is to run next. It is the only writer of Run, Good, Failed, Pin, Latest, WindowOverride and SkipUpstream in the status.
package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// Machine moves a Rollout's run from state to state.
type Machine struct {
	*state.Snapshot
	objects *objects.Manager
}

// NewMachine returns the Machine for one decision.
func NewMachine(snapshot *state.Snapshot, objects *objects.Manager) *Machine {
	return &Machine{Snapshot: snapshot, objects: objects}
}

// event is something that changes the state of a run.
type event string

const (
	opened        event = "opened"
	started       event = "started"
	stagesDone    event = "stages done"
	stageAdded    event = "stage added"
	halted        event = "halted"
	resumed       event = "resumed"
	turnedBack    event = "turned back"
	ended         event = "ended"
	discarded     event = "discarded"
	statusWasLost event = "status lost"
)

type states = []state.RunState

// transitions has every change of state that a run can make.
var transitions = map[event]struct{ from, to states }{
	// A commit or a change by others is planned. Its run may replace one that is not rolling back.
	opened: {states{state.None, state.Pending, state.Running, state.Finishing, state.Halted, state.StatusLost}, states{state.Pending}},
	// The run is approved, and no other Rollout is at work on its pools.
	started:    {states{state.Pending}, states{state.Running}},
	stagesDone: {states{state.Running}, states{state.Finishing}},
	// The cluster has changed since the plan, so that one more pool needs a stage.
	stageAdded: {states{state.Finishing, state.Halted}, states{state.Running, state.Halted}},
	// The run has failed after other nodes than its canaries have moved, or after a one-way change has begun.
	halted: {states{state.Pending, state.Running, state.Finishing, state.StatusLost}, states{state.Halted, state.StatusLost}},
	// A person has asked for a retry. The run returns to the state in which it halted.
	resumed: {states{state.Halted, state.StatusLost}, states{state.Pending, state.Running, state.Finishing, state.StatusLost}},
	// A canary has failed, a person has aborted the run, Git has the last good set again, or a halted Rollout is deleted.
	turnedBack: {states{state.Pending, state.Running, state.Finishing, state.Halted, state.RollingBack, state.StatusLost}, states{state.RollingBack}},
	// The nodes run the target or the base, and no hold and no playground is left.
	ended: {states{state.Finishing, state.RollingBack}, states{state.None}},
	// The Rollout is deleted, a person has released the pools of a run that cannot go on, or a change by others is no longer Perch's to roll out.
	discarded: {states{state.Pending, state.Running, state.Finishing, state.Halted, state.RollingBack, state.StatusLost}, states{state.None}},
	// The cluster has holds or a playground that the status knows nothing of.
	statusWasLost: {states{state.None}, states{state.StatusLost}},
}

// transition makes a change to the run's flags, and holds it to the table. A change that the table lacks is a fault in Perch.
// The panic discards the decision before anything is written, and the controller survives it.
func (m *Machine) transition(e event, change func()) {
	from := m.RunState()
	change()
	if allowed, to := transitions[e], m.RunState(); !slices.Contains(allowed.from, from) || !slices.Contains(allowed.to, to) {
		panic(fmt.Sprintf("event %q must not take the run of Rollout %s from %s to %s", e, m.Name, from, to))
	}
}

// Start lets a pending run go on once a person has approved it, if need be, and no other Rollout is at work on its pools.
func (m *Machine) Start() state.Result {
	run := m.Status.Run
	if result := m.WaitForApproval(); !result.Continues() {
		return result
	}
	if result := m.WaitForTurn(); !result.Continues() {
		return result
	}
	m.transition(started, func() { run.StartedAt = m.Timestamp() })
	return state.Restart()
}

// WaitForApproval continues unless the run needs a person's approval.
func (m *Machine) WaitForApproval() state.Result {
	if m.Status.Run.Approval == "" {
		return state.Continue()
	}
	return state.Waiting(v1alpha1.ReasonAwaitingApproval, "%s, and waits for `perch promote`: %s", m.Status.Run.Approval, describePlan(m.Status.Plan))
}

func describePlan(plan v1alpha1.PlanSummary) string {
	if len(plan.Pools) == 0 {
		return "no node changes"
	}
	parts := make([]string, len(plan.Pools))
	for i, pool := range plan.Pools {
		parts[i] = fmt.Sprintf("pool %s, %d nodes, disruption %s", pool.Name, pool.Nodes, pool.Disruption)
	}
	if plan.TakenAlong != "" {
		parts = append(parts, "it takes along what others have changed ("+plan.TakenAlong+")")
	}
	return strings.Join(parts, "; ")
}

// FinishStages makes the whole target due.
func (m *Machine) FinishStages() { m.transition(stagesDone, func() { m.Status.Run.Final = true }) }

// Fail stops the run, and remembers what failed. The run goes back by itself only while that costs no node but the canaries a reboot.
func (m *Machine) Fail(failure state.Failure) {
	if guard := m.Guard(cmp.Or(failure.Pool, cmp.Or(m.ActiveStage(), &v1alpha1.StageStatus{}).Pool)); guard.HasPending() && !m.Status.Run.Foreign {
		failure.Message += "; others have changed the pool too (" + v1alpha1.DescribeSources(guard.Pending.Sources) + ")"
	}
	if run := m.Status.Run; run.PastCanary || run.Irreversible {
		m.Halt(failure.Message)
	} else {
		m.RollBack(failure.Message)
	}
	if stage := cmp.Or(m.Stage(failure.Pool), m.Status.ActiveStage()); stage != nil {
		m.rememberFailure(*stage)
	} else {
		m.rememberFailure(m.Status.Stages...)
	}
}

// Halt stops the run where it is.
func (m *Machine) Halt(why string) { m.transition(halted, func() { m.Status.Run.StopReason = why }) }

// RollBack makes the run's base due again.
func (m *Machine) RollBack(why string) {
	m.transition(turnedBack, func() { m.Status.Run.StopReason, m.Status.Run.RollingBack = why, true })
	if m.Status.Run.Foreign {
		// No object is restored, so a pool that is done keeps its change.
		m.Status.Stages = slices.DeleteFunc(m.Status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Step == v1alpha1.StepDone })
	}
}

func (m *Machine) resume() { m.transition(resumed, func() { m.Status.Run.StopReason = "" }) }

const goodSetsKept = 3

// End removes a run that has left nothing behind. The target of a commit that was not rolled back becomes the last good set.
func (m *Machine) End() {
	run := m.Status.Run
	if !run.RollingBack && !run.Foreign {
		earlier := m.Status.Good
		if len(earlier) == 0 && !run.StatusLost {
			earlier = []v1alpha1.StoredSet{{Digest: render.Digest(m.Set(run.Base)), Key: run.Base, Include: run.Target.Include}}
		} else if len(earlier) > 0 && includesMore(run.Target, earlier[0]) && !run.Irreversible && !run.StatusLost {
			// Only the base knows which objects of a newly included kind the cluster had before, and a rollback must return to those.
			earlier[0].Key, earlier[0].Include = run.Base, run.Target.Include
		}
		earlier = slices.DeleteFunc(earlier, func(good v1alpha1.StoredSet) bool { return good.Digest == run.Target.Digest })
		m.Status.Good = append([]v1alpha1.StoredSet{run.Target}, earlier[:min(len(earlier), goodSetsKept-1)]...)
	}
	if override := m.Status.WindowOverride; override != nil && override.Digest == run.Target.Digest {
		m.Status.WindowOverride = nil
	}
	if m.Status.SkipUpstream == run.Target.Digest {
		m.Status.SkipUpstream = ""
	}
	m.transition(ended, func() { m.Status.Run = nil })
}

// includesMore reports whether a set has all the optional kinds of an earlier one, and a further kind.
func includesMore(set, earlier v1alpha1.StoredSet) bool {
	return len(set.Include) > len(earlier.Include) &&
		!slices.ContainsFunc(earlier.Include, func(kind v1alpha1.IncludedKind) bool { return !slices.Contains(set.Include, kind) })
}

// Discard forgets the run, if there is one, and every stored set. The next run starts from what is live.
func (m *Machine) Discard() {
	if m.Status.Run != nil {
		m.transition(discarded, func() { m.Status.Run = nil })
	}
	m.Status.Good, m.Status.Pin = nil, nil
}

// StandInForLost opens a halted run without a commit, so that failed nodes are still sent back after the status was lost.
// Its stages describe what is live, and a one-way stage makes it irreversible.
func (m *Machine) StandInForLost(stages []v1alpha1.StageStatus) {
	live := m.objects.BaseFor(render.Set{})
	run := &v1alpha1.Run{StatusLost: true, StartedAt: m.Timestamp(), Base: m.AddSet(live), StopReason: StatusWasLost}
	run.Target = v1alpha1.StoredSet{Digest: render.Digest(live), Key: run.Base}
	for _, stage := range stages {
		run.Pools, run.Irreversible = append(run.Pools, stage.Pool), run.Irreversible || stage.OneWay
	}
	m.transition(statusWasLost, func() { m.Status.Run, m.Status.Stages = run, stages })
}

// StatusWasLost is why the run that stands in for a lost one is halted.
const StatusWasLost = "the status was lost"

// MarkPastCanary records that a node other than a canary has moved. From then on, a failure halts the run.
func (m *Machine) MarkPastCanary() { m.Status.Run.PastCanary = true }

// MarkBegun records that a stage's change has reached a pool or a node. If the change is one-way, the run can no longer go back.
func (m *Machine) MarkBegun(stage *v1alpha1.StageStatus) {
	m.Status.Run.Irreversible = m.Status.Run.Irreversible || stage.OneWay
}

// MarkReleased records whether a pool is released with nodes that the MCO is yet to move, as it is for a cluster upgrade.
func (m *Machine) MarkReleased(pool string, nodesLeft bool) {
	run := m.Status.Run
	if run == nil {
		return
	}
	if run.LeftToUpgrade = state.Excluding(run.LeftToUpgrade, pool); nodesLeft {
		run.LeftToUpgrade = append(run.LeftToUpgrade, pool)
	}
}
