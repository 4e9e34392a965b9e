package decide

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// verifyNodes judges each node that is on its way, and each canary, and stops the run when one fails.
func (p *planner) verifyNodes() flow {
	p.watchNewcomers()
	failed, failure := p.followMoves()
	if !p.forward() || p.status.Run.StopReason != "" {
		return next
	}
	if failure != "" {
		return p.failStage(failed, failure)
	}
	stage := p.active()
	if stage == nil {
		return next
	}
	if p.untouched(stage) {
		stage.Degraded = p.Platform.Degraded
	}
	if failure := p.judgeOperators(stage); failure != "" {
		return p.failStage(stage, failure)
	}
	return next
}

// followMoves brings each move up to date, and returns the first failure of a node on trial, with its stage.
func (p *planner) followMoves() (failed *v1alpha1.StageStatus, failure string) {
	var kept []v1alpha1.Move
	for _, move := range p.status.Moves {
		judged, keep := p.follow(move)
		var why string
		switch {
		case !p.onTrial(move):
		case judged.State == v1alpha1.MoveFailed && move.State != v1alpha1.MoveFailed:
			why = "node " + move.Node + " " + judged.Message
		case judged.State != v1alpha1.MoveFailed && p.nodes[move.Node] == nil:
			why = p.countReplacement(move)
		}
		if why != "" && failure == "" {
			failed, failure = p.stage(move.Pool), why
		}
		if keep {
			kept = append(kept, judged)
		}
	}
	p.status.Moves = kept
	return failed, failure
}

// Spot instances come and go, so a stage replaces this many healthy canaries, or as many as it has if that is more.
const maxReplacements = 2

// countReplacement notes a canary that was deleted while it looked healthy, and says why the stage fails if that was one too many.
// Perch may have missed a short failure, and each replacement risks another node.
func (p *planner) countReplacement(move v1alpha1.Move) string {
	stage := p.stage(move.Pool)
	if !p.isCanary(move) || stage.Step == v1alpha1.StepPromote {
		return ""
	}
	if stage.Replaced++; int(stage.Replaced) <= max(maxReplacements, len(stage.Canaries)) {
		return ""
	}
	return fmt.Sprintf("%d canaries of pool %s were deleted, last %s, so no further node tries the change", stage.Replaced, stage.Pool, move.Node)
}

// untouched reports whether no node has the stage's change yet, so that no operator's state is its doing.
func (p *planner) untouched(stage *v1alpha1.StageStatus) bool {
	if p.usesMachines(stage) {
		return stage.Trial == "" && len(stage.Canaries) == 0
	}
	return len(p.status.Moves) == 0 && !p.anyMoved(stage) && !slices.ContainsFunc(p.members[stage.Pool], func(node *corev1.Node) bool {
		return node.Annotations[machineconfig.DesiredConfig] != stage.From
	})
}

// judgeOperators fails a stage for a ClusterOperator that stays Degraded. While a node reboots, operators come and go,
// and that node's deadline covers them. A wait for a person or a window can take days, and only goes on for longer.
func (p *planner) judgeOperators(stage *v1alpha1.StageStatus) string {
	operator := p.newlyDegraded(stage)
	rebooting := slices.ContainsFunc(p.status.Moves, func(move v1alpha1.Move) bool { return underWay(move) && !move.Verified })
	if operator == "" || rebooting || stage.Step == v1alpha1.StepApproval {
		stage.DegradedSince = nil
		return ""
	}
	stage.DegradedSince = cmp.Or(stage.DegradedSince, p.now())
	if !p.passed(stage.DegradedSince.Add(policy.Grace(p.spec.NodeTimeout.Value()))) {
		return ""
	}
	failure := "ClusterOperator " + operator + " became Degraded"
	p.condemnCanaries(stage, "", "is suspected, because "+failure)
	return failure
}

func underWay(move v1alpha1.Move) bool {
	return move.State == v1alpha1.MoveMoving || move.State == v1alpha1.MoveRescuing
}

// onTrial reports whether a move's config is the one that the run is trying, and not that of a run before it.
func (p *planner) onTrial(move v1alpha1.Move) bool {
	stage := p.stage(move.Pool)
	return p.forward() && stage != nil && stage.Step != v1alpha1.StepDone && stage.Hash != "" && machineconfig.Hash(move.To) == stage.Hash
}

func (p *planner) anyMoved(stage *v1alpha1.StageStatus) bool {
	return slices.ContainsFunc(p.status.Moves, func(move v1alpha1.Move) bool { return move.Pool == stage.Pool && p.onTrial(move) }) ||
		(stage.Step == v1alpha1.StepPromote && p.status.Run.PastCanary)
}

