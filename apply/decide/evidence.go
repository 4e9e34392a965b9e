package decide

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/mco"
)

// Trial is what the checks are to look at.
type Trial struct {
	Stage *v1alpha1.StageStatus
	// Before is set until the canaries move.
	Before bool
	Nodes  []string
	// Config is the rendered config on trial.
	Config string
}

// TrialOf returns the trial that a Rollout's status calls for, if any.
func TrialOf(rollout *v1alpha1.Rollout) (Trial, bool) {
	status := &rollout.Status
	stage := status.ActiveStage()
	if stage == nil || status.Run.StopReason != "" || rollout.Spec.Suspend {
		return Trial{}, false
	}
	trial := Trial{Stage: stage, Config: "rendered-" + stage.Pool + "-" + stage.Hash}
	if stage.Strategy == v1alpha1.Playground {
		trial.Config = "rendered-" + mco.Playground{Target: stage.Pool}.Name() + "-" + stage.Hash
	}
	switch stage.Step {
	case v1alpha1.StepBaseline:
		trial.Before, trial.Nodes = true, stage.Canaries
	case v1alpha1.StepSoak, v1alpha1.StepApproval, v1alpha1.StepPromote:
		// A canary stays on trial while it moves between the playground and its pool, which changes no byte.
		for _, move := range status.Moves {
			if move.Trial && move.Verified && slices.Contains(stage.Canaries, move.Node) {
				trial.Nodes = append(trial.Nodes, move.Node)
			}
		}
	default:
		return Trial{}, false
	}
	return trial, len(rollout.Spec.Checks) > 0 || (len(trial.Nodes) > 0 && ptr.Deref(rollout.Spec.Probe, true))
}

// weighEvidence fails the run on a failed check, and returns what an inconclusive one waits for.
func (p *planner) weighEvidence(stage *v1alpha1.StageStatus) (string, flow) {
	trial, due := TrialOf(&v1alpha1.Rollout{Spec: *p.spec, Status: *p.status})
	if !due {
		return "", next
	}
	if p.CheckFailure != "" {
		return "", p.working(v1alpha1.ReasonWriteRefused, "%s", p.CheckFailure)
	}
	// The checks ran before this decision, so they know nothing of a step that it has only just reached.
	was, ran := TrialOf(p.Rollout)
	if !ran || p.Evidence == nil || was.Before != trial.Before || was.Stage.Trial != stage.Trial || !slices.Equal(was.Nodes, trial.Nodes) {
		return "", p.progress("pool %s: running the checks", stage.Pool)
	}
	stage.Evidence = *p.Evidence.DeepCopy()

	var open string
	for _, result := range stage.Evidence.Checks {
		text := "check " + result.Name
		if result.Node != "" {
			text += " on node " + result.Node
		}
		switch result.Verdict {
		case v1alpha1.Fail:
			p.condemnCanaries(stage, result.Node, "failed check "+result.Name)
			return "", p.fail("%s failed: %s", text, result.Message)
		case v1alpha1.Inconclusive:
			open = cmp.Or(open, text+": "+result.Message)
		}
	}
	return open, next
}

// startEvidence clears a stage's evidence for a new trial. A canary that still runs an earlier
// candidate keeps its first baseline, or what that one broke would be excused.
func (p *planner) startEvidence(stage *v1alpha1.StageStatus) {
	nodes := slices.DeleteFunc(stage.Evidence.Baseline.Nodes, func(node v1alpha1.NodeBaseline) bool {
		return p.moveOf(node.Name) == nil && !p.status.Run.Irreversible
	})
	stage.Evidence = v1alpha1.Evidence{Baseline: v1alpha1.Baseline{Nodes: nodes}}
}
