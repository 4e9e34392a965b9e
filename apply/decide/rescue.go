package decide

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// fail stops the run. It goes back by itself only while that costs no node but the canaries a reboot.
func (p *planner) fail(format string, args ...any) flow {
	return p.failStage(p.status.ActiveStage(), fmt.Sprintf(format, args...))
}

// failStage blames the failure on what a stage gave its pool. Without a stage, it blames every pool that has one.
func (p *planner) failStage(stage *v1alpha1.StageStatus, why string) flow {
	run := p.status.Run
	run.StopReason = why
	run.RollingBack = !run.PastCanary && !run.Irreversible
	if stage != nil {
		p.rememberFailure(run, append([]string{stage.Pool}, stage.Reshapes...)...)
	} else {
		p.rememberFailure(run)
	}
	return again
}

// condemnCanaries fails the canary that a verdict is about. One about no node in particular
// is about them all, unless so many nodes have moved that there is no telling.
func (p *planner) condemnCanaries(stage *v1alpha1.StageStatus, node, why string) {
	for i := range p.status.Moves {
		move := &p.status.Moves[i]
		if p.onTrial(*move) && move.Trial && (move.Node == node || (node == "" && !p.status.Run.PastCanary && slices.Contains(stage.Canaries, move.Node))) {
			move.State, move.Message, move.Deadline = v1alpha1.MoveFailed, why, nil
		}
	}
}

// rescueNodes points each failed node at the config that it had. Restoring the objects
// would not do: the MCO never re-targets a node that is cordoned or NotReady.
func (p *planner) rescueNodes() flow {
	// A playground's machines are thrown away.
	p.status.Moves = slices.DeleteFunc(p.status.Moves, func(move v1alpha1.Move) bool {
		node, stage := p.nodes[move.Node], p.stage(move.Pool)
		return node != nil && render.InPlayground(node) && (!p.forward() || stage == nil || stage.Step == v1alpha1.StepDone || move.State == v1alpha1.MoveFailed)
	})
	p.adoptFailedNodes()
	for i := range p.status.Moves {
		move := &p.status.Moves[i]
		node := p.nodes[move.Node]
		if node == nil {
			continue
		}
		if p.recalls(move, node) {
			move.State, move.Message = v1alpha1.MoveFailed, "was recalled"
		}
		if move.State == v1alpha1.MoveFailed && p.rescue(move, node) {
			// One at a time, so that each sees the room that the last has left.
			return stop
		}
	}
	return next
}

// adoptFailedNodes makes canaries of the nodes that an earlier one-way change left broken, since only a new config can mend them.
func (p *planner) adoptFailedNodes() {
	p.status.Moves = slices.DeleteFunc(p.status.Moves, func(move v1alpha1.Move) bool {
		stage := p.stage(move.Pool)
		if move.State != v1alpha1.MoveFailed || !p.cannotGoBack(stage) || p.onTrial(move) || p.statusLost() {
			return false
		}
		stage.Canaries = including(stage.Canaries, move.Node)
		return true
	})
}

// cannotGoBack reports whether a stage, which may be nil, has begun a change that its nodes must keep.
func (p *planner) cannotGoBack(stage *v1alpha1.StageStatus) bool {
	return stage != nil && stage.OneWay && !stage.Rescuable && p.status.Run.Irreversible
}

// recalls reports whether a node that is still on its way to a config that was given up is turned round.
// Its drain cannot be called back, so it takes that config first, and the window must last for both.
func (p *planner) recalls(move *v1alpha1.Move, node *corev1.Node) bool {
	started := !serving(node) && (node.Annotations[machineconfig.State] != machineconfig.Done || (policy.Idle(node) && !policy.Ready(node)))
	return p.undoing() && move.Trial && move.State == v1alpha1.MoveMoving && started &&
		(policy.Degraded(node) || p.leadsHome(move) && p.permit(2*policy.UpdateTime(p.status.Timings, move.Pool)).Open)
}

