package nodes

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/mco"
)

// The probe looks this often at a node that waits for a person to repair it.
const reverifyInterval = time.Minute

// diskVerdict is what is known of the disk of a node whose daemon has reported it as done. The zero value means that it matches.
type diskVerdict struct {
	// waitsFor or fault completes a sentence that starts with the node's name.
	waitsFor, fault string
	again           time.Time
}

// verifyDisk keeps a move open until nothing of the configs that the node has left is on its disk. The daemon's word is not
// enough for that: it neither undoes a failed write, nor looks for files that its config does not name.
func (v verifier) verifyDisk(before v1alpha1.Move, judged policy.Judgement, node *corev1.Node) policy.Judgement {
	verdict := v.judgeDisk(judged.Move, node)
	judged.Again, judged.Verified = verdict.again, judged.Verified && (before.Verified || verdict == diskVerdict{})
	switch {
	case verdict.fault != "" && before.Trial:
		judged.State, judged.Message = v1alpha1.MoveFailed, verdict.fault
	case verdict.fault != "":
		judged.State, judged.Message, judged.NeedsRepair = v1alpha1.MoveLost, verdict.fault, true
	case verdict.waitsFor != "" && before.State == v1alpha1.MoveLost:
		judged.Move = before
	case verdict.waitsFor != "":
		judged.State, judged.Message = before.State, verdict.waitsFor
	default:
		judged.Previous, judged.PreviousImage, judged.DaemonError, judged.CalledBack, judged.NeedsRepair = nil, "", "", false, false
		judged.EarlierError = ""
	}
	return judged
}

func (v verifier) judgeDisk(move v1alpha1.Move, node *corev1.Node) diskVerdict {
	_, repaired := node.Annotations[v1alpha1.RepairedAnnotation]
	switch {
	case v.taskOf(move.Node, v1alpha1.ActionDisarm) != nil:
		return diskVerdict{waitsFor: "is being disarmed"}
	case move.CalledBack, repaired && !move.Trial:
		return diskVerdict{}
	case !v.Spec.Probes():
		return v.judgeWithoutProbe(move)
	}
	if v.mayHaveLeftovers(move) {
		if verdict := v.awaitTask(move, v1alpha1.ActionRepair, "is being repaired"); verdict != (diskVerdict{}) {
			return verdict
		}
	}
	// The stage's checks look at a canary until its promotion, and a node that is about to go back needs no verdict.
	if v.isCanary(move) && v.Stage(move.Pool).Step != v1alpha1.StepPromote || move.Trial && v.RunState() == state.RollingBack {
		return diskVerdict{}
	}
	if task := v.taskOf(move.Node, v1alpha1.ActionVerify); task != nil && task.Verdict == v1alpha1.Fail && !v.Now.Before(task.Since.Add(reverifyInterval)) {
		v.dropTask(move.Node, v1alpha1.ActionVerify)
	}
	return v.awaitTask(move, v1alpha1.ActionVerify, "is being inspected")
}

// mayHaveLeftovers reports whether a node has had an update that failed, or one that the daemon does not carry out in full.
func (v verifier) mayHaveLeftovers(move v1alpha1.Move) bool {
	return !move.Trial || move.EarlierError != "" || slices.ContainsFunc(v.diskChanges(move), mco.DiskChange.MayLeaveFiles)
}

// awaitTask gives a task as long as a node may take. The probe's own limit on waiting for a unit ends a little earlier, and names the unit.
func (v verifier) awaitTask(move v1alpha1.Move, action v1alpha1.Action, doing string) diskVerdict {
	task, timeout := v.ensureTask(move.Node, action, move.Destination(), move.Leaving()...), v.Spec.NodeTimeout.Value()
	switch deadline := task.Since.Add(timeout + time.Minute); {
	case task.Verdict == v1alpha1.Pass:
		return diskVerdict{}
	case task.Verdict == v1alpha1.Fail:
		return diskVerdict{fault: "failed " + task.Message, again: task.Since.Add(reverifyInterval)}
	case task.Verdict == v1alpha1.Inconclusive && !v.Now.Before(deadline): // A pod that has had no try says nothing.
		return diskVerdict{fault: fmt.Sprintf("could not be verified within %s: %s", timeout, describeWait(task))}
	case task.Message != "":
		return diskVerdict{waitsFor: doing + ": " + task.Message, again: deadline}
	default:
		return diskVerdict{waitsFor: doing, again: deadline}
	}
}

// diskChanges returns the changes from each config that a node is leaving, as far as those configs still exist.
func (m *Manager) diskChanges(move v1alpha1.Move) (changes []mco.DiskChange) {
	for _, left := range move.Leaving() {
		if change, ok := m.Lookup.DiskChange(left, move.Destination()); ok {
			changes = append(changes, change)
		}
	}
	return changes
}
