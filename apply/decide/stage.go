package decide

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// beginStage starts the first pending stage. After the last, it lets the objects that change no node follow.
func (p *planner) beginStage() flow {
	run := p.status.Run
	if !p.forward() || run.Final || p.deleting() {
		return next
	}
	if run.StopReason != "" {
		return p.halted()
	}
	if flow := p.awaitKnownPools(); flow != next {
		return flow
	}
	if flow := p.takeTurn(run); flow != next {
		return flow
	}
	i := slices.IndexFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Step == v1alpha1.StepPending })
	if i < 0 {
		if flow := p.awaitPools(nil); flow != next {
			return flow
		}
		run.Final = true
		return again
	}

	stage := &p.status.Stages[i]
	p.chooseStrategy(stage)
	if flow := p.awaitPools(stage); flow != next {
		return flow
	}
	if !p.usesMachines(stage) {
		if flow := p.awaitWindow(policy.StageTime(p.status, stage.Pool)); flow != next {
			return flow
		}
	}
	if flow := p.awaitUpstream(run); flow != next {
		return flow
	}
	// A stage that takes over from another keeps that one's view of how things were before.
	if stage.From == "" {
		stage.Degraded = p.Platform.Degraded
		if pool := p.pool(stage.Pool); pool != nil {
			stage.From = p.running(pool)
		}
	}
	if stage.Strategy == v1alpha1.Playground {
		return p.enter(stage, v1alpha1.StepMirror)
	}
	p.applyStage(stage)
	return p.enter(stage, v1alpha1.StepRender)
}

// running returns the config that a pool's nodes are on. Its target may have the change already, through an earlier stage.
func (p *planner) running(pool *mcfgv1.MachineConfigPool) string {
	for _, node := range p.members[pool.Name] {
		if p.holds(pool) && policy.Idle(node) && p.moveOf(node.Name) == nil && !p.inPlayground(node, pool.Name) {
			return node.Annotations[machineconfig.CurrentConfig]
		}
	}
	return pool.Spec.Configuration.Name
}

func (p *planner) enter(stage *v1alpha1.StageStatus, step v1alpha1.Step) flow {
	stage.Step, stage.Since = step, p.now()
	return again
}

// applyStage makes the stage's objects due.
func (p *planner) applyStage(stage *v1alpha1.StageStatus) {
	stage.Applied = true
	p.status.Run.Irreversible = p.status.Run.Irreversible || stage.OneWay
}

// takeTurn lets a run go on once no node is lost, a person has approved it if need be, and no other Rollout is at work on its pools.
func (p *planner) takeTurn(run *v1alpha1.Run) flow {
	if lost := p.lostNode(); lost != "" {
		return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonNodeLost, "%s", lost)
	}
	if run.StartedAt != nil {
		return next
	}
	if run.Approval != "" {
		return p.wait(v1alpha1.ReasonAwaitingApproval, "%s, and waits for `perch promote`: %s", run.Approval, describePlan(p.status.Plan))
	}
	for i := range p.Rollouts {
		other := &p.Rollouts[i]
		if other.Name == p.name || !p.yieldsTo(&other.Status) {
			continue
		}
		for _, pool := range other.Status.Run.Pools {
			if slices.Contains(run.Pools, pool) {
				return p.wait(v1alpha1.ReasonAwaitingTurn, "Rollout %s is at work on pool %s", other.Name, pool)
			}
		}
	}
	run.StartedAt = p.now()
	return again
}

// yieldsTo reports whether another Rollout has the turn on the pools of its run. A run that has replaced one has not started,
// but keeps the turn through the pools that it still holds. If this Rollout holds a pool that the other needs, each would wait for ever.
func (p *planner) yieldsTo(other *v1alpha1.RolloutStatus) bool {
	if other.Run == nil || (other.Run.StartedAt == nil && len(other.Held) == 0) {
		return false
	}
	return !slices.ContainsFunc(other.Run.Pools, func(pool string) bool {
		return slices.Contains(p.status.Held, pool) || slices.Contains(p.status.Held, p.playground(pool).Name())
	})
}

// awaitPools waits until the pools that a stage reaches can be held. Without a stage, it is about what is left.
func (p *planner) awaitPools(stage *v1alpha1.StageStatus) flow {
	reached := p.reachedBy(stage)
	if stage != nil || len(reached) > 0 {
		if flow := p.awaitPlatform(); flow != next {
			return flow
		}
	}
	for _, pool := range reached {
		if flow := p.awaitCalm(pool); flow != next {
			return flow
		}
	}
	if stage != nil && p.pausedByTarget(stage.Pool) {
		return p.wait(v1alpha1.ReasonPoolPaused, "Git pauses pool %s, so its nodes stay as they are until a commit unpauses it", stage.Pool)
	}
	return next
}

// reachedBy returns the pools whose sources or nodes a stage changes. Its own may not exist yet.
func (p *planner) reachedBy(stage *v1alpha1.StageStatus) []*mcfgv1.MachineConfigPool {
	c := p.runChange()
	var ways map[migration]bool
	if stage != nil && len(stage.Reshapes) > 0 {
		ways = p.migrations(c.before, c.after)
	}
	return slices.DeleteFunc(slices.Clone(p.pools), func(pool *mcfgv1.MachineConfigPool) bool {
		if stage == nil {
			return !c.reaches(nil, pool.Name) || p.stage(pool.Name) != nil
		}
		return !c.reaches(stage, pool.Name) && pool.Name != stage.Pool && !slices.Contains(stage.Reshapes, pool.Name) &&
			!ways[migration{pool.Name, stage.Pool}] && !ways[migration{stage.Pool, pool.Name}]
	})
}

func (p *planner) awaitPlatform() flow {
	if p.Platform.Upgrading != "" {
		return p.wait(v1alpha1.ReasonClusterUpgrading, "%s", p.Platform.Upgrading)
	}
	return next
}

// advanceStage takes the stage under way one step on. The story goes no further until the stage is done.
func (p *planner) advanceStage() flow {
	stage := p.active()
	switch {
	case stage == nil:
		return next
	case p.status.Run.StopReason != "":
		return p.halted()
	}
	if flow := p.awaitPlatform(); flow != next {
		return flow
	}
	if pool := p.pool(stage.Pool); pool == nil {
		return p.fail("pool %s no longer exists", stage.Pool)
	} else if flow := p.awaitKnownPools(); flow != next {
		return flow
	} else if stage.Applied && !p.holds(pool) {
		// A change of labels and taints writes no object, and so has not held the pool yet.
		if flow := p.awaitHoldable(pool); flow != next {
			return flow
		}
		p.hold(pool)
		return stop
	}
	return p.stageStory(stage)
}
