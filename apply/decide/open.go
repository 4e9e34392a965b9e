package decide

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// open records a new run. Where it replaces one, no node moves back first: each goes straight to the new config.
func (p *planner) open(goal Commit, base, target render.Set, plan v1alpha1.PlanSummary) {
	old, oldStages, unfinished := p.status.Run, p.status.Stages, p.unfinished()
	run := &v1alpha1.Run{
		Target: v1alpha1.StoredSet{
			Revision: goal.Revision, Subject: goal.Subject, Origin: goal.Origin, Digest: goal.Digest, Key: p.store(target), Notes: plan.Notes,
		},
		Base:     p.store(base),
		Approval: p.approvalFor(base, target, plan),
	}
	if old == nil {
		p.status.Reboots = 0
	} else {
		p.supersede(old, run)
	}
	if urgency := p.status.WindowOverride; urgency != nil && urgency.Digest != goal.Digest {
		p.status.WindowOverride = nil // Should that digest come back one day, it waits for a window.
	}
	plan.Notes = boundedNotes(plan.Notes, goal.Notes)
	p.status.Run, p.status.Plan, p.status.Stages = run, plan, nil
	p.forget()

	for _, pool := range plan.Pools {
		if named(p.runChange().after, pool.Name) != nil {
			p.addStage(pool.Name).OneWay = pool.OneWay
		}
	}
	p.takeOver(unfinished)
	if old != nil {
		p.inheritStages(old, oldStages)
	}
	order := policy.StageOrder(p.spec.Stages)
	slices.SortFunc(p.status.Stages, func(a, b v1alpha1.StageStatus) int { return order(a.Pool, b.Pool) })

	run.Pools = p.poolsOfRun()
}

// poolsOfRun names the pools that the run may hold. That includes one whose nodes change pools, even if they keep their bytes.
func (p *planner) poolsOfRun() (pools []string) {
	c := p.runChange()
	for _, pool := range c.after {
		if p.stage(pool.Name) != nil || c.reaches(nil, pool.Name) {
			pools = append(pools, pool.Name)
		}
	}
	if slices.ContainsFunc(c.keys, func(key render.Key) bool { return key.Kind == poolKind }) {
		for way := range p.migrations(c.before, c.after) {
			pools = including(including(pools, way.from), way.to)
		}
	}
	slices.Sort(pools)
	return pools
}

// inheritStages keeps what the replaced run knew of each pool. Where the pool gets the same as before,
// its canaries stay on trial while the new stage waits, so that their failure still counts.
func (p *planner) inheritStages(old *v1alpha1.Run, oldStages []v1alpha1.StageStatus) {
	changed := p.changedPools(p.set(p.status.Run.Target.Key), p.set(old.Target.Key))
	for _, was := range oldStages {
		stage := p.stage(was.Pool)
		if stage == nil {
			continue
		}
		stage.From, stage.Canaries, stage.Degraded, stage.Unready = was.From, was.Canaries, was.Degraded, was.Unready
		stage.Evidence.Baseline = was.Evidence.Baseline
		stage.Rescuable = was.Rescuable && !slices.ContainsFunc(p.status.Plan.Pools, func(pool v1alpha1.PoolSummary) bool { return pool.Name == was.Pool && pool.OneWay })
		if old.StopReason == "" && was.Step != v1alpha1.StepDone && !slices.ContainsFunc(changed, func(given v1alpha1.PoolDigest) bool { return given.Pool == was.Pool }) {
			stage.Hash, stage.Replaced = was.Hash, was.Replaced
		}
	}
}

func (p *planner) supersede(old, run *v1alpha1.Run) {
	run.PastCanary, run.Irreversible, run.StatusLost, run.LeftToUpgrade = old.PastCanary, old.Irreversible, old.StatusLost, old.LeftToUpgrade
	if old.StandsInForLost() {
		return // The person's retry is the approval.
	}
	if old.Irreversible && run.Approval == "" {
		run.Approval = "it follows a rollout that cannot go back, since " + old.WhyIrreversible()
	}
	if old.StartedAt != nil && old.Target.Digest != run.Target.Digest {
		p.announce(v1alpha1.ReasonSuperseded, "%s takes the place of %s", run.Target, old.Target)
	}
}

// irrevocable reports whether a stage's objects stay in the cluster, whatever comes next.
func irrevocable(stage *v1alpha1.StageStatus) bool { return stage.Applied && stage.OneWay }

// unfinished returns the pools that a one-way change has reached, and that have not verified it.
func (p *planner) unfinished() (pools []string) {
	if !p.status.Run.IsIrreversible() {
		return nil
	}
	for _, stage := range p.status.Stages {
		pool := p.pool(stage.Pool)
		begun := stage.OneWay && (len(stage.Canaries) > 0 || (pool != nil && p.holds(pool)))
		reached := slices.ContainsFunc(p.status.Stages, func(other v1alpha1.StageStatus) bool { return irrevocable(&other) && p.reaches(&other, stage) })
		if stage.Step != v1alpha1.StepDone && (begun || reached) {
			pools = append(pools, stage.Pool)
		}
	}
	return pools
}

// takeOver gives each such pool a stage, even if the new plan has no change for it: the plan's base is not verified there.
func (p *planner) takeOver(unfinished []string) {
	for _, pool := range unfinished {
		if named(p.runChange().after, pool) == nil {
			continue
		}
		stage := p.stage(pool)
		if stage == nil {
			stage = p.addStage(pool)
		}
		stage.OneWay = true
	}
}

func (p *planner) addStage(pool string) *v1alpha1.StageStatus {
	stage := v1alpha1.StageStatus{Pool: pool, Step: v1alpha1.StepPending, Strategy: policy.Stage(p.spec.Stages, pool).Canary.Strategy}
	// A commit in between may have had no stage for the pool. A node that is still on an earlier candidate stays the canary all the same.
	for _, move := range p.status.Moves {
		if move.Trial && move.Pool == pool && !p.status.Run.PastCanary {
			stage.Canaries = append(stage.Canaries, move.Node)
		}
	}
	c := p.runChange()
	if slices.ContainsFunc(c.keys, func(key render.Key) bool { return key.Kind == poolKind }) {
		for way := range p.migrations(c.before, c.after) {
			if way.from == pool || way.to == pool {
				stage.Reshapes = including(including(stage.Reshapes, way.from), way.to)
			}
		}
		stage.Reshapes = slices.DeleteFunc(stage.Reshapes, func(name string) bool {
			return !slices.Contains(c.keys, render.Key{Kind: poolKind, Name: name})
		})
		slices.Sort(stage.Reshapes)
	}
	p.status.Stages = append(p.status.Stages, stage)
	return &p.status.Stages[len(p.status.Stages)-1]
}

// approvalFor says why a plan needs a person, or "".
func (p *planner) approvalFor(base, target render.Set, plan v1alpha1.PlanSummary) string {
	switch {
	case slices.ContainsFunc(plan.Pools, func(pool v1alpha1.PoolSummary) bool { return pool.OneWay }):
		return "the change is one-way"
	case target.Len()+len(target.Nodes) == 0 && base.Len()+len(base.Nodes) > 0:
		return "the change removes everything"
	case len(p.status.Good) == 0 && len(plan.Pools) > 0 && !p.statusLost():
		return "this is the Rollout's first plan"
	}
	return ""
}
