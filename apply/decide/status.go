package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// outlook is what a decision tells people. One that has none leaves the last standing.
type outlook struct {
	phase           v1alpha1.Phase
	reason, message string
	until           time.Time
	// stalled is set when waiting will not help.
	stalled bool
}

// say ends the decision with an outlook.
func (p *planner) say(phase v1alpha1.Phase, reason, format string, args ...any) flow {
	p.outlook = &outlook{
		phase: phase, reason: reason, message: fmt.Sprintf(format, args...),
		stalled: phase.IsOutcome() && phase != v1alpha1.PhaseComplete,
	}
	return stop
}

// until adds when the wait ends, and decides again then.
func (p *planner) until(end time.Time) flow {
	p.outlook.until = end
	p.wakeAt(end)
	return stop
}

// wait says what the rollout waits for, which is outside it: a window, a person, the cluster.
func (p *planner) wait(reason, format string, args ...any) flow {
	if p.undoing() {
		return p.working(reason, format, args...)
	}
	return p.say(v1alpha1.PhaseWaiting, reason, format, args...)
}

// progress says what the rollout is doing. Putting back an object that was edited by hand is not worth a phase.
func (p *planner) progress(format string, args ...any) flow {
	if p.status.Run == nil && len(p.status.Moves) == 0 {
		return stop
	}
	return p.working(v1alpha1.ReasonProgressing, format, args...)
}

// inconclusive says what keeps a verdict open.
func (p *planner) inconclusive(format string, args ...any) flow {
	return p.working(v1alpha1.ReasonInconclusive, format, args...)
}

func (p *planner) working(reason, format string, args ...any) flow {
	run := p.status.Run
	switch {
	case run == nil:
		return p.say(v1alpha1.PhaseRollingBack, reason, "undoing a hand edit: "+format, args...)
	case run.RollingBack:
		return p.say(v1alpha1.PhaseRollingBack, reason, "%s; going back: %s", run.StopReason, fmt.Sprintf(format, args...))
	case run.StopReason != "":
		return p.halted()
	}
	return p.say(p.phase(), reason, format, args...)
}

func (p *planner) phase() v1alpha1.Phase {
	stage := p.active()
	switch {
	case p.status.Run.StartedAt == nil:
		return v1alpha1.PhaseWaiting
	case stage == nil || stage.Step == v1alpha1.StepPromote || stage.Strategy == v1alpha1.NoCanary:
		return v1alpha1.PhasePromoting
	case stage.Step == v1alpha1.StepSoak || stage.Step == v1alpha1.StepApproval:
		return v1alpha1.PhaseSoaking
	}
	return v1alpha1.PhaseCanary
}

// about names the commit that the phase is about.
func (p *planner) about(set v1alpha1.StoredSet) {
	p.status.Revision, p.status.Digest, p.status.Subject, p.status.Origin = set.Revision, set.Digest, set.Subject, set.Origin
}

// conclude writes the outlook into the status.
func (p *planner) conclude() Decision {
	status := p.status
	if status.Run != nil {
		p.describeRun(status.Run)
	}
	if p.Refusal != nil && len(p.decision.Writes) > 0 {
		p.wait(v1alpha1.ReasonWriteRefused, "%s", p.Refusal.Message)
	}
	if p.StoreFailure != "" {
		p.wait(v1alpha1.ReasonWriteRefused, "%s", p.StoreFailure)
	}
	if status.Outdated != nil && p.passed(status.Outdated.Until.Time) {
		status.Outdated = nil
	}
	p.noteRejection()
	if p.outlook != nil {
		p.setConditions()
		p.noteTransition()
	}
	// Until the commit is built, the status does not describe the spec, nor answer a request.
	if p.Git.Revision != "" || p.Git.Unavailable != "" || p.spec.Suspend {
		status.ObservedGeneration = p.Rollout.Generation
		if request, ok := meta.ReconcileAnnotationValue(p.Rollout.Annotations); ok {
			status.SetLastHandledReconcileRequest(request)
		}
	}
	p.trimHistory()
	fitStatus(status)
	return p.decision
}

func (p *planner) describeRun(run *v1alpha1.Run) {
	if p.outlook == nil && (p.Rollout.Status.Run == nil || p.Rollout.Status.Digest != run.Target.Digest) {
		p.progress("starting")
	}
	p.about(run.Target)
	if latest := p.status.Latest; run.StandsInForLost() {
		p.about(v1alpha1.StoredSet{Revision: latest.Revision, Digest: latest.Digest, Subject: cmp.Or(p.Git.Subject, p.Rollout.Status.Subject)})
	}
	for i := range p.status.Stages {
		if stage := &p.status.Stages[i]; stage.Step != v1alpha1.StepDone || run.RollingBack {
			p.count(stage)
		}
	}
}

// count says how many of a pool's nodes run the stage's config.
func (p *planner) count(stage *v1alpha1.StageStatus) {
	stage.Nodes, stage.Updated = int32(len(p.members[stage.Pool])), 0
	if pool := p.pool(stage.Pool); pool != nil {
		stage.MaxUnavailable = int32(policy.MaxUnavailable(pool.Name, pool.Spec.MaxUnavailable, int(stage.Nodes)))
	}
	for _, node := range p.members[stage.Pool] {
		if stage.Hash != "" && machineconfig.Hash(node.Annotations[machineconfig.CurrentConfig]) == stage.Hash {
			stage.Updated++
		}
	}
}

// setConditions follows kstatus: Reconciling and Stalled exclude each other, and are there only while true.
func (p *planner) setConditions() {
	status, o := p.status, p.outlook
	status.Phase, status.Until = o.phase, nil
	if !o.until.IsZero() {
		status.Until = new(metav1.NewTime(o.until.Truncate(time.Second)))
	}
	ready, abnormal := metav1.ConditionUnknown, meta.ReconcilingCondition
	switch {
	case o.stalled:
		ready, abnormal = metav1.ConditionFalse, meta.StalledCondition
	case o.phase == v1alpha1.PhaseComplete:
		ready, abnormal = metav1.ConditionTrue, ""
	}
	generation := p.Rollout.Generation
	if p.Git.Revision == "" && p.Git.Unavailable == "" && ready == metav1.ConditionTrue {
		generation = max(status.ObservedGeneration, 0)
	}
	set := func(kind string, value metav1.ConditionStatus) {
		apimeta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: o.reason, Message: o.message, ObservedGeneration: generation, LastTransitionTime: *p.now(),
		})
	}
	set(meta.ReadyCondition, ready)
	for _, kind := range []string{meta.ReconcilingCondition, meta.StalledCondition} {
		if kind == abnormal {
			set(kind, metav1.ConditionTrue)
		} else {
			apimeta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
}

// Unsaved returns the status to save in place of one that the API server keeps refusing. It differs from the saved one only in saying so.
func Unsaved(world World, why string) v1alpha1.RolloutStatus {
	p := newPlanner(world)
	p.wait(v1alpha1.ReasonWriteRefused, "%s", why)
	p.setConditions()
	return *p.status
}
