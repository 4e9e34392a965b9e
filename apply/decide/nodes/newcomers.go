package nodes

import (
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// followNewcomers follows the nodes that have a candidate and no move: one that joined the pool and booted
// the candidate, one that the MCO moved while the hold was lifted, and one that has become unhealthy since its move.
func (v verifier) followNewcomers() {
	if v.Status.Run == nil {
		return
	}
	v.followLeaks()
	for i := range v.Status.Stages {
		stage := &v.Status.Stages[i]
		// Until a stage is applied, what the MCO gives the pool's nodes is not the stage's doing, even if the hash is the same.
		if stage.Applied && stage.Hash != "" && !stage.Tries(stage.Before()) && (v.RunState() == state.RollingBack || stage == v.ActiveStage()) {
			v.followNewcomersOf(stage)
		}
	}
}

func (v verifier) followNewcomersOf(stage *v1alpha1.StageStatus) {
	// Until other nodes move, each node that has the candidate is a canary.
	canary := v.GoingForward() && !v.Status.Run.PastCanary && stage.Strategy != v1alpha1.NoCanary
	for _, node := range v.Members(stage.Pool) {
		if !stage.Tries(machineconfig.Desired(node)) || policy.Withdrawn(node) || policy.Skipped(node) || v.MoveOf(node.Name) != nil {
			continue
		}
		if canary {
			stage.Canaries = state.Including(stage.Canaries, node.Name)
		}
		if canary || !policy.InService(node) || v.joinedHaltedStage(node, stage) && len(v.Status.Moves) < maxWatched {
			v.Follow(node, stage.Pool, stage)
		}
	}
}

// joinedHaltedStage reports whether a node has booted a candidate that has failed on another, so that nobody has verified it.
func (m *Manager) joinedHaltedStage(node *corev1.Node, stage *v1alpha1.StageStatus) bool {
	return m.RunState() == state.Halted && stage.Since.Before(&node.CreationTimestamp)
}
