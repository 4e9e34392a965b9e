package run

import (
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// open records the run of a commit.
func (p Planner) open(goal state.Commit, proposed proposal) state.Result {
	if goal.Locate != nil { // A stored set has no files.
		proposed.plan.Warnings = goal.Locate(proposed.plan.Warnings)
	}
	summary := proposed.plan.Summary()
	run := &v1alpha1.Run{
		Target: v1alpha1.StoredSet{
			Revision: goal.Revision, Subject: goal.Subject, Origin: goal.Origin, Digest: goal.Digest, Key: p.AddSet(proposed.target), Notes: summary.Notes,
			Include: p.includeOf(goal),
		},
		PolicyLast: p.isRollback(goal),
		Base:       p.AddSet(proposed.base),
		Approval:   p.whyApprovalIsNeeded(proposed, summary),
	}
	if p.Status.Approved == goal.Digest {
		run.Approval = ""
	}
	p.Status.Approved = ""
	summary.Notes = BoundedNotes(goal.Notes, summary.Notes)
	return p.replace(run, summary)
}

// replace records a new run. Where there is one already, no node moves back first: each goes straight to the new config.
func (p Planner) replace(run *v1alpha1.Run, summary v1alpha1.PlanSummary) (result state.Result) {
	old, oldStages, unverified := p.Status.Run, p.Status.Stages, p.unverifiedOneWayPools()
	if old == nil || old.Foreign && !slices.ContainsFunc(oldStages, hasMovedNodes) {
		p.Status.Reboots = 0
	} else {
		result = supersede(old, run)
	}
	if override := p.Status.WindowOverride; override != nil && override.Digest != run.Target.Digest {
		p.Status.WindowOverride = nil // Should that digest come back one day, it waits for a window.
	}
	p.transition(opened, func() { p.Status.Run, p.Status.Plan, p.Status.Stages = run, summary, nil })

	p.addStages(unverified)
	if old != nil {
		p.inheritStages(old, oldStages)
	}
	run.Pools = p.poolsOfRun()
	return result
}

// poolsOfRun names the pools that the run may hold. That includes one whose nodes change pools, even if they keep their bytes.
func (p Planner) poolsOfRun() (pools []string) {
	change := p.objects.Change()
	for _, pool := range change.PoolsAfter {
		if p.Stage(pool.Name) != nil || change.Reaches(nil, pool.Name) {
			pools = append(pools, pool.Name)
		}
	}
	for migration := range p.objects.RunMigrations() {
		pools = state.Including(state.Including(pools, migration.From), migration.To)
	}
	slices.Sort(pools)
	return pools
}

const maxNotes = 40

// BoundedNotes keeps as much of a plan's notes as a status has room for, and puts the warnings first.
func BoundedNotes(lists ...[]string) []string {
	var warnings, others []string
	for _, note := range slices.Concat(lists...) {
		if strings.HasPrefix(note, render.WarningPrefix) {
			warnings = append(warnings, note)
		} else {
			others = append(others, note)
		}
	}
	notes := slices.Concat(warnings, others)
	if more := len(notes) - maxNotes; more > 0 {
		notes = append(notes[:maxNotes], fmt.Sprintf("and %d more, which perch plan lists", more))
	}
	for i := range notes {
		notes[i] = fmt.Sprintf("%.500s", notes[i])
	}
	return notes
}

// whyApprovalIsNeeded returns "" if the plan needs no person.
func (p Planner) whyApprovalIsNeeded(proposed proposal, summary v1alpha1.PlanSummary) string {
	base, target := proposed.base, proposed.target
	switch {
	case slices.ContainsFunc(summary.Pools, func(pool v1alpha1.PoolSummary) bool { return pool.OneWay }):
		return "the change is one-way"
	case target.Len()+len(target.Nodes) == 0 && base.Len()+len(base.Nodes) > 0:
		return "the change removes everything"
	case len(p.Status.Good) == 0 && len(summary.Pools) > 0 && p.RunState() != state.StatusLost:
		return "this is the Rollout's first plan"
	}
	return ""
}

// supersede carries over to a run what the run that it replaces has done to the nodes.
func supersede(old, run *v1alpha1.Run) state.Result {
	run.PastCanary, run.Irreversible, run.StatusLost, run.LeftToUpgrade = old.PastCanary, old.Irreversible, old.StatusLost, old.LeftToUpgrade
	if old.StandsInForLost() {
		return state.Continue() // The person's retry is the approval.
	}
	if old.Irreversible && run.Approval == "" {
		run.Approval = "it follows a rollout that cannot go back, since " + old.WhyIrreversible()
	}
	if old.StartedAt == nil || old.Target.Digest == run.Target.Digest {
		return state.Continue()
	}
	return state.Noticing(v1alpha1.ReasonSuperseded, "%s takes the place of %s", run, old)
}

// unverifiedOneWayPools returns the pools that a one-way change has reached, and whose stage is not done.
func (p Planner) unverifiedOneWayPools() (pools []string) {
	if !p.Status.Run.IsIrreversible() {
		return nil
	}
	for _, stage := range p.Status.Stages {
		pool := p.Pool(stage.Pool)
		begun := stage.OneWay && (len(stage.Canaries) > 0 || (pool != nil && p.Holds(pool)))
		reached := slices.ContainsFunc(p.Status.Stages, func(other v1alpha1.StageStatus) bool {
			return objects.Irrevocable(&other) && p.objects.Change().ReachesStage(&other, &stage)
		})
		if stage.Step != v1alpha1.StepDone && (begun || reached) {
			pools = append(pools, stage.Pool)
		}
	}
	return pools
}

// addStages gives a stage to each pool that the plan changes. A pool with an unverified one-way change gets one in any case,
// because the plan's base has not been tried there.
func (p Planner) addStages(unverified []string) {
	change := p.objects.Change()
	for _, pool := range p.Status.Plan.Pools {
		if change.PoolAfter(pool.Name) != nil {
			p.AddStage(pool.Name).OneWay = pool.OneWay
		}
	}
	for _, pool := range unverified {
		if change.PoolAfter(pool) == nil {
			continue
		}
		stage := p.Stage(pool)
		if stage == nil {
			stage = p.AddStage(pool)
			p.Status.Plan.Pools = append(p.Status.Plan.Pools, v1alpha1.PoolSummary{
				Name: pool, Nodes: int32(len(p.Members(pool))), Disruption: v1alpha1.DisruptionReboot, Cause: "an unfinished one-way change",
			})
		}
		stage.OneWay = true
	}
	order := policy.StageOrder(p.Spec.Stages)
	slices.SortFunc(p.Status.Stages, func(a, b v1alpha1.StageStatus) int { return order(a.Pool, b.Pool) })
}

// AddStage gives the run a pending stage for a pool, after those that it has.
func (m *Machine) AddStage(pool string) *v1alpha1.StageStatus {
	stage := v1alpha1.StageStatus{Pool: pool, Step: v1alpha1.StepPending, Strategy: policy.Stage(m.Spec.Stages, pool).Canary.Strategy}
	// A commit in between may have had no stage for the pool. A node that is still on an earlier candidate stays the canary all the same.
	for _, move := range m.Status.Moves {
		if move.Trial && move.Pool == pool && !m.Status.Run.PastCanary {
			stage.Canaries = append(stage.Canaries, move.Node)
		}
	}
	for migration := range m.objects.RunMigrations() {
		if migration.From == pool || migration.To == pool {
			stage.Reshapes = state.Including(state.Including(stage.Reshapes, migration.From), migration.To)
		}
	}
	stage.Reshapes = slices.DeleteFunc(stage.Reshapes, func(name string) bool { return !slices.Contains(m.objects.Change().Keys, render.PoolKey(name)) })
	slices.Sort(stage.Reshapes)
	if m.Status.Run.Final {
		m.transition(stageAdded, func() { m.Status.Run.Final = false })
	}
	m.Status.Stages = append(m.Status.Stages, stage)
	return &m.Status.Stages[len(m.Status.Stages)-1]
}

// inheritStages keeps what the replaced run knew of each pool. Where the pool gets the same as before,
// its canaries stay on trial while the new stage waits, so that their failure still counts.
func (p Planner) inheritStages(old *v1alpha1.Run, oldStages []v1alpha1.StageStatus) {
	changed := p.changedPools(p.Set(p.Status.Run.Target.Key), p.Set(old.Target.Key))
	for _, was := range oldStages {
		stage := p.Stage(was.Pool)
		if stage == nil && old.Foreign && !p.Status.Run.Foreign && hasMovedNodes(was) {
			stage = p.AddStage(was.Pool) // Some nodes have the change by others, and must stay watched.
		}
		if stage == nil || old.Foreign && was.Step == v1alpha1.StepDone {
			continue
		}
		stage.SetBefore(was.Before())
		stage.Canaries, stage.Degraded, stage.Unready = was.Canaries, was.Degraded, was.Unready
		stage.Broken, stage.Abandoned = was.Broken, was.Abandoned
		stage.Evidence.Baseline = was.Evidence.Baseline
		stage.Rescuable = was.Rescuable &&
			!slices.ContainsFunc(p.Status.Plan.Pools, func(pool v1alpha1.PoolSummary) bool { return pool.Name == was.Pool && pool.OneWay })
		if old.StopReason == "" && !old.Foreign && was.Step != v1alpha1.StepDone &&
			!slices.ContainsFunc(changed, func(given v1alpha1.PoolDigest) bool { return given.Pool == was.Pool }) {
			stage.Hash, stage.Image, stage.Replaced = was.Hash, was.Image, was.Replaced
		}
	}
}
