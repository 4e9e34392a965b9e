package view

import (
	"cmp"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/printable"
)

// windows returns how the window stands for the pools whose nodes move next. If no node is due, it returns the Rollout's window,
// and that of each pool that has its own, or those of another Rollout's guard.
func (p *statusPage) windows() (lines []string) {
	special := p.poolsWithOtherWindows()
	pools := append([]string{""}, special...)
	if back := p.poolsGoingBack(); len(back) > 0 {
		pools = back
	} else if next := p.nextPool(); next != "" {
		pools = []string{next}
	}
	for _, pool := range pools {
		switch line := p.window(pool); {
		case line == "":
		case pool != "" && (len(special) > 0 || p.urgentPools() != ""):
			lines = append(lines, "pool "+pool+": "+line)
		default:
			lines = append(lines, line)
		}
	}
	return slices.Compact(lines)
}

// poolsWithOtherWindows names the pools for which the Rollout's windows and freezes do not tell all.
func (p *statusPage) poolsWithOtherWindows() (pools []string) {
	for _, stage := range p.rollout.Spec.Stages {
		if len(stage.Windows) > 0 {
			pools = append(pools, stage.Pool)
		}
	}
	for _, other := range p.others {
		for _, pool := range other.Spec.GuardedPools() {
			if hasSchedule(p.others.guardOf(p.rollout, pool), pool) && !p.rollout.Spec.OnlyGuards() && !slices.Contains(pools, pool) {
				pools = append(pools, pool)
			}
		}
	}
	return pools
}

// hasSchedule reports whether there is a Rollout, and it has windows or freezes for a pool.
func hasSchedule(rollout *v1alpha1.Rollout, pool string) bool {
	return rollout != nil && len(rollout.Spec.Windows)+len(policy.Stage(rollout.Spec.Stages, pool).Windows)+len(rollout.Spec.Freezes) > 0
}

// poolsGoingBack names the pools in which a run that is rolling back still has nodes to move.
func (p *statusPage) poolsGoingBack() (pools []string) {
	for _, stage := range p.status.Stages {
		if p.isRollingBack() && (stage.Updated > stage.LeftOut || slices.ContainsFunc(p.status.Moves, func(move v1alpha1.Move) bool { return move.Pool == stage.Pool })) {
			pools = append(pools, stage.Pool)
		}
	}
	return pools
}

func (p *statusPage) isRollingBack() bool { return p.status.Run != nil && p.status.Run.RollingBack }

// nextPool returns the pool that is at work, or else the one that is due next, or "".
func (p *statusPage) nextPool() string {
	status := p.status
	if p.isRollingBack() {
		return cmp.Or(p.poolsGoingBack()...) // A pending stage has nothing to undo.
	}
	if stage := status.ActiveStage(); stage != nil {
		return stage.Pool
	}
	if i := slices.IndexFunc(status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Step == v1alpha1.StepPending }); i >= 0 && status.Run != nil {
		return status.Stages[i].Pool
	}
	if i := slices.IndexFunc(status.Deferred, func(node v1alpha1.DeferredNode) bool { return node.Reason == v1alpha1.DeferredReturned }); i >= 0 {
		return status.Deferred[i].Pool
	}
	return ""
}

// urgentPools names the pools to which a person has limited --now.
func (p *statusPage) urgentPools() string {
	if override := p.status.WindowOverride; override != nil && override.Digest == p.status.Digest {
		return strings.Join(override.Pools, ", ")
	}
	return ""
}

func (p *statusPage) window(pool string) string {
	spec, guard := p.rollout.Spec, p.others.guardOf(p.rollout, pool)
	if !hasSchedule(p.rollout, pool) && !hasSchedule(guard, pool) {
		return ""
	}
	if err := policy.CheckSchedules(spec); err != nil {
		return p.paint(red, printable.Cell(err.Error()))
	}
	permit := func(rollout *v1alpha1.Rollout, disruption v1alpha1.Disruption) policy.Permit {
		return policy.PermitOf(rollout, guard, policy.Update{Pool: pool, Disruption: disruption, At: p.now})
	}
	// A node that catches up may have missed several changes, so the last plan says nothing about it.
	disruption, unsteered := v1alpha1.DisruptionReboot, &v1alpha1.Rollout{Spec: spec}
	if p.status.Run != nil {
		disruption = policy.PlannedDisruption(p.status, pool)
	}
	switch regular, actual := permit(unsteered, v1alpha1.DisruptionReboot), permit(p.rollout, disruption); {
	case regular.Open:
		return "open"
	case permit(unsteered, disruption).Open:
		return printable.Cell(regular.Why) + "; this change needs none, by spec.anytime"
	case actual.Open && p.status.Run.IsForeign() && !disruption.Drains():
		return printable.Cell(regular.Why) + "; this change drains no node, and needs none"
	case actual.Open:
		return printable.Cell(regular.Why) + "; going ahead on request"
	case actual.Next.IsZero():
		return printable.Cell(actual.Why)
	default:
		return printable.Cell(actual.Why) + "; opens " + p.when(actual.Next)
	}
}
