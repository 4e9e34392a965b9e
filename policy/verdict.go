package policy

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Any drain waits on a disruption budget for a moment, while a replacement pod starts.
const drainGrace = 2 * time.Minute

// Grace returns how long a healthy node or operator may be unhealthy before that counts against a change. Nodes miss a
// heartbeat and operators are briefly Degraded even when nothing changes.
func Grace(nodeTimeout time.Duration) time.Duration { return min(nodeTimeout, 5*time.Minute) }

// Examination holds the observations that Judge needs about a node that Perch has moved.
type Examination struct {
	Now     time.Time
	Timeout time.Duration
	Node    *corev1.Node
	// Pods and Budgets are called only when the verdict depends on them.
	Pods    func() []corev1.Pod
	Budgets func() []policyv1.PodDisruptionBudget
	// CatchesUp is set for a deferred node that has returned.
	CatchesUp bool
	// DegradedOperator names a ClusterOperator that was not degraded before, if there is one.
	DegradedOperator string
}

// Judgement is a move as it stands after an examination.
type Judgement struct {
	v1alpha1.Move
	// Inconclusive is set when the node waits for something that the change did not cause.
	Inconclusive bool
	// Again is when to judge again, because the verdict may change through the passing of time alone.
	Again time.Time
}

// Judge examines a node that is Moving, Healthy or Rescuing.
func Judge(move v1alpha1.Move, exam Examination) Judgement {
	node := exam.Node
	switch {
	case Draining(node) && (move.Trial || Ready(node)):
		return judgeDrain(move, exam)
	case Withdrawn(node):
		// A cordon must not clear what Perch saw before it, because a broken node is cordoned before it is deleted.
		move.Unhealthy = move.Unhealthy || !Ready(node)
		move.Message, move.Deadline = withdrawal(node), nil
		return Judgement{Move: move, Inconclusive: true}
	case !move.Destination().IsOn(node) || !InService(node):
		return judgeUpdate(move, exam)
	case !move.Trial && exam.CatchesUp:
		return awaitPods(move, exam)
	case !move.Trial:
		return healthy(move)
	}
	return judgeWorkloads(move, exam)
}

// awaitPods lets a node that has caught up keep its place within maxUnavailable while its DaemonSets start. Its config has passed
// on the other nodes, so a pod that stays down fails nothing.
func awaitPods(move v1alpha1.Move, exam Examination) Judgement {
	if unready, _ := daemonSetHealth(exam.Pods(), nil); unready != "" && !move.Verified {
		exam.Timeout = Grace(exam.Timeout)
		if judged := judgeWaiting(move, exam, "waiting for pod "+unready); judged.State != v1alpha1.MoveLost {
			return judged
		}
	}
	return healthy(move)
}

// judgeUpdate judges a node that its daemon has not brought into service with the move's target.
//
// Degraded alone does not fail the node: the daemon reports it after any error, and keeps reporting it while a retry succeeds.
func judgeUpdate(move v1alpha1.Move, exam Examination) Judgement {
	node := exam.Node
	move.Unhealthy = !Ready(node) || Degraded(node)
	switch {
	case !move.Trial, move.EarlierError != "" && move.EarlierError == DaemonError(node):
		return judgeWaiting(move, exam, daemonState(node, ""))
	case move.Verified:
		exam.Timeout = Grace(exam.Timeout)
		return judgeWaiting(move, exam, daemonState(node, ""))
	}
	if move.DaemonError = cmp.Or(move.DaemonError, DaemonError(node)); Idle(node) {
		move.DaemonError = "" // The daemon has got past it.
	}
	if RefusesDisk(node) {
		return failed(move, "is "+daemonState(node, move.DaemonError)+", and its disk no longer matches its config")
	}
	if IsWriteError(DaemonError(node)) {
		exam.Timeout = min(exam.Timeout, repeatedErrorTimeout)
	}
	return judgeWaiting(move, exam, daemonState(node, move.DaemonError))
}