// newlyDegraded names a ClusterOperator that has degraded since the stage's first node moved.
func (p *planner) newlyDegraded(stage *v1alpha1.StageStatus) string {
	for _, operator := range p.Platform.Degraded {
		if !slices.Contains(stage.Degraded, operator) && p.anyMoved(stage) {
			return operator
		}
	}
	return ""
}

// follow returns a move as it stands now, and whether it is still worth keeping.
func (p *planner) follow(move v1alpha1.Move) (v1alpha1.Move, bool) {
	node := p.nodes[move.Node]
	if node != nil && node.Annotations[machineconfig.DesiredConfig] != move.To {
		node = p.Lookup.Node(move.Node) // Giving up on a move is not decided on a cache.
	}
	if node == nil {
		return vanished(move), false
	}
	if boot := node.Status.NodeInfo.BootID; boot != move.BootID {
		move.BootID = boot
		p.status.Reboots++
	}
	desired := node.Annotations[machineconfig.DesiredConfig]
	switch {
	case move.State == v1alpha1.MoveLost:
		return move, !policy.InService(node)
	case move.State == v1alpha1.MoveFailed && desired == move.To:
		return move, true
	case move.State == v1alpha1.MoveFailed || (move.State == v1alpha1.MoveRescuing && desired != move.To):
		move = rescuing(move, desired)
	case desired != move.To:
		// Judged at once, the node can be sent again in this decision, whose status is then the one that is saved already.
		var keep bool
		if move, keep = p.redirected(move, desired); !keep {
			return move, false
		}
	}
	return p.judge(move, node)
}

// vanished fails a node that is deleted while it is unhealthy, or before it has come back from
// its reboot. A MachineHealthCheck does that to a node that a change has broken.
func vanished(move v1alpha1.Move) v1alpha1.Move {
	switch {
	case !move.Trial || move.State == v1alpha1.MoveFailed:
	case move.Deadline != nil && move.StartedAt != nil:
		move.State, move.Message = v1alpha1.MoveFailed, "was deleted before it came back healthy"
	case move.Unhealthy:
		move.State, move.Message = v1alpha1.MoveFailed, "was deleted while it was unhealthy"
	}
	return move
}

// redirected drops a move whose write was lost, or that someone overruled. A canary that
// still runs an earlier candidate keeps its record, with the good config to go back to.
func (p *planner) redirected(move v1alpha1.Move, desired string) (v1alpha1.Move, bool) {
	if !move.Trial || desired == move.From || p.Platform.Upgrading != "" {
		return move, false
	}
	move.To, move.StartedAt = desired, nil
	return move, true
}

func (p *planner) judge(move v1alpha1.Move, node *corev1.Node) (v1alpha1.Move, bool) {
	exam := policy.Examination{
		Now: p.Now, Timeout: p.spec.NodeTimeout.Value(), Node: node,
		Pods:    func() []corev1.Pod { return p.Lookup.Pods(node.Name) },
		Budgets: p.Lookup.Budgets,
	}
	if p.onTrial(move) {
		exam.DegradedOperator = p.newlyDegraded(p.stage(move.Pool))
	}
	judgement := policy.Judge(move, exam)
	p.wakeAt(judgement.Again)
	move = judgement.Move
	canary := p.isCanary(move)
	switch {
	case judgement.Inconclusive && !canary && policy.On(node, move.To) && policy.Withdrawn(node) && !p.failedBeforeCordon(move, node):
		return move, false // It has the config, and is someone else's business now.
	case judgement.Inconclusive:
		p.blocked = cmp.Or(p.blocked, "node "+move.Node+" "+move.Message)
	case move.State == v1alpha1.MoveHealthy:
		if move.StartedAt != nil {
			p.noteTiming(move)
			move.StartedAt = nil
		}
		return move, canary
	}
	return move, true
}

// failedBeforeCordon reports whether a promoted node was cordoned while it was down with the change, as it is before a MachineHealthCheck deletes it.
func (p *planner) failedBeforeCordon(move v1alpha1.Move, node *corev1.Node) bool {
	return move.Trial && move.Unhealthy && !policy.Ready(node) && p.onTrial(move)
}

func (p *planner) isCanary(move v1alpha1.Move) bool {
	stage := p.stage(move.Pool)
	return move.Trial && p.forward() && stage != nil && stage.Step != v1alpha1.StepDone && slices.Contains(stage.Canaries, move.Node)
}
