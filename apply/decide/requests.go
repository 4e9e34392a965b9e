package decide

import (
	"fmt"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
)

// steering is one kind of request in a Rollout's annotations.
type steering struct {
	annotation string
	action     v1alpha1.RequestAction
	handle     func(value string) (state.Result, error)
}

// handleRequests carries out the requests in the Rollout's annotations, records them, and removes them. The decision
// ends there, so that a request that is seen twice cannot give two approvals.
func (d *decider) handleRequests() state.Result {
	requests := run.Requests{Machine: d.run}
	var result state.Result
	var spent []string
	// An override of the windows comes last, because the first three requests end an earlier one.
	for _, kind := range []steering{
		{v1alpha1.RollbackAnnotation, v1alpha1.RequestRollback, requests.Pin},
		{v1alpha1.RetryAnnotation, v1alpha1.RequestRetry, d.retry},
		{v1alpha1.AbortAnnotation, v1alpha1.RequestAbort, requests.Abort},
		{v1alpha1.PromoteAnnotation, v1alpha1.RequestPromote, requests.Promote},
		{v1alpha1.NowAnnotation, v1alpha1.RequestNow, requests.SkipWindows},
		{v1alpha1.ForceAnnotation, v1alpha1.RequestForce, requests.SkipFreezes},
		{v1alpha1.SkipUpstreamAnnotation, v1alpha1.RequestSkipUpstream, requests.SkipUpstream},
	} {
		if value, asked := d.Rollout.Annotations[kind.annotation]; asked {
			result = result.Then(d.handleRequest(kind, value))
		}
		// A name or a reason goes even without its request, so that no later request inherits it.
		spent = append(spent, kind.annotation, v1alpha1.ByAnnotation(kind.annotation), v1alpha1.ReasonAnnotation(kind.annotation))
	}
	if recorded := d.isSuspended() == (d.Status.SuspendedAt != nil); recorded {
		spent = append(spent, v1alpha1.ByAnnotation(v1alpha1.SuspendRequest), v1alpha1.ReasonAnnotation(v1alpha1.SuspendRequest))
	}
	remaining := state.Without(d.Rollout.Annotations, spent...)
	if len(remaining) == len(d.Rollout.Annotations) {
		return state.Continue()
	}
	updated := d.Rollout.DeepCopy()
	updated.Annotations = remaining
	return result.Then(state.Writing(state.Update(d.Rollout, updated)))
}

func (d *decider) handleRequest(kind steering, value string) state.Result {
	request := d.RequestOf(d.Rollout, kind.action, kind.annotation, value)
	ignored := func(why string) state.Result {
		return state.Warning(v1alpha1.ReasonRequestIgnored, "%s=%.32s from %s is ignored: %s", kind.annotation, value, request.Who(), why)
	}
	digest, _, _ := strings.Cut(value, ":")
	if now := (&v1alpha1.Rollout{Spec: *d.Spec, Status: *d.Status}); request.Reason == "" && now.NeedsReason(kind.action, digest) {
		return ignored("spec.requireReason is set, so give a reason in the annotation " + v1alpha1.ReasonAnnotation(kind.annotation) + ", in the same command")
	}
	what := d.describeRequest(kind.action, value)
	answer, err := kind.handle(value)
	if err != nil {
		return ignored(err.Error())
	}
	return state.Requested(request, what).Then(answer)
}

// describeRequest continues a sentence that starts with a person's name. It reads the status as it is before the request.
func (d *decider) describeRequest(action v1alpha1.RequestAction, value string) string {
	digest, pools, limited := strings.Cut(value, ":")
	if limited {
		pools = " in pool " + strings.ReplaceAll(pools, ",", " and ")
	}
	return fmt.Sprintf(map[v1alpha1.RequestAction]string{
		v1alpha1.RequestRollback:     "rolled back to digest %s",
		v1alpha1.RequestRetry:        "retried digest %s",
		v1alpha1.RequestAbort:        "aborted digest %s",
		v1alpha1.RequestPromote:      "approved digest %s",
		v1alpha1.RequestNow:          "let digest %s skip the windows",
		v1alpha1.RequestForce:        "let digest %s skip the windows and freezes",
		v1alpha1.RequestSkipUpstream: "let digest %s start without the clusters in spec.after",
	}[action], digest) + pools + d.describeApproval(action)
}

// describeApproval says which of a run's approvals a request gives. It is "" for other requests.
func (d *decider) describeApproval(action v1alpha1.RequestAction) string {
	switch stage := d.ActiveStage(); {
	case action != v1alpha1.RequestPromote:
		return ""
	case stage == nil || d.Status.Run.Approval != "":
		return " to start"
	case stage.Wave != nil:
		return fmt.Sprintf(" for pool %s, past wave %d", stage.Pool, stage.Wave.Number)
	default:
		return " for pool " + stage.Pool
	}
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