// judgeDrain sets no deadline: how long a drain takes is up to the workloads.
func judgeDrain(move v1alpha1.Move, exam Examination) Judgement {
	move.Message, move.Deadline = "is draining", nil
	// A daemon that takes a fix, or that Perch has forced, keeps its earlier error until the update ends.
	degraded := Degraded(exam.Node) && !RefusesDisk(exam.Node) && DaemonError(exam.Node) != move.EarlierError
	if move.StartedAt != nil {
		if graceEnd := move.StartedAt.Add(drainGrace); exam.Now.Before(graceEnd) && !degraded {
			return Judgement{Move: move, Again: graceEnd}
		}
	}
	blocker := DrainBlocker(exam.Pods(), exam.Budgets())
	switch {
	case blocker != "":
		move.Message = "cannot drain: " + blocker
	case degraded || !Ready(exam.Node):
		move.Message = "cannot drain, and is " + daemonState(exam.Node, "")
	default:
		return Judgement{Move: move}
	}
	return Judgement{Move: move, Inconclusive: true}
}

func judgeWorkloads(move v1alpha1.Move, exam Examination) Judgement {
	pods := exam.Pods()
	unready, restarts := daemonSetHealth(pods, move.Unready)
	if move.Restarts != nil && restarts > *move.Restarts {
		pod := lastRestarted(pods, move.Unready)
		if restarts > *move.Restarts+1 || (move.RestartedAt != nil && exam.Now.Sub(move.RestartedAt.Time) < crashLoopHorizon) {
			return failed(move, "runs pod "+pod+", which keeps restarting")
		}
		// One restart may be chance. It starts the soak again, which leaves time for a second restart to show.
		move.Restarts, move.RestartedAt, unready = &restarts, new(metav1.NewTime(exam.Now.Truncate(time.Second))), pod
	}
	if move.Unhealthy = unready != ""; move.Unhealthy {
		return judgeWaiting(move, exam, "waiting for pod "+unready)
	}
	move.Restarts = &restarts
	// Operators are Degraded for a while when a node reboots, so a node that is updating gets until its deadline.
	if exam.DegradedOperator != "" && !move.Verified {
		return judgeWaiting(move, exam, "waiting for the newly Degraded ClusterOperator "+exam.DegradedOperator)
	}
	return healthy(move)
}

func judgeWaiting(move v1alpha1.Move, exam Examination, state string) Judgement {
	if move.State == v1alpha1.MoveHealthy {
		move.State = v1alpha1.MoveMoving
	}
	// Status keeps whole seconds. Rounding up never cuts a node's time short.
	if deadline := exam.Now.Add(exam.Timeout + time.Second - 1).Truncate(time.Second); move.Deadline == nil || deadline.Before(move.Deadline.Time) {
		move.Deadline = new(metav1.NewTime(deadline))
	}
	if !exam.Now.Before(move.Deadline.Time) {
		return failed(move, fmt.Sprintf("was still %s after %s", state, exam.Timeout))
	}
	if state == "NotReady" && !move.Verified {
		state = "rebooting or NotReady" // A reboot and a failure look the same until the deadline, and a reboot is no cause for alarm.
	}
	move.Message = "is " + state
	return Judgement{Move: move, Again: move.Deadline.Time}
}

// failed marks the move as Failed, or as Lost if there is no better config to send the node back to.
func failed(move v1alpha1.Move, why string) Judgement {
	move.State, move.Message, move.Deadline = v1alpha1.MoveLost, why, nil
	if move.Trial {
		move.State = v1alpha1.MoveFailed
	}
	return Judgement{Move: move}
}

func healthy(move v1alpha1.Move) Judgement {
	move.State, move.Verified, move.Unhealthy, move.Message, move.Deadline = v1alpha1.MoveHealthy, true, false, "", nil
	return Judgement{Move: move}
}

func withdrawal(node *corev1.Node) string {
	if beingRemoved(node) {
		return "is being removed by someone else"
	}
	return "is cordoned by someone else"
}

// WhyOutOfService describes a node for which InService is false.
func WhyOutOfService(node *corev1.Node) string {
	if Idle(node) && Ready(node) {
		return "cordoned"
	}
	return daemonState(node, "")
}
