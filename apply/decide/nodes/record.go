package nodes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// recordMove notes in the status that a node is about to be sent.
func (m *Manager) recordMove(node *corev1.Node, a Assignment, change mco.Change) {
	move := m.newMove(node, a, change)
	switch earlier := m.MoveOf(node.Name); {
	case earlier != nil:
		// The node runs a candidate, so what it ran and how it fared before that still count.
		move.From, move.FromImage, move.Unready, move.Baseline = earlier.From, earlier.FromImage, earlier.Unready, cmp.Or(earlier.Baseline, move.Baseline)
		if change.Empty {
			move.Verified, move.Restarts, move.RestartedAt = earlier.Verified, earlier.Restarts, earlier.RestartedAt
		}
		*earlier = move
	case move.Trial && !m.hasOneWayChange(node, a.Stage):
		move.Unready = policy.UnreadyDaemonSets(m.Pods(node.Name), m.Now)
		fallthrough
	default:
		m.Status.Moves = append(m.Status.Moves, move)
	}
	if a.Stage != nil && !change.Empty && !render.InPlayground(node) {
		m.run.MarkBegun(a.Stage)
		if !slices.Contains(a.Stage.Canaries, node.Name) {
			m.run.MarkPastCanary()
		}
	}
}

func (m *Manager) newMove(node *corev1.Node, a Assignment, change mco.Change) v1alpha1.Move {
	current := machineconfig.Current(node)
	move := v1alpha1.Move{
		Node: node.Name, Pool: a.Pool.Name, From: current.Config, FromImage: current.Image, To: a.Target.Config, ToImage: a.Target.Image,
		State: v1alpha1.MoveMoving, Message: "is updating", Trial: a.Stage != nil, BootID: node.Status.NodeInfo.BootID,
	}
	// Without the probe, Perch cannot free a daemon that refuses the disk, so waiting for that daemon would be in vain.
	if move.Trial && (m.Spec.Probes() || !policy.RefusesDisk(node)) {
		move.EarlierError = policy.DaemonError(node)
	}
	if change.Drains {
		move.StartedAt = m.Timestamp()
	}
	if move.Previous = m.configsToLeave(node, a); len(move.Previous) > 0 {
		move.PreviousImage, move.Baseline = current.Image, m.baselineOf(node, a.Stage)
	}
	return move
}

// configsToLeave names the configs that may be on a node's disk, and must not be there once the node has its assignment.
func (m *Manager) configsToLeave(node *corev1.Node, a Assignment) []string {
	current := machineconfig.Current(node)
	var configs []string
	if a.fixes(node.Name) && !machineconfig.Desired(node).SameContent(a.Target) {
		configs = state.Excluding(slices.Clone(a.Stage.Abandoned), current.Config)
	}
	return slices.DeleteFunc(append(configs, current.Config), func(config string) bool {
		return a.Target.SameContent(machineconfig.Target{Config: config, Image: current.Image})
	})
}

// Follow records a move for a node that Perch did not send. With a stage, the node's target is on trial.
func (m *Manager) Follow(node *corev1.Node, pool string, stage *v1alpha1.StageStatus) {
	move := v1alpha1.Move{
		Node: node.Name, Pool: pool, To: machineconfig.Desired(node).Config, ToImage: machineconfig.Desired(node).Image,
		State: v1alpha1.MoveMoving, Message: "is being verified", BootID: node.Status.NodeInfo.BootID, Trial: stage != nil,
	}
	if stage != nil {
		move.Unready = stage.Unready
		if !render.InPlayground(node) {
			move.From, move.FromImage = stage.From, stage.FromImage
		}
	}
	m.Status.Moves = append(m.Status.Moves, move)
}
