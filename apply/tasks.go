package apply

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
)

// runTasks runs the pods that the status asks for, and adds their results to the world. It runs none for a suspended Rollout.
func (r *Reconciler) runTasks(ctx context.Context, seen *observation) error {
	rollout := seen.world.Rollout
	var due []check.Task
	var stuck []v1alpha1.Task
	for _, task := range rollout.Status.Tasks {
		if task.Ended() || rollout.Spec.Suspend && rollout.DeletionTimestamp == nil {
			continue
		}
		if prepared, ok := seen.lookup.prepareTask(task); ok {
			due = append(due, prepared)
		} else {
			task.Verdict, task.Message = v1alpha1.Inconclusive, "a rendered config that the task compares has been deleted"
			stuck = append(stuck, task)
		}
	}
	if seen.lookup.err != nil {
		return nil // The step is given up anyway.
	}
	results, again, err := r.Checks.RunTasks(ctx, rollout, due)
	seen.world.Tasks, seen.again = append(results, stuck...), earliest(seen.again, again)
	return err
}

// prepareTask fails if a config is missing, since every file of the other config would then look like a leftover.
func (l *lookup) prepareTask(task v1alpha1.Task) (check.Task, bool) {
	prepared, moves := check.Task{Task: task, Release: l.cluster.Release}, l.rollout.Status.Moves
	if i := slices.IndexFunc(moves, func(move v1alpha1.Move) bool { return move.Node == task.Node }); i >= 0 {
		prepared.Move = moves[i]
	}
	if task.Action.RunsChecks() {
		prepared.NodeIP = l.addressOf(task.Node)
	}
	for _, from := range task.From {
		change, ok := l.DiskChange(machineconfig.Target{Config: from}, machineconfig.Target{Config: task.To})
		if !ok {
			return prepared, false
		}
		prepared.Changes = append(prepared.Changes, change)
	}
	return prepared, true
}

// addressOf returns a node's internal address, which the cache does not keep, or "" if the node is gone.
func (l *lookup) addressOf(name string) string {
	for _, address := range cmp.Or(l.Node(name), &corev1.Node{}).Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}
