package run

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// A Rollout has one run at a time, so a commit and a change by others must agree on which goes first. A commit takes along what is
// pending in its pools, which saves their nodes a reboot. Both directions ask foreignGoesFirst, or each would replace the other for ever.

// foreignGoesFirst reports whether a change by others can start now, and would gain nothing from waiting for a commit.
func (p Planner) foreignGoesFirst(changes []*v1alpha1.GuardedPool, goal state.Commit) bool {
	return slices.ContainsFunc(changes, p.IsUrgent) || p.MayStart(changes[0]) && !p.reaches(goal, changes[0].Name)
}

func (p Planner) reaches(goal state.Commit, pool string) bool {
	return slices.ContainsFunc(p.changedPools(goal.Set, p.GoodSet()), func(given v1alpha1.PoolDigest) bool { return given.Pool == pool })
}

// commitGivesWay reports whether a commit's run that only waits is put back, to be planned again after the changes by others.
func (p Planner) commitGivesWay(changes []*v1alpha1.GuardedPool) bool {
	run := p.Status.Run
	goal, built := p.Goal()
	return built && goal.Digest == run.Target.Digest && !p.Status.HasBegun() && !run.StatusLost && !p.isOverridden() && !p.Deleting() &&
		p.foreignGoesFirst(changes, goal)
}

// foreignGivesWay reports whether a commit takes the place of the foreign run.
func (p Planner) foreignGivesWay(goal state.Commit) bool {
	run := p.Status.Run
	if run.RollingBack || run.Final || run.Irreversible {
		return false
	}
	if i := slices.IndexFunc(p.Status.Stages, hasMovedNodes); i >= 0 {
		// The commit may be the fix for a halted run. Otherwise only the canaries reboot twice, and not the whole pool.
		pool := p.Status.Stages[i].Pool
		return (run.StopReason != "" || !run.PastCanary && policy.PlannedDisruption(p.Status, pool).Drains()) && p.reaches(goal, pool)
	}
	changes := p.foreignChanges()
	return len(changes) > 0 && !p.isOverridden() && !p.foreignGoesFirst(changes, goal)
}

// hasMovedNodes reports whether a stage, or one that it has replaced, may have left its pool's nodes on two configs.
func hasMovedNodes(stage v1alpha1.StageStatus) bool {
	return stage.From != "" && stage.Step != v1alpha1.StepDone
}

func (p Planner) isOverridden() bool {
	return p.Status.WindowOverride != nil && p.Status.WindowOverride.Digest == p.Status.Run.Target.Digest
}
