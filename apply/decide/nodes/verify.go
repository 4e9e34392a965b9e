package nodes

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// Verify judges each node that Perch follows, and fails the run when a node on trial fails or an operator stays Degraded.
func (m *Manager) Verify() state.Result {
	v := verifier{m}
	v.followNewcomers()
	failure, deadlines := v.updateMoves()
	v.startAfterNode()
	result := state.Continue().WakeAt(deadlines...)
	switch stage := m.ActiveStage(); {
	case !m.GoingForward() || m.Status.Run.StopReason != "":
		return result
	case failure != nil:
		return result.Then(state.Result{Flow: state.FlowRestart, Failure: failure})
	case stage != nil:
		return result.Then(v.judgeOperators(stage))
	}
	return result
}

// verifier has the methods that only Verify needs.
type verifier struct{ *Manager }

// updateMoves brings each move up to date, and returns the first failure of a node on trial.
func (v verifier) updateMoves() (failure *state.Failure, deadlines []time.Time) {
	var kept []v1alpha1.Move
	for _, move := range v.Status.Moves {
		judged, keep := v.updateMove(move)
		var why string
		switch {
		case !v.onTrial(move):
		case judged.State == v1alpha1.MoveFailed && move.State != v1alpha1.MoveFailed:
			why = "node " + move.Node + " " + judged.Message
		case judged.State != v1alpha1.MoveFailed && v.Node(move.Node) == nil:
			why = v.countReplacement(move)
		}
		if why != "" && failure == nil {
			failure = &state.Failure{Pool: move.Pool, Message: why}
		}
		if deadlines = append(deadlines, judged.Again); keep {
			kept = append(kept, judged.Move)
		}
	}
	v.Status.Moves = kept
	return failure, deadlines
}

// nodeOf asks the API server when the cache disagrees with a move, since giving up on a move must not rest on a stale cache.
func (v verifier) nodeOf(move v1alpha1.Move) *corev1.Node {
	node := v.Node(move.Node)
	if node != nil && machineconfig.Desired(node) != move.Destination() {
		return v.Lookup.Node(move.Node)
	}
	return node
}

// updateMove returns a move as it stands now, and whether it is still worth keeping.
func (v verifier) updateMove(move v1alpha1.Move) (policy.Judgement, bool) {
	node := v.nodeOf(move)
	if node == nil {
		return policy.Judgement{Move: deleted(move)}, false
	}
	if boot := node.Status.NodeInfo.BootID; boot != move.BootID {
		move.BootID, move.Rebooted, move.CalledBack = boot, true, false
		v.Status.Reboots++
	}
	desired := machineconfig.Desired(node)
	redirected := desired != move.Destination()
	switch {
	case v.letsGo(move, node):
		return policy.Judgement{Move: move}, false
	case move.State == v1alpha1.MoveLost:
		return v.updateLost(move, node)
	case hasRescuedItself(move, node):
		move.State, move.Message, move.Deadline = v1alpha1.MoveFailed, rescuedItself, nil
		return policy.Judgement{Move: move}, true
	case awaitsUncordon(move, node):
		return policy.Judgement{Move: move}, true
	case move.State == v1alpha1.MoveFailed && !redirected:
		return policy.Judgement{Move: move}, true
	case move.State == v1alpha1.MoveFailed || (move.State == v1alpha1.MoveRescuing && redirected):
		move = rescuing(move, desired)
	case redirected && !v.staysOnTrial(move, desired):
		return policy.Judgement{Move: move}, false // The write was lost, or someone overruled it.
	case redirected:
		// Judged at once, the node can be sent again in this decision, whose status is then the one that is saved already.
		move = withDestination(move, desired)
	}
	return v.conclude(move, node)
}

// withDestination returns a move whose node has been given another target. A reboot into that restarts each pod, which is no crash.
func withDestination(move v1alpha1.Move, to machineconfig.Target) v1alpha1.Move {
	if !to.SameContent(move.Destination()) {
		move.Verified, move.Restarts, move.RestartedAt = false, nil, nil
	}
	move.To, move.ToImage, move.StartedAt = to.Config, to.Image, nil
	return move
}

// updateLost keeps the message of a lost node current, and takes the node up again once it is back.
func (v verifier) updateLost(move v1alpha1.Move, node *corev1.Node) (policy.Judgement, bool) {
	switch why := policy.WhyOutOfService(node); {
	case !policy.InService(node):
		if !move.NeedsRepair && !strings.Contains(move.Message, why) {
			move.Message = "is now " + why
		}
		return policy.Judgement{Move: move}, true
	case move.Trial || len(move.Previous) == 0 || !move.Destination().IsOn(node):
		return policy.Judgement{Move: move}, false
	case !move.NeedsRepair:
		move.State = v1alpha1.MoveRescuing
	}
	return v.conclude(move, node)
}

// staysOnTrial reports whether a node that did not get its target still runs an earlier candidate. It then keeps its move, which has the good target to go back to.
func (v verifier) staysOnTrial(move v1alpha1.Move, desired machineconfig.Target) bool {
	return move.Trial && desired != move.Origin() && v.Upgrading() == ""
}

