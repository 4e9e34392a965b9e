package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/state"
)

// summary writes what people and tools read first in a status: the commit, the phase and the conditions.
type summary struct {
	*decider
	history *history
}

// write sums up the joined result of a decision's steps. Without a report, the phase and the conditions stay as they are.
func (s summary) write(result state.Result) {
	status := s.Status
	report := s.withPhase(s.besideOutcome(result.Report))
	if run := status.Run; run != nil {
		// A run or a stage that has just begun must not go on showing what it waited for.
		if was := &s.Rollout.Status; report == nil && (was.Run == nil || was.Digest != run.Target.Digest || was.ActiveStage() == nil && s.ActiveStage() != nil) {
			report = s.withPhase(state.Progressing("starting").Report)
		}
		s.describeRun(run)
	}
	if refusal := s.writeRefusal(result); refusal != "" {
		report = s.withPhase(state.Waiting(v1alpha1.ReasonWriteRefused, "%s", refusal).Report)
	}
	s.history.addLatest()
	if report != nil {
		s.setConditions(*report)
		s.history.addTransition(*report)
	}
	// Until the commit is built, the status neither describes the spec nor answers a request.
	if s.Git.Revision != "" || s.Git.Unavailable != "" || s.Spec.Suspend {
		status.ObservedGeneration = s.Rollout.Generation
		if request, ok := meta.ReconcileAnnotationValue(s.Rollout.Annotations); ok {
			status.SetLastHandledReconcileRequest(request)
		}
	}
	s.history.trim()
	fitStatus(status)
}

// besideOutcome keeps the outcome of the last run while Perch updates a pool that it holds for deferred nodes, since that
// outcome is still true of the commit. The report, which may be nil, then only adds to the message.
func (s summary) besideOutcome(report *state.Report) *state.Report {
	if report == nil || s.Status.Run != nil || len(s.Status.Deferred) == 0 && !s.Status.IsAboutForeignChange() || report.Kind == state.ReportPhase || s.Spec.Suspend {
		return report
	}
	if lost := s.nodes.WaitForLostNode(); !lost.Continues() {
		return lost.Report
	}
	outcome := s.describeAtRest().Report
	if outcome != nil && outcome.Message != report.Message {
		outcome.Message += "; " + report.Message
	}
	return outcome
}

// writeRefusal says what the API server keeps refusing, or is "". An invalid object that has just failed the run is told as that failure.
func (s summary) writeRefusal(result state.Result) string {
	refusal := s.Refusal
	if s.StoreFailure != "" || refusal == nil || len(result.Writes) == 0 || (result.Failure != nil && result.Failure.Message == refusal.Message) {
		return s.StoreFailure
	}
	return refusal.Message
}

// withPhase returns a report, which may be nil, with the phase that the run's state gives it.
func (s summary) withPhase(report *state.Report) *state.Report {
	if report == nil || report.Kind == state.ReportPhase {
		return report
	}
	resolved := *report
	switch run := s.Status.Run; {
	case report.Kind == state.ReportHalted:
		return s.describeHalt().Report
	case s.RunState() == state.RollingBack:
		resolved.Phase, resolved.Message = v1alpha1.PhaseRollingBack, run.StopReason+"; going back: "+report.Message
	case report.Kind == state.ReportWaiting:
		resolved.Phase = v1alpha1.PhaseWaiting
	case run == nil && len(s.Status.Moves) == 0 && report.Reason == v1alpha1.ReasonProgressing:
		return nil // Putting back an object that was edited by hand is not worth a phase, unless a node has to move.
	case run == nil:
		resolved.Phase, resolved.Message = v1alpha1.PhaseRollingBack, "undoing a hand edit: "+report.Message
	case run.StopReason != "":
		return s.describeHalt().Report
	default:
		resolved.Phase = s.phaseOfWork()
	}
	return &resolved
}