// serving reports whether a node takes workloads, as it does on its way between two configs with the same bytes.
func serving(node *corev1.Node) bool {
	return policy.Ready(node) && !node.Spec.Unschedulable && !policy.Degraded(node) && !policy.Draining(node) &&
		machineconfig.Hash(node.Annotations[machineconfig.CurrentConfig]) == machineconfig.Hash(node.Annotations[machineconfig.DesiredConfig])
}

// leadsHome reports whether turning a node round ends its way back. If it came from an earlier candidate, that would be a detour.
func (p *planner) leadsHome(move *v1alpha1.Move) bool {
	stage := p.stage(move.Pool)
	return stage != nil && machineconfig.Hash(move.From) == machineconfig.Hash(stage.From)
}

// rescue reports whether it has sent the node back.
func (p *planner) rescue(move *v1alpha1.Move, node *corev1.Node) bool {
	pool := p.pool(move.Pool)
	if p.cannotGoBack(p.stage(move.Pool)) {
		return false
	}
	if pool == nil || move.From == "" {
		move.State = v1alpha1.MoveLost
		return false
	}
	// A node that only looks ill may still be what keeps the pool's workloads, or etcd's quorum, alive.
	if room, _ := p.room(pool); room <= 0 && serving(node) {
		return false
	}
	back := errand{pool: pool, config: move.From, rules: p.rules(pool.Name), playground: p.inPlayground(node, pool.Name)}
	sent, err := p.sent(node, back)
	// Where the labels and taints to go back to are unknown, or do not fit, the node keeps those that it has.
	if run := p.status.Run; err != nil || run != nil && !p.stored(run.Base) {
		sent = p.retargeted(node, back)
	}
	if sent == node {
		*move = rescuing(*move, move.From)
		return true
	}
	p.update(node, sent)
	if p.status.Run != nil && p.status.Run.StopReason != "" {
		p.describeStop(node.Name)
	}
	return true
}

func rescuing(move v1alpha1.Move, to string) v1alpha1.Move {
	move.State, move.To, move.Trial, move.Verified = v1alpha1.MoveRescuing, to, false, false
	move.StartedAt, move.Deadline, move.Restarts = nil, nil, nil
	return move
}

// awaitStranded risks no further node while one is not back.
func (p *planner) awaitStranded() flow {
	if lost := p.lostNode(); lost != "" {
		return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonNodeLost, "%s", lost)
	}
	for _, move := range p.status.Moves {
		if move.State == v1alpha1.MoveFailed || move.State == v1alpha1.MoveRescuing {
			if p.blocked != "" {
				return p.inconclusive("%s", p.blocked)
			}
			return p.progress("bringing node %s back", move.Node)
		}
	}
	return next
}

func (p *planner) lostNode() string {
	for _, move := range p.status.Moves {
		if move.State == v1alpha1.MoveLost {
			return fmt.Sprintf("node %s did not return: it %s. Repair it from its console, or replace it and run `oc delete node %s`; "+
				"no other node moves until then", move.Node, move.Message, move.Node)
		}
	}
	return ""
}

func (p *planner) undoing() bool { return p.status.Run != nil && p.status.Run.RollingBack }

func (p *planner) describeStop(rescued string) {
	if p.undoing() {
		p.progress("bringing node %s back", rescued)
		return
	}
	p.halted()
}

// halted waits for a person, with the holds in place.
func (p *planner) halted() flow {
	run := p.status.Run
	if p.statusLost() {
		return p.sayStatusLost()
	}
	why := run.StopReason
	if newer := p.status.Latest; newer.Digest != run.Target.Digest && p.failure(newer.Digest) != nil {
		why += fmt.Sprintf("; commit %.7s is no fix, since it gives a pool what has failed there", newer.Revision)
	}
	if lost := p.lostNode(); lost != "" {
		return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonNodeLost, "%s; %s", why, lost)
	}
	if run.Irreversible {
		return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonFailed,
			"%s; %s, so the rollout cannot go back: mend what failed and run `perch retry`, or push a fix", why, run.WhyIrreversible())
	}
	return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonFailed,
		"%s; other nodes run the change and stay as they are: run `perch retry` or `perch abort`, or push a fix", why)
}
