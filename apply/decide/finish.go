package decide

import (
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// finish ends the run once it has left nothing behind, and then says how things stand.
func (d *decider) finish() state.Result {
	if result := d.waitForCleanup(); !result.Continues() {
		return result
	}
	if result := d.objects.RestorePolicy(); !result.Continues() {
		return result
	}
	ended := d.Status.Run
	switch {
	case d.Deleting():
		return d.reconcileDelete()
	case ended == nil:
		return d.describeAtRest()
	}
	d.run.End()
	setSubject(d.Status, ended.Target)
	switch {
	case ended.Foreign:
		return d.finishForeign(ended)
	case ended.RollingBack:
		return d.rolledBack(ended.StopReason)
	case d.Status.Pin != nil && d.Status.Latest.Problem != "":
		return d.finishRollbackBesideRejected()
	case d.Status.Pin != nil:
		return d.complete().Then(d.describeAtRest())
	}
	return d.complete()
}

func (d *decider) waitForCleanup() state.Result {
	if result := d.nodes.WaitForMoves(); !result.Continues() {
		return result
	}
	left := slices.DeleteFunc(d.HeldPools(), func(pool string) bool { return d.Guards(pool) || !d.Deleting() && d.Status.DefersIn(pool) })
	for _, pool := range d.stages.PoolsWithPlayground() {
		left = state.Including(left, d.Playground(pool).Name())
	}
	if len(left) == 0 {
		if result := d.waitForOtherGuards(); !result.Continues() {
			return result
		}
		return d.stages.WaitForUpgradedNodes()
	}
	if result := d.WaitForUpgrade(); !result.Continues() {
		return result
	}
	for _, name := range left {
		if pool := d.Pool(name); pool != nil && (render.InPlayground(pool) || objects.Retired(pool)) {
			if node := d.objects.UserOf(pool); node != "" {
				return state.Progressing("waiting to delete pool %s, which node %s still uses", name, node)
			}
		}
	}
	return state.Progressing("waiting to release pool %s", strings.Join(left, " and "))
}

// finishRollbackBesideRejected gives a requested rollback its outcome, under the commit that it has taken back. Git's newest commit is
// rejected, which is all that the decisions after this one tell.
func (d *decider) finishRollbackBesideRejected() state.Result {
	if good := d.Status.Good; len(good) > 1 {
		setSubject(d.Status, good[1])
	}
	return state.InPhase(v1alpha1.PhaseRolledBack, v1alpha1.ReasonPinned,
		"the nodes run %s after `perch rollback`%s; to follow Git again, push a fix for the pools that were rolled back, and for the rejected commit %.7s",
		d.Status.Pin.Set, nodes.DescribeDeferred(d.Status.Deferred), d.Status.Latest.Revision)
}

func (d *decider) complete() state.Result {
	return state.InPhase(v1alpha1.PhaseComplete, v1alpha1.ReasonSucceeded, "the nodes run %s%s", d.Status.Good[0], nodes.DescribeDeferred(d.Status.Deferred))
}

func (d *decider) rolledBack(why string) state.Result {
	running := "what they ran before"
	if len(d.Status.Good) > 0 {
		running = d.Status.Good[0].String()
	}
	return state.InPhase(v1alpha1.PhaseRolledBack, v1alpha1.ReasonFailed, "%s; the nodes run %s%s", why, running, nodes.DescribeDeferred(d.Status.Deferred))
}

// describeAtRest says how things stand while no run is under way.
func (d *decider) describeAtRest() state.Result {
	if d.Spec.OnlyGuards() || d.Status.IsAboutForeignChange() {
		if override := d.Status.WindowOverride; override != nil && override.Digest != d.run.GoalDigest() {
			d.run.EndWindowOverride()
		}
		return d.describeGuard()
	}
	return d.describeLatest()
}

// describeLatest says how Git's newest commit stands.
func (d *decider) describeLatest() state.Result {
	latest, pin := d.Status.Latest, d.Status.Pin
	subject := v1alpha1.StoredSet{Revision: latest.Revision, Digest: latest.Digest, Subject: d.Git.Subject}
	var result state.Result
	switch failure := d.run.Failure(d.run.GoalDigest()); {
	case pin != nil && failure != nil:
		subject, result = pin.Set, d.rolledBack("the rollback failed, and waits for `perch retry` or `perch abort`: "+failure.Message)
	case pin == nil && d.Git.Unavailable != "":
		return state.Waiting(v1alpha1.ReasonSourceNotReady, "%s", d.Git.Unavailable)
	case latest.Problem != "":
		subject.Digest, result = "", state.InPhase(v1alpha1.PhaseRejected, v1alpha1.ReasonRejected, "%s", latest.Problem)
	case pin != nil && d.IsGood(pin.Set.Digest):
		result = state.InPhase(v1alpha1.PhaseRolledBack, v1alpha1.ReasonPinned,
			"the nodes run %s after `perch rollback`%s; to follow Git again, push a fix for the pools that were rolled back, or run `perch retry`",
			pin.Set, nodes.DescribeDeferred(d.Status.Deferred))
	case failure != nil:
		result = d.rolledBack(failure.Message)
	case d.IsGood(latest.Digest):
		d.run.NoteLatestIsGood()
		result = d.complete()
	default:
		result = run.WaitForUpstream(d.run.GoalVerdict())
	}
	if result.Report == nil {
		return state.Stop() // The commit is being built, or the status branch is being read.
	}
	if d.changeSubject(subject); result.Report.Phase.IsOutcome() {
		d.run.EndWindowOverride()
	}
	return d.withGuard(d.withObstacles(result))
}

// changeSubject makes the status about a commit that has no run. What it said of another commit's run no longer applies.
func (d *decider) changeSubject(subject v1alpha1.StoredSet) {
	if subject.Revision == d.Status.Revision && subject.Digest == d.Status.Digest {
		return
	}
	if d.Status.Pin == nil || d.Rollout.Status.Run == nil {
		d.Status.Summary = v1alpha1.Summary{}
		if d.IsGood(subject.Digest) {
			d.Status.Plan.Notes = run.BoundedNotes(d.Git.Notes, d.Status.Good[0].Notes)
		}
	}
	setSubject(d.Status, subject)
}

// withObstacles adds to an outcome what would stop the next rollout. The phase stays, since it is still true of the commit.
func (d *decider) withObstacles(outcome state.Result) state.Result {
	reason, why := v1alpha1.ReasonUnknownPool, d.stages.UnknownPool()
	if err := policy.CheckSchedules(*d.Spec); err != nil {
		reason, why = v1alpha1.ReasonInvalidSchedule, err.Error()
	}
	if d.SetRestoreFailure != "" {
		reason, why = v1alpha1.ReasonWriteRefused, d.SetRestoreFailure
	}
	report := outcome.Report
	if why == "" || !report.Phase.IsOutcome() {
		return outcome
	}
	if report.Phase != v1alpha1.PhaseComplete {
		reason = report.Reason
	}
	return state.InPhase(report.Phase, reason, "%s; no rollout can start: %s", report.Message, why).Stalled()
}
