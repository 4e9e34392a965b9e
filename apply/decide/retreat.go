package decide

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// retreat takes back the stages that are not verified, when pools must be freed before the run can end:
// the control plane for a cluster upgrade, and every pool when the Rollout is deleted.
// After an upgrade those stages start again.
func (p *planner) retreat() flow {
	run := p.status.Run
	if !p.forward() || run.Final || (p.Platform.Upgrading == "" && !p.deleting()) {
		return next
	}
	if p.deleting() && run.StopReason != "" && !run.Irreversible {
		run.RollingBack = true
		return again
	}
	for i := range p.status.Stages {
		if flow := p.retreatStage(&p.status.Stages[i]); flow != next {
			return flow
		}
	}
	return next
}

func (p *planner) retreatStage(stage *v1alpha1.StageStatus) flow {
	switch {
	case stage.Step == v1alpha1.StepPending || (stage.OneWay && p.status.Run.Irreversible):
	case !p.verified(stage) || p.bindsUnverified(stage) || p.leavesUnwatched(stage):
		*stage = v1alpha1.StageStatus{
			Pool: stage.Pool, Strategy: stage.Strategy, OneWay: stage.OneWay, Reshapes: stage.Reshapes, Step: v1alpha1.StepPending,
		}
		return again
	case stage.Step == v1alpha1.StepPromote && p.Platform.Upgrading != "":
		// The MCO moves the remaining nodes along with the upgrade.
		p.count(stage)
		return p.enter(stage, v1alpha1.StepDone)
	}
	return next
}

// leaveToUpgrade notes whether a pool that is about to be released has nodes that the MCO is yet to move.
func (p *planner) leaveToUpgrade(pool *mcfgv1.MachineConfigPool) {
	if run := p.status.Run; run != nil {
		run.LeftToUpgrade = excluding(run.LeftToUpgrade, pool.Name)
		if p.straggler(pool) != nil && !pausedInGit(pool) {
			run.LeftToUpgrade = append(run.LeftToUpgrade, pool.Name)
		}
	}
}

// straggler returns a node that is not on its pool's config, or nil.
func (p *planner) straggler(pool *mcfgv1.MachineConfigPool) *corev1.Node {
	for _, node := range p.members[pool.Name] {
		if !policy.On(node, pool.Spec.Configuration.Name) {
			return node
		}
	}
	return nil
}

// awaitUpgradedNodes keeps a run from saying what the nodes run, either way, while the MCO has yet to move some of them.
func (p *planner) awaitUpgradedNodes() flow {
	run := p.status.Run
	if run == nil || p.deleting() {
		return next
	}
	for _, pool := range p.pools {
		if !slices.Contains(run.LeftToUpgrade, pool.Name) {
			continue
		}
		if node := p.straggler(pool); node != nil {
			return p.wait(v1alpha1.ReasonClusterUpgrading, "the MCO is moving the rest of pool %s along with an upgrade, such as node %s", pool.Name, node.Name)
		}
		if stage := p.stage(pool.Name); stage != nil && p.forward() {
			stage.Updated = stage.Nodes
		}
	}
	return next
}

// upgradeAwaitsRun reports whether a one-way change keeps the control plane held, or a node Degraded. It cannot
// be taken back, and no upgrade ends while that lasts. So the run goes on, or each would wait for the other.
func (p *planner) upgradeAwaitsRun() bool {
	return p.status.Run.IsIrreversible() && slices.ContainsFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool {
		pool := p.pool(stage.Pool)
		return stage.OneWay && stage.Step != v1alpha1.StepDone && pool != nil &&
			((policy.RunsEtcd(stage.Pool) && p.holds(pool)) || slices.ContainsFunc(p.members[stage.Pool], policy.Degraded))
	})
}

// verified reports whether the pool's own render has passed its canary.
func (p *planner) verified(stage *v1alpha1.StageStatus) bool {
	if stage.Step != v1alpha1.StepPromote {
		return stage.Step == v1alpha1.StepDone
	}
	pool := p.pool(stage.Pool)
	return p.status.Run.StopReason == "" && pool != nil && (p.status.Run.PastCanary || machineconfig.Hash(pool.Spec.Configuration.Name) == stage.Hash)
}

// leavesUnwatched reports whether an upgrade would take over a stage that has no canary. The MCO verifies no node, and nothing else has.
func (p *planner) leavesUnwatched(stage *v1alpha1.StageStatus) bool {
	return p.Platform.Upgrading != "" && stage.Strategy == v1alpha1.NoCanary && stage.Step != v1alpha1.StepDone
}

// bindsUnverified reports whether a stage's objects keep a pool held that must be freed, and that has not tried them.
func (p *planner) bindsUnverified(stage *v1alpha1.StageStatus) bool {
	return slices.ContainsFunc(p.status.Stages, func(other v1alpha1.StageStatus) bool {
		return other.Step == v1alpha1.StepPending && (p.deleting() || policy.RunsEtcd(other.Pool)) && p.reaches(stage, other)
	})
}

// reaches reports whether applying one stage changes the sources or the nodes of another's pool.
func (p *planner) reaches(stage *v1alpha1.StageStatus, other v1alpha1.StageStatus) bool {
	return p.runChange().reaches(stage, other.Pool) ||
		slices.ContainsFunc(other.Reshapes, func(pool string) bool { return slices.Contains(stage.Reshapes, pool) })
}

// untried reports whether a pool has objects of the run that its own canary has yet to try.
func (p *planner) untried(pool string) bool {
	own := p.stage(pool)
	switch {
	case p.forward() && named(p.runChange().after, pool) == nil:
		return p.appliedTo(pool) // The run removes it, and its nodes try the change in the pool that they go to.
	case !p.forward() || own == nil || own.Step != v1alpha1.StepPending:
		return false
	}
	return (own.OneWay && p.status.Run.Irreversible) ||
		slices.ContainsFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Applied && p.reaches(&stage, *own) })
}
