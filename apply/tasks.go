package apply

import (
	"context"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/policy"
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
	seen.world.Tasks, seen.again = slices.Concat(results, stuck), earliest(seen.again, again)
	return err
}

// prepareTask fails if a config is missing, since every file of the other config would then look like a leftover.
func (l *lookup) prepareTask(task v1alpha1.Task) (check.Task, bool) {
	prepared, moves := check.Task{Task: task, Release: l.cluster.Release, CatchesUp: l.rollout.Status.Defers(task.Node)}, l.rollout.Status.Moves
	if i := slices.IndexFunc(moves, func(move v1alpha1.Move) bool { return move.Node == task.Node }); i >= 0 {
		prepared.Move = moves[i]
	}
	if task.Action == v1alpha1.ActionAfterNode {
		node := l.Node(task.Node)
		prepared.NodeIsOut = node == nil || policy.Deferral(node) != "" ||
			slices.ContainsFunc(l.rollout.Status.Stages, func(stage v1alpha1.StageStatus) bool { return slices.Contains(stage.Broken, task.Node) })
	}
	if task.Action == v1alpha1.ActionForce {
		if node := l.Node(task.Node); node != nil {
			prepared.Refused = policy.RefusedConfig(node)
		}
	}
	for _, from := range task.Leaving() {
		change, ok := l.DiskChange(from, task.Destination())
		if !ok {
			return prepared, false
		}
		prepared.Changes = append(prepared.Changes, change)
	}
	return prepared, true
}
