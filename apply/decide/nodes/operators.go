package nodes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// judgeOperators fails a stage for a ClusterOperator that stays Degraded. While a node reboots, operators degrade and recover,
// and that node's deadline covers them. A wait for a person or a window can take days, so an operator only prolongs that.
func (v verifier) judgeOperators(stage *v1alpha1.StageStatus) state.Result {
	if v.reachedNoNode(stage) {
		stage.Degraded = v.Platform.Degraded
	}
	operator := v.NewlyDegraded(stage)
	rebooting := slices.ContainsFunc(v.Status.Moves, func(move v1alpha1.Move) bool { return underWay(move) && !move.Verified })
	if operator == "" || rebooting || stage.Step == v1alpha1.StepApproval || policy.AwaitsApproval(v.Spec.Stages, stage) {
		stage.DegradedSince = nil
		return state.Continue()
	}
	stage.DegradedSince = cmp.Or(stage.DegradedSince, v.Timestamp())
	if deadline := stage.DegradedSince.Add(policy.Grace(v.Spec.NodeTimeout.Value())); v.Now.Before(deadline) {
		return state.Continue().WakeAt(deadline)
	}
	failure := "ClusterOperator " + operator + " became Degraded"
	v.MarkFailed(stage, "", "is suspected, because "+failure)
	return state.Failed("%s", failure)
}

// reachedNoNode reports whether no node has the stage's change yet, so that no operator's state is the change's doing.
func (v verifier) reachedNoNode(stage *v1alpha1.StageStatus) bool {
	if v.UsesMachines(stage) {
		return stage.Trial == "" && len(stage.Canaries) == 0
	}
	return len(v.Status.Moves) == 0 && !v.anyMoved(stage) &&
		!slices.ContainsFunc(v.Members(stage.Pool), func(node *corev1.Node) bool {
			// A node that is new to the pool has its earlier pool's config, until it gets the change.
			desired := machineconfig.Desired(node)
			return desired != stage.Before() && machineconfig.RenderedFor(desired.Config) == stage.Pool && !v.Status.Defers(node.Name)
		})
}

func (m *Manager) anyMoved(stage *v1alpha1.StageStatus) bool {
	return slices.ContainsFunc(m.Status.Moves, func(move v1alpha1.Move) bool { return move.Pool == stage.Pool && m.onTrial(move) }) ||
		(stage.Step == v1alpha1.StepPromote && m.Status.Run.PastCanary)
}

// NewlyDegraded names a ClusterOperator that has degraded since a stage's first node moved, or is "".
func (m *Manager) NewlyDegraded(stage *v1alpha1.StageStatus) string {
	for _, operator := range m.Platform.Degraded {
		if !slices.Contains(stage.Degraded, operator) && m.anyMoved(stage) {
			return operator
		}
	}
	return ""
}
