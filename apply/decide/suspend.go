package decide

import (
	"fmt"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// byHand points to the commands, which are too long for a status and differ by case.
const byHand = `"Finishing by hand" in docs/mco.md`

func (d *decider) isSuspended() bool { return d.Spec.Suspend && !d.Deleting() }

// honourSuspend only takes Perch's taints and annotations off the nodes while the Rollout is suspended. That time does not count
// towards a soak, since nobody watches the canaries.
func (d *decider) honourSuspend() (result state.Result) {
	since := d.Status.SuspendedAt
	if !d.isSuspended() {
		if since != nil {
			d.stages.ExtendSoak(d.Timestamp().Sub(since.Time))
			d.nodes.ExtendTasks(d.Timestamp().Sub(since.Time))
		}
		if since != nil && !d.Spec.Suspend {
			result = d.recordSuspend(v1alpha1.RequestResume, "resumed the Rollout")
		}
		d.Status.SuspendedAt = nil
		return result
	}
	if since == nil {
		d.Status.SuspendedAt, result = d.Timestamp(), d.recordSuspend(v1alpha1.RequestSuspend, "suspended the Rollout")
	}
	return result.Then(d.staySuspended())
}

// recordSuspend names a person only if the newest change of the spec is theirs.
func (d *decider) recordSuspend(action v1alpha1.RequestAction, what string) state.Result {
	return state.Requested(d.RequestOf(d.Rollout, action, v1alpha1.SuspendRequest, fmt.Sprint(d.Rollout.Generation)), what)
}

func (d *decider) staySuspended() state.Result {
	d.pools.RecordHolds()
	d.stages.StopWaiting()
	for _, tidy := range []func() state.Result{d.nodes.TaintPending, d.nodes.RemoveSkipAttributions} {
		if result := tidy(); !result.Continues() {
			return result
		}
	}
	if len(d.Status.Held) == 0 {
		return state.Waiting(v1alpha1.ReasonSuspended, "suspended until `perch resume`")
	}
	return state.Waiting(v1alpha1.ReasonSuspended, "suspended until `perch resume`, with %s still held; to go on without Perch, see %s",
		strings.Join(d.Status.Held, " and "), byHand)
}
