package decide

import (
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// unknownPool describes the first name in the spec that is no pool of the cluster or of Git, or is "".
// Such a name would drop its stage's approval or its check in silence.
func (p *planner) unknownPool() string {
	known := slices.Clone(p.spec.OptionalPools)
	sets := []render.Set{{Pools: p.pools}, p.Git.Set}
	if run := p.status.Run; run != nil {
		sets = append(sets, p.set(run.Base), p.set(run.Target.Key))
	}
	for _, set := range sets {
		for _, pool := range set.Pools {
			known = append(known, pool.Name)
		}
	}
	describe := func(field, name string) string {
		return fmt.Sprintf("%s names pool %s, which is neither in the cluster nor in Git; %s If only other clusters have it, list it in spec.optionalPools",
			field, name, render.Suggest(name, known, "correct or remove it."))
	}
	for i, stage := range p.spec.Stages {
		if !slices.Contains(known, stage.Pool) {
			return describe(fmt.Sprintf("spec.stages[%d]", i), stage.Pool)
		}
	}
	for _, check := range p.spec.Checks {
		for _, pool := range check.Pools {
			if !slices.Contains(known, pool) {
				return describe("check "+check.Name, pool)
			}
		}
	}
	return ""
}

// awaitKnownPools keeps a run from going on. Going back needs no stage and no check, so it does not wait.
func (p *planner) awaitKnownPools() flow {
	unknown := p.unknownPool()
	if unknown == "" || p.status.PendingRollback() == p.status.Run.Target.Digest {
		return next
	}
	p.wait(v1alpha1.ReasonUnknownPool, "%s", unknown)
	p.outlook.stalled = true
	return stop
}

// reportInvalidSpec tells at rest of what would stop the next rollout. The phase stays, since it is still true of the commit.
func (p *planner) reportInvalidSpec() {
	reason, why := v1alpha1.ReasonUnknownPool, p.unknownPool()
	if _, err := policy.NewCalendar(p.spec.Windows, p.spec.Freezes); err != nil {
		reason, why = v1alpha1.ReasonInvalidSchedule, err.Error()
	}
	if p.RepairFailure != "" {
		reason, why = v1alpha1.ReasonWriteRefused, p.RepairFailure
	}
	if o := p.outlook; why != "" && o.phase.IsOutcome() {
		o.message += "; no rollout can start: " + why
		if o.phase == v1alpha1.PhaseComplete {
			o.reason, o.stalled = reason, true
		}
	}
}
