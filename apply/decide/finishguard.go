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