// deleted fails a node that is deleted while it is unhealthy, or before it has come back from
// its reboot. A MachineHealthCheck does that to a node that a change has broken.
func deleted(move v1alpha1.Move) v1alpha1.Move {
	switch {
	case !move.Trial || move.State == v1alpha1.MoveFailed:
	case move.Deadline != nil && move.StartedAt != nil:
		move.State, move.Message = v1alpha1.MoveFailed, "was deleted before it came back healthy"
	case move.Unhealthy:
		move.State, move.Message = v1alpha1.MoveFailed, "was deleted while it was unhealthy"
	}
	return move
}

func (v verifier) judge(move v1alpha1.Move, node *corev1.Node) policy.Judgement {
	exam := policy.Examination{
		Now: v.Now, Timeout: v.Spec.NodeTimeout.Value(), Node: node, CatchesUp: v.Status.Defers(node.Name),
		Pods:    func() []corev1.Pod { return v.Pods(node.Name) },
		Budgets: v.Lookup.Budgets,
	}
	// An armed node starts to restore itself only after its own timeout, and then has to boot.
	if !move.Trial && v.taskOf(move.Node, v1alpha1.ActionArm) != nil {
		exam.Timeout += policy.SelfRescueTimeout(exam.Timeout)
	}
	if v.onTrial(move) {
		exam.DegradedOperator = v.NewlyDegraded(v.Stage(move.Pool))
	}
	return policy.Judge(move, exam)
}

// conclude judges a move, says whether it is still worth keeping, and notes how long a finished one took.
func (v verifier) conclude(move v1alpha1.Move, node *corev1.Node) (policy.Judgement, bool) {
	judged := v.judge(move, node)
	// A node that has gone back is repaired even if someone has cordoned it since.
	isBack := !move.Trial && move.Destination().IsOn(node) && policy.Idle(node) && policy.Ready(node)
	if len(move.Previous) > 0 && (judged.State == v1alpha1.MoveHealthy || isBack) {
		if judged = v.verifyDisk(move, judged, node); len(judged.Previous) > 0 {
			return judged, true
		}
	}
	if judged.State == v1alpha1.MoveHealthy && move.Trial && v.onTrial(move) {
		judged = v.awaitAfterNode(move, judged)
	}
	switch {
	case judged.Inconclusive:
		return judged, v.isCanary(move) || !v.isTheirs(judged.Move, node)
	case judged.State == v1alpha1.MoveHealthy:
		v.noteFixed(move)
		if judged.StartedAt != nil {
			v.noteTiming(judged.Move)
			judged.StartedAt = nil
		}
		return judged, v.staysWatched(move)
	}
	return judged, true
}

// isTheirs reports whether a node has the target, and someone has cordoned it. That does not count if the node is down with the
// change, as it is before a MachineHealthCheck deletes it.
func (v verifier) isTheirs(move v1alpha1.Move, node *corev1.Node) bool {
	down := move.Trial && move.Unhealthy && !policy.Ready(node) && v.onTrial(move)
	return !down && move.Destination().IsOn(node) && policy.Withdrawn(node)
}

// blocked says what keeps a node that has moved waiting through no fault of the commit, or is "".
func (v verifier) blocked() string {
	for _, move := range v.Status.Moves {
		if move.State == v1alpha1.MoveFailed || move.State == v1alpha1.MoveLost {
			continue
		}
		if node := v.nodeOf(move); node != nil {
			if judged := v.judge(move, node); judged.Inconclusive {
				return "node " + move.Node + " " + judged.Message
			}
		}
	}
	return ""
}

const timingsKept = 12

// noteTiming remembers how long a node took. A time past the node timeout is that
// of a blocked drain, or of Perch's own absence, and no window would ever be long enough for it.
func (v verifier) noteTiming(move v1alpha1.Move) {
	if took := v.Now.Sub(move.StartedAt.Time); took <= v.Spec.NodeTimeout.Value() {
		v.Status.Timings = state.AppendKeeping(timingsKept, v.Status.Timings, v1alpha1.Timing{Pool: move.Pool, Seconds: int32(took.Seconds())})
	}
}

// Spot instances come and go, so a stage replaces this many healthy canaries, or as many as it has if that is more.
const maxReplacements = 2

// countReplacement notes a canary that was deleted while it looked healthy, and says why the stage fails if that was one too many.
// Perch may have missed a short failure, and each replacement risks another node.
func (v verifier) countReplacement(move v1alpha1.Move) string {
	stage := v.Stage(move.Pool)
	if !v.isCanary(move) || stage.Step == v1alpha1.StepPromote {
		return ""
	}
	if stage.Replaced++; int(stage.Replaced) <= max(maxReplacements, len(stage.Canaries)) {
		return ""
	}
	return fmt.Sprintf("%d canaries of pool %s were deleted, last %s, so no further node tries the change", stage.Replaced, stage.Pool, move.Node)
}
