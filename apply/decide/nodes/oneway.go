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

// hasOneWayChange reports whether a node was sent to an earlier one-way change. What is broken on such a node is no baseline.
func (m *Manager) hasOneWayChange(node *corev1.Node, stage *v1alpha1.StageStatus) bool {
	return stage.OneWay && m.Status.Run.Irreversible && stage.From != "" && !machineconfig.Desired(node).SameContent(stage.Before()) && !m.Status.Defers(node.Name)
}

// mayRepair reports whether a stage, which may be nil, may bring the fix for a node that a one-way change has broken.
func (m *Manager) mayRepair(node *corev1.Node, stage *v1alpha1.StageStatus) bool {
	return stage != nil && m.Status.Run.IsIrreversible() && !policy.Withdrawn(node) &&
		(slices.Contains(stage.Canaries, node.Name) || m.hasOneWayChange(node, stage))
}

// cannotGoBack reports whether a stage, which may be nil, has begun a change that its nodes must keep.
func (m *Manager) cannotGoBack(stage *v1alpha1.StageStatus) bool {
	return stage != nil && stage.OneWay && !stage.Rescuable && m.Status.Run.Irreversible
}

// mustKeepChange reports whether a node that has failed stays on a one-way change. One whose daemon gave up before the reboot has
// never run the change, and goes back like any other, or what the daemon has written would run at the node's next boot.
func (m *Manager) mustKeepChange(move v1alpha1.Move) bool {
	if !m.cannotGoBack(m.Stage(move.Pool)) {
		return false
	}
	node := m.Node(move.Node)
	gaveUp := node != nil && !move.Rebooted && move.EarlierError == "" && policy.Ready(node) && policy.Degraded(node) && machineconfig.Current(node) == move.Origin()
	return !gaveUp || !slices.Contains(move.Previous, move.From) || m.Lookup.Change(move.Origin(), move.Destination()).Disruption != v1alpha1.DisruptionReboot
}

// noteFixed is for a node that is healthy with its move's target.
func (m *Manager) noteFixed(move v1alpha1.Move) {
	if stage := m.Stage(move.Pool); m.onTrial(move) {
		stage.Broken = state.Excluding(stage.Broken, move.Node)
	}
}

// adoptFailedNodes makes canaries of the nodes that an earlier one-way change left broken, since only a new config can repair them.
func (r rescuer) adoptFailedNodes() {
	r.Status.Moves = slices.DeleteFunc(r.Status.Moves, func(move v1alpha1.Move) bool {
		stage := r.Stage(move.Pool)
		if move.State != v1alpha1.MoveFailed || !r.mustKeepChange(move) || r.onTrial(move) || r.Status.Run.StandsInForLost() {
			return false
		}
		stage.Canaries, stage.Broken = state.Including(stage.Canaries, move.Node), state.Including(stage.Broken, move.Node)
		stage.Abandoned = state.Including(stage.Abandoned, move.To)
		// The probe may not run on a broken node, and what it found there would be the earlier change's doing.
		if canaryBaseline(move.Node, stage) == nil {
			baseline := *cmp.Or(move.Baseline, &v1alpha1.NodeBaseline{})
			baseline.Name = move.Node
			stage.Evidence.Baseline.Nodes = append(stage.Evidence.Baseline.Nodes, baseline)
		}
		return true
	})
}
