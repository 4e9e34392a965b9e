package view

import (
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/printable"
)

// windows returns how the window stands for the pool whose nodes move next. If no node is due, it returns the Rollout's window,
// and that of each pool that has its own.
func (p *statusPage) windows() (lines []string) {
	var own []string
	for _, stage := range p.rollout.Spec.Stages {
		if len(stage.Windows) > 0 {
			own = append(own, stage.Pool)
		}
	}
	pools := append([]string{""}, own...)
	if next := p.nextPool(); next != "" {
		pools = []string{next}
	}
	for _, pool := range pools {
		switch line := p.window(pool); {
		case line == "":
		case pool != "" && (len(own) > 0 || p.urgentPools() != ""):
			lines = append(lines, "pool "+pool+": "+line)
		default:
			lines = append(lines, line)
		}
	}
	return lines
}

// nextPool returns the pool that is at work, or else the one that is due next, or "".
func (p *statusPage) nextPool() string {
	status := p.status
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
	spec := p.rollout.Spec
	if len(spec.Windows)+len(policy.Stage(spec.Stages, pool).Windows)+len(spec.Freezes) == 0 {
		return ""
	}
	if err := policy.CheckSchedules(spec); err != nil {
		return p.paint(red, printable.Cell(err.Error()))
	}
	permit := func(rollout *v1alpha1.Rollout, disruption v1alpha1.Disruption) policy.Permit {
		calendar, _ := policy.CalendarOf(rollout, pool, disruption) // The schedules are valid.
		return calendar.Permit(p.now, 0)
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
