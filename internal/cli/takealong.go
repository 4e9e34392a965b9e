package cli

import (
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/plan"
)

// takeAlong adds to a plan what is pending under the guards of its pools. A pool has only one render, so the nodes get that with the
// commit. The name is that of the Rollout which would roll the plan out.
func takeAlong(planned *plan.Plan, rollouts []v1alpha1.Rollout, name string) {
	var anytime v1alpha1.Disruption
	if rollout, err := pickRollout(rollouts, name); err == nil {
		anytime = rollout.Spec.Anytime
	}
	for i := range planned.Pools {
		pool := &planned.Pools[i]
		pending := pendingIn(rollouts, pool.Name)
		if pending == nil {
			continue
		}
		note := fmt.Sprintf("others have changed pool %s (%s), with disruption %s; that goes to the nodes together with this change",
			pool.Name, v1alpha1.DescribeSources(pending.Sources), pending.Disruption)
		if pool.Disruption.Severity() <= anytime.Severity() && anytime.Severity() < pending.Disruption.Severity() {
			note += ", so spec.anytime does not apply"
		}
		pool.Worsen(pending.Disruption, pending.Cause)
		pool.OneWay = pool.OneWay || pending.OneWay
		planned.Notes = append(planned.Notes, note)
	}
}

// pendingIn returns the change by others that a new commit for a pool would take along, or nil. A change that is past its canaries
// reaches all nodes first.
func pendingIn(rollouts []v1alpha1.Rollout, pool string) *v1alpha1.PendingChange {
	if slices.ContainsFunc(rollouts, func(rollout v1alpha1.Rollout) bool {
		run, stage := rollout.Status.Run, rollout.Status.ActiveStage()
		return stage != nil && stage.Pool == pool && run.PastCanary && run.StopReason == ""
	}) {
		return nil
	}
	for _, rollout := range rollouts {
		if guard := rollout.Status.GuardedPool(pool); guard.HasPending() {
			return guard.Pending
		}
	}
	return nil
}
