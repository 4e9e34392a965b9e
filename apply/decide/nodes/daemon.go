package nodes

import (
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/release"
)

// FreeDaemons helps the daemon of each node that is on its way to a good config, or to the fix for a one-way change, where the
// daemon would not get there by itself.
func (m *Manager) FreeDaemons() state.Result {
	for i := range m.Status.Moves {
		move := &m.Status.Moves[i]
		node := m.Node(move.Node)
		if node == nil || len(move.Previous) == 0 || machineconfig.Desired(node) != move.Destination() {
			continue
		}
		if move.Trial {
			if move.EarlierError != "" && move.State == v1alpha1.MoveMoving && m.Spec.Probes() {
				m.force(move, node, policy.RefusesDisk(node))
			}
			continue
		}
		m.forceIfStuck(move, node)
		m.callDrainBack(move, node)
		if awaitsUncordon(*move, node) {
			updated := node.DeepCopy()
			updated.Spec.Unschedulable = false
			return state.Writing(state.Update(node, updated))
		}
	}
	return state.Continue()
}

// isStuck reports whether a daemon cannot reach its node's target without the force file. The node keeps its error until it
// is done, so a write error counts only if the update that failed has had none.
func isStuck(move v1alpha1.Move, node *corev1.Node) bool {
	return policy.RefusesDisk(node) || move.DaemonError == "" && policy.IsWriteError(policy.DaemonError(node))
}

// forceIfStuck is for a node that is going back. Without the probe, it leaves the force file to a person.
func (m *Manager) forceIfStuck(move *v1alpha1.Move, node *corev1.Node) {
	switch stuck := isStuck(*move, node); {
	case stuck && !m.Spec.Probes():
		move.State, move.Deadline, move.NeedsRepair = v1alpha1.MoveLost, nil, true
		move.Message = "is " + policy.WhyOutOfService(node) + ". " + m.repairCommands(*move, true)
	case m.force(move, node, stuck):
		move.State, move.CalledBack, move.NeedsRepair = v1alpha1.MoveRescuing, false, false
	}
}

// force forces a stuck daemon once, and reports whether it has just begun to. The node reports the same error all through the
// reboot that follows.
func (m *Manager) force(move *v1alpha1.Move, node *corev1.Node, stuck bool) (begun bool) {
	switch task := m.taskOf(move.Node, v1alpha1.ActionForce); {
	case !stuck:
		if task != nil && !task.Ended() {
			m.dropTask(move.Node, v1alpha1.ActionForce)
		}
	case task == nil:
		m.ensureTask(move.Node, v1alpha1.ActionForce, move.Destination(), move.Leaving()...)
		m.taskOf(move.Node, v1alpha1.ActionForce).DesiredDrain = node.Annotations[machineconfig.DesiredDrain]
		move.Deadline = nil
		return true
	case !task.Ended() && task.DesiredDrain != node.Annotations[machineconfig.DesiredDrain]:
		// The daemon has begun its update, whose drain may evict the pod before it has answered. A second pod could run after the
		// reboot, and its force file would cost another.
		task.TaskResult, task.Since = v1alpha1.TaskResult{Verdict: v1alpha1.Pass}, *m.Timestamp()
	}
	return false
}

// canCallDrainBack reports whether restarting a node's daemon ends its update before anything is written.
func (m *Manager) canCallDrainBack(node *corev1.Node, back machineconfig.Target) bool {
	return m.Spec.Probes() && m.Cluster.Release.Has(release.CordonsEveryDrain) && policy.Draining(node) &&
		machineconfig.Current(node).SameContent(back) && node.Annotations[machineconfig.DesiredDrain] != "drain-"+back.Config
}

// callDrainBack restarts a daemon that waits for the drain of an update that was given up. The daemon reads desiredConfig only
// between updates, so it would reboot the node into the change, and again out of it.
func (m *Manager) callDrainBack(move *v1alpha1.Move, node *corev1.Node) {
	if m.canCallDrainBack(node, move.Destination()) {
		m.ensureTask(move.Node, v1alpha1.ActionRestartDaemon, move.Destination())
		move.CalledBack = true
		return
	}
	// If the drain has ended first, the daemon is about to write, and must not be stopped.
	if drain := node.Annotations[machineconfig.DesiredDrain]; drain != "uncordon-"+move.To {
		move.CalledBack = false
		m.dropTask(move.Node, v1alpha1.ActionRestartDaemon)
	}
}

// awaitsUncordon reports whether a node still has the cordon of a drain that was called back. The MCO leaves that cordon,
// because it takes the daemon's request to lift it for one that it has already met.
func awaitsUncordon(move v1alpha1.Move, node *corev1.Node) bool {
	return move.CalledBack && policy.Idle(node) && node.Spec.Unschedulable
}