func (s summary) phaseOfWork() v1alpha1.Phase {
	switch stage := s.ActiveStage(); {
	case s.RunState() == state.Pending:
		return v1alpha1.PhaseWaiting
	case stage != nil && stage.Wave.IsSoaking():
		return v1alpha1.PhaseSoaking
	case stage == nil || stage.Step == v1alpha1.StepPromote || stage.Strategy == v1alpha1.NoCanary:
		return v1alpha1.PhasePromoting
	case stage.Step == v1alpha1.StepSoak || stage.Step == v1alpha1.StepApproval:
		return v1alpha1.PhaseSoaking
	}
	return v1alpha1.PhaseCanary
}

// describeHalt says why a run waits for a person, and what that person can do.
func (s summary) describeHalt() state.Result {
	run := s.Status.Run
	if run.StandsInForLost() {
		return s.describeLostStatus()
	}
	why := run.StopReason
	if newer := s.Status.Latest; newer.Digest != run.Target.Digest && s.run.Failure(newer.Digest) != nil {
		why += fmt.Sprintf("; commit %.7s still has a change that has failed", newer.Revision)
	}
	if lost := nodes.DescribeLost(s.Status.Moves); lost != "" {
		return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonNodeLost, "%s; %s", why, lost)
	}
	if run.Foreign {
		return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonFailed,
			"%s; the nodes that run the change (%s) stay as they are: fix or revert it at its source, or run `perch retry`", run.StopReason, run.Target.Subject)
	}
	if run.Irreversible {
		return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonFailed,
			"%s; %s, so the rollout cannot go back: repair what failed and run `perch retry`, or push a fix", why, run.WhyIrreversible())
	}
	return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonFailed,
		"%s; other nodes run the change and stay as they are: run `perch retry` or `perch abort`, or push a fix", why)
}

// setSubject names the commit that the phase is about.
func setSubject(status *v1alpha1.RolloutStatus, set v1alpha1.StoredSet) {
	status.Revision, status.Digest, status.Subject, status.Origin = set.Revision, set.Digest, set.Subject, set.Origin
}

func (s summary) describeRun(run *v1alpha1.Run) {
	subject := run.Target
	if latest := s.Status.Latest; run.StandsInForLost() {
		subject = v1alpha1.StoredSet{Revision: latest.Revision, Digest: latest.Digest, Subject: cmp.Or(s.Git.Subject, s.Rollout.Status.Subject)}
	}
	setSubject(s.Status, subject)
	for i := range s.Status.Stages {
		if stage := &s.Status.Stages[i]; stage.Step != v1alpha1.StepDone || run.RollingBack {
			s.stages.CountNodes(stage)
		}
	}
}

func (s summary) setConditions(report state.Report) {
	status := s.Status
	status.Phase, status.Until = report.Phase, nil
	if !report.Until.IsZero() {
		status.Until = new(metav1.NewTime(report.Until.Truncate(time.Second)))
	}
	ready := metav1.Condition{
		Status: metav1.ConditionUnknown, Reason: report.Reason, Message: report.Message,
		ObservedGeneration: s.Rollout.Generation, LastTransitionTime: *s.Timestamp(),
	}
	switch {
	case report.Stalled:
		ready.Status = metav1.ConditionFalse
	case report.Phase == v1alpha1.PhaseComplete:
		ready.Status = metav1.ConditionTrue
		if s.Git.Revision == "" && s.Git.Unavailable == "" {
			ready.ObservedGeneration = max(status.ObservedGeneration, 0) // The commit for this spec is not built yet.
		}
	}
	v1alpha1.SetReady(&status.Conditions, ready, report.Stalled)
}

// Unsaved returns the status to save in place of one that the API server keeps refusing. It differs from the saved one only in saying so.
func Unsaved(world state.World, why string) v1alpha1.RolloutStatus {
	s := summary{decider: newDecider(world)}
	s.setConditions(*s.withPhase(state.Waiting(v1alpha1.ReasonWriteRefused, "%s", why).Report))
	return *s.Status
}
