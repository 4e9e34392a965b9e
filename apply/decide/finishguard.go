package decide

import (
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/state"
)

// finishForeign says how a foreign run has ended.
func (d *decider) finishForeign(ended *v1alpha1.Run) state.Result {
	if !ended.RollingBack {
		return state.InPhase(v1alpha1.PhaseComplete, v1alpha1.ReasonSucceeded, "the nodes run what others have changed (%s)%s",
			ended.Target.Subject, nodes.DescribeDeferred(d.Status.Deferred))
	}
	if digest, _ := d.guard.DescribeFailure(); digest == ended.Target.Digest {
		return d.describeGuard() // The halt must be on record before another run takes over the phase.
	}
	if !d.Status.IsAboutForeignChange() {
		d.Status.Summary = v1alpha1.Summary{Reboots: d.Status.Reboots}
	}
	return state.Restart() // Another pool's change may be due, and otherwise the guard says how things stand.
}

// describeGuard says how the guard stands while no run is under way, and no commit is worth telling of.
func (d *decider) describeGuard() state.Result {
	if digest, failed := d.guard.DescribeFailure(); !failed.Continues() {
		if d.Status.Digest != digest {
			d.Status.Summary = v1alpha1.Summary{}
		}
		d.Status.Revision, d.Status.Digest = "", digest
		return failed
	}
	if len(d.Status.Stages) == 0 || d.Rollout.Status.Phase != v1alpha1.PhaseComplete {
		d.Status.Revision, d.Status.Digest, d.Status.Summary = "", "", v1alpha1.Summary{}
	}
	if waiting := d.guard.DescribeWait(); !waiting.Continues() {
		return waiting
	}
	return d.withObstacles(state.InPhase(v1alpha1.PhaseComplete, v1alpha1.ReasonSucceeded, "%s%s", d.guard.DescribeIdle(), nodes.DescribeDeferred(d.Status.Deferred)))
}

// withGuard adds to a commit's outcome what keeps the guard from its work.
func (d *decider) withGuard(outcome state.Result) state.Result {
	if waiting := d.guard.DescribeWait(); !waiting.Continues() {
		outcome.Report.Message += "; " + waiting.Report.Message
	}
	return outcome
}

// waitForOtherGuards keeps a run open until another Rollout's guard has taken note of it, in a pool that stays held for deferred nodes.
// The guard learns of a commit's config only from its run, and would otherwise keep the pool on the earlier config.
func (d *decider) waitForOtherGuards() state.Result {
	for _, pool := range d.HeldPools() {
		if other := d.OtherGuard(pool); other != nil && d.Guard(pool).Target() != d.DueTarget(d.Pool(pool)) {
			return state.Progressing("waiting for Rollout %s, which guards pool %s, to take note of the change; it does not while it is suspended", other.Name, pool)
		}
	}
	return state.Continue()
}
