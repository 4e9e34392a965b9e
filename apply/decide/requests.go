package decide

import (
	"cmp"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
)

// handleRequests carries out the requests in the Rollout's annotations, and removes them. The decision
// ends there, so that a request that is seen twice cannot give two approvals.
func (d *decider) handleRequests() state.Result {
	requests := run.Requests{Machine: d.run}
	var result state.Result
	var handled []string
	// An override of the windows comes last, because the first three requests end an earlier one.
	for _, request := range []struct {
		annotation string
		handle     func(digest string) (state.Result, error)
	}{
		{v1alpha1.RollbackAnnotation, requests.Pin},
		{v1alpha1.RetryAnnotation, d.retry},
		{v1alpha1.AbortAnnotation, requests.Abort},
		{v1alpha1.PromoteAnnotation, requests.Promote},
		{v1alpha1.NowAnnotation, requests.SkipWindows},
		{v1alpha1.ForceAnnotation, requests.SkipFreezes},
		{v1alpha1.SkipUpstreamAnnotation, requests.SkipUpstream},
	} {
		digest, asked := d.Rollout.Annotations[request.annotation]
		if !asked {
			continue
		}
		answer, err := request.handle(digest)
		if err != nil {
			answer = state.Warning(v1alpha1.ReasonRequestIgnored, "%s=%.32s is ignored: %v", request.annotation, digest, err)
		}
		result, handled = result.Then(answer), append(handled, request.annotation)
	}
	if len(handled) == 0 {
		return state.Continue()
	}
	updated := d.Rollout.DeepCopy()
	updated.Annotations = state.Without(updated.Annotations, handled...)
	return result.Then(state.Writing(state.Update(d.Rollout, updated)))
}

// retry also has the failed nodes and the stage verified anew, if it has resumed a halted run.
func (d *decider) retry(digest string) (state.Result, error) {
	before := d.RunState()
	result, err := run.Requests{Machine: d.run}.Retry(digest)
	if before == state.Halted && d.RunState() != state.Halted {
		d.nodes.Retry()
		d.stages.Retry()
	}
	return result, err
}

// byHand points to the commands, which are too long for a status and differ by case.
const byHand = `"Finishing by hand" in docs/mco.md`

// honourSuspend only takes Perch's taints off the nodes while the Rollout is suspended. That time does not count towards a soak, since nobody watches the canaries.
func (d *decider) honourSuspend() state.Result {
	if !d.Spec.Suspend || d.Deleting() {
		if since := d.Status.SuspendedAt; since != nil {
			d.stages.ExtendSoak(d.Timestamp().Sub(since.Time))
			d.nodes.ExtendTasks(d.Timestamp().Sub(since.Time))
		}
		d.Status.SuspendedAt = nil
		return state.Continue()
	}
	d.Status.SuspendedAt = cmp.Or(d.Status.SuspendedAt, d.Timestamp())
	d.pools.RecordHolds()
	d.stages.StopWaiting()
	if untainted := d.nodes.TaintPending(); !untainted.Continues() {
		return untainted
	}
	if len(d.Status.Held) == 0 {
		return state.Waiting(v1alpha1.ReasonSuspended, "suspended until `perch resume`")
	}
	return state.Waiting(v1alpha1.ReasonSuspended, "suspended until `perch resume`, with %s still held; to go on without Perch, see %s",
		strings.Join(d.Status.Held, " and "), byHand)
}
