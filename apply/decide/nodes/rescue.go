package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// Rescue points each failed node at the target that it had. Restoring the objects
// would not do, because the MCO gives no new target to a node that is cordoned or NotReady.
func (m *Manager) Rescue() state.Result {
	r := rescuer{m}
	m.Status.Moves = slices.DeleteFunc(m.Status.Moves, r.isSpentMachine)
	r.adoptFailedNodes()
	for i := range m.Status.Moves {
		move := &m.Status.Moves[i]
		node := m.Node(move.Node)
		if node == nil {
			continue
		}
		if r.shouldRecall(*move, node) || r.wasReverted(*move, node) {
			move.State, move.Message = v1alpha1.MoveFailed, "was recalled"
		}
		if move.State != v1alpha1.MoveFailed {
			continue
		}
		// One node goes back in each decision, so that the next one sees how many slots are left.
		if result := r.sendBack(move, node); !result.Continues() {
			return result
		}
	}
	return state.Continue()
}

// rescuer has the methods that only Rescue needs.
type rescuer struct{ *Manager }

// isSpentMachine reports whether a move is that of a playground's machine that has done its job. Such a machine is deleted, and not sent back.
func (r rescuer) isSpentMachine(move v1alpha1.Move) bool {
	node, stage := r.Node(move.Node), r.Stage(move.Pool)
	return node != nil && render.InPlayground(node) &&
		(!r.GoingForward() || stage == nil || stage.Step == v1alpha1.StepDone || move.State == v1alpha1.MoveFailed)
}

// shouldRecall reports whether to send back a node that is still on its way to a target that was given up.
// Unless its drain is blocked, it may apply that target first, so the window must last for both updates.
func (r rescuer) shouldRecall(move v1alpha1.Move, node *corev1.Node) bool {
	started := !serving(node) && (node.Annotations[machineconfig.State] != machineconfig.Done || (policy.Idle(node) && !policy.Ready(node)))
	if r.RunState() != state.RollingBack || !move.Trial || move.State != v1alpha1.MoveMoving || !started {
		return false
	}
	return policy.Degraded(node) || r.revertsToBase(move) && r.Permit(move.Pool, policy.PlannedDisruption(r.Status, move.Pool), 2*policy.UpdateTime(r.Status.Timings, move.Pool)).Open ||
		r.canCallDrainBack(node, move.Origin()) && policy.DrainBlocker(r.Pods(node.Name), r.Lookup.Budgets()) != ""
}

// wasReverted reports whether others have taken back a change on which a node was lost. In a pool that is held for deferred nodes,
// Perch passes their changes on as the MCO would, and nobody else gives such a node its earlier target.
func (r rescuer) wasReverted(move v1alpha1.Move, node *corev1.Node) bool {
	pool := r.Pool(move.Pool)
	return move.State == v1alpha1.MoveLost && r.isForOthers(move) && pool != nil && machineconfig.Desired(node) == move.Destination() &&
		r.TargetOf(pool) == move.Origin() && !move.Origin().SameContent(move.Destination())
}

// serving reports whether a node takes workloads, as it does on its way between two targets with the same content.
func serving(node *corev1.Node) bool {
	return policy.Ready(node) && !node.Spec.Unschedulable && !policy.Degraded(node) && !policy.Draining(node) &&
		machineconfig.Current(node).SameContent(machineconfig.Desired(node))
}

// revertsToBase reports whether a node came from what its pool ran before the stage. Sending it back to an earlier candidate would cost one more reboot.
func (r rescuer) revertsToBase(move v1alpha1.Move) bool {
	stage := r.Stage(move.Pool)
	return stage != nil && move.Origin().SameContent(stage.Before())
}

// sendBack continues if the node cannot go back, or not yet.
func (r rescuer) sendBack(move *v1alpha1.Move, node *corev1.Node) state.Result {
	pool, run := r.Pool(move.Pool), r.Status.Run
	if r.mustKeepChange(*move) {
		return state.Continue()
	}
	if pool == nil || move.From == "" {
		move.State = v1alpha1.MoveLost
		return state.Continue()
	}
	// A node that only looks unhealthy may still be what keeps the pool's workloads, or etcd's quorum, alive.
	if slots, _ := r.availableSlots(pool); slots <= 0 && serving(node) {
		return state.Continue()
	}
	back := Assignment{Pool: pool, Target: move.Origin(), Rules: r.objects.DueRules(pool.Name), InPlayground: r.InPlayground(node, pool.Name)}
	updated, err := r.assigned(node, back)
	// Where the labels and taints to go back to are unknown, or do not fit, the node keeps those that it has.
	if err != nil || run != nil && !r.HasSet(run.Base) {
		updated = r.retargeted(node, back)
	}
	if updated == node {
		*move = rescuing(*move, back.Target)
		return state.Stop()
	}
	result := state.Writing(state.Update(node, updated))
	if run != nil && run.StopReason != "" {
		return result.Then(state.Progressing("bringing node %s back", node.Name))
	}
	return result
}

func rescuing(move v1alpha1.Move, to machineconfig.Target) v1alpha1.Move {
	if move.Trial {
		move.Previous, move.PreviousImage = state.Including(slices.Clone(move.Previous), move.To), move.ToImage
	}
	move.Previous = slices.DeleteFunc(slices.Clone(move.Previous), func(config string) bool {
		return to.SameContent(machineconfig.Target{Config: config, Image: move.PreviousImage})
	})
	move.State, move.To, move.ToImage, move.Trial, move.Verified = v1alpha1.MoveRescuing, to.Config, to.Image, false, false
	move.StartedAt, move.Deadline, move.Restarts = nil, nil, nil
	return move
}
