package stage

import (
	"cmp"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render/mco"
)

// Subject is what the checks are to look at.
type Subject struct {
	Stage *v1alpha1.StageStatus
	// Before is set until the canaries move.
	Before bool
	Nodes  []string
	// Wave is set during a wave's soak, when the queries are about every node that has the change.
	Wave bool
	// Config is the rendered config on trial.
	Config string
}

// SubjectOf returns what a Rollout's status wants checked, if anything.
func SubjectOf(rollout *v1alpha1.Rollout) (Subject, bool) {
	status := &rollout.Status
	stage := status.ActiveStage()
	if stage == nil || status.Run.StopReason != "" || rollout.Spec.Suspend {
		return Subject{}, false
	}
	subject := Subject{Stage: stage, Wave: stage.Wave.IsSoaking(), Config: "rendered-" + stage.Pool + "-" + stage.Hash}
	if stage.Strategy == v1alpha1.Playground {
		subject.Config = "rendered-" + mco.Playground{Target: stage.Pool}.Name() + "-" + stage.Hash
	}
	switch stage.Step {
	case v1alpha1.StepBaseline:
		subject.Before, subject.Nodes = true, stage.Canaries
	case v1alpha1.StepSoak, v1alpha1.StepApproval, v1alpha1.StepPromote:
		// A canary stays on trial while it moves between the playground and its pool, which changes no byte.
		for _, move := range status.Moves {
			if move.Trial && move.Verified && slices.Contains(stage.Canaries, move.Node) {
				subject.Nodes = append(subject.Nodes, move.Node)
			}
		}
	default:
		return Subject{}, false
	}
	hasChecks := slices.ContainsFunc(rollout.Spec.Checks, func(check v1alpha1.Check) bool { return check.RunsAt(v1alpha1.WhenCanary) })
	return subject, hasChecks || (len(subject.Nodes) > 0 && rollout.Spec.Probes())
}

// WeighEvidence fails the run on a failed check, and says what an inconclusive check waits for.
func (m *Manager) WeighEvidence(stage *v1alpha1.StageStatus) (undecided string, result state.Result) {
	subject, due := SubjectOf(&v1alpha1.Rollout{Spec: *m.Spec, Status: *m.Status})
	switch {
	case !due:
		return "", state.Continue()
	case m.CheckFailure != "":
		return "", state.Working(v1alpha1.ReasonWriteRefused, "%s", m.CheckFailure)
	case !m.hasEvidenceOf(subject):
		return "", state.Progressing("pool %s: running the checks%s", stage.Pool, describeWave(stage.Wave))
	}
	stage.Evidence = *m.Evidence.DeepCopy()
	for _, check := range stage.Evidence.Checks {
		text := "check " + check.Name
		if check.Node != "" {
			text += " on node " + check.Node
		}
		switch check.Verdict {
		case v1alpha1.Fail:
			m.nodes.MarkFailed(stage, check.Node, "failed check "+check.Name)
			return "", state.Failed("%s failed: %s", text, check.Message)
		case v1alpha1.Inconclusive:
			undecided = cmp.Or(undecided, text+": "+check.Message)
		}
	}
	return undecided, state.Continue()
}

// hasEvidenceOf is false for a step that this decision has only just reached, because the checks ran before the decision.
func (m *Manager) hasEvidenceOf(subject Subject) bool {
	checked, ran := SubjectOf(m.Rollout)
	return ran && m.Evidence != nil && checked.Before == subject.Before && checked.Wave == subject.Wave &&
		checked.Stage.Trial == subject.Stage.Trial && slices.Equal(checked.Nodes, subject.Nodes)
}

// resetEvidence clears the evidence for a new candidate. A canary that still runs an earlier
// candidate keeps its first baseline, or what that candidate broke would be excused.
func (t trial) resetEvidence() {
	baselines := slices.DeleteFunc(t.stage.Evidence.Baseline.Nodes, func(node v1alpha1.NodeBaseline) bool {
		return t.MoveOf(node.Name) == nil && !t.Status.Run.Irreversible
	})
	t.stage.Evidence = v1alpha1.Evidence{Baseline: v1alpha1.Baseline{Nodes: baselines}}
}

// StopWaiting makes the limits on a look at the canaries count from that look's next try.
func (m *Manager) StopWaiting() {
	if stage := m.ActiveStage(); stage != nil {
		stage.Evidence.WaitingSince = nil
	}
}
