package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// A node that was prepared this long ago, and has not been sent since, is prepared again.
const preparedFor = 10 * time.Minute

// taskOf returns a node's task with an action, or nil.
func (m *Manager) taskOf(node string, action v1alpha1.Action) *v1alpha1.Task {
	if i := slices.IndexFunc(m.Status.Tasks, func(task v1alpha1.Task) bool { return task.Node == node && task.Action == action }); i >= 0 {
		return &m.Status.Tasks[i]
	}
	return nil
}

// ensureTask returns a node's task with an action, and adds it to the status if it is not there. The controller runs the pod
// once the status is saved, and a later decision sees the result.
func (m *Manager) ensureTask(node string, action v1alpha1.Action, to machineconfig.Target, from ...machineconfig.Target) v1alpha1.Task {
	if task := m.taskOf(node, action); task != nil {
		return *task
	}
	task := m.newTask(node, action, to, from...)
	m.Status.Tasks = append(m.Status.Tasks, task)
	return task
}

func (m *Manager) newTask(node string, action v1alpha1.Action, to machineconfig.Target, from ...machineconfig.Target) v1alpha1.Task {
	task := v1alpha1.Task{Node: node, Action: action, To: to.Config, ToImage: to.Image, ID: m.Rollout.ResourceVersion, Since: *m.Timestamp()}
	for _, left := range from {
		task.From, task.FromImage = append(task.From, left.Config), left.Image
	}
	return task
}

// followUp returns the task that undoes what an earlier one did.
func (m *Manager) followUp(earlier v1alpha1.Task, action v1alpha1.Action) v1alpha1.Task {
	task := m.newTask(earlier.Node, action, earlier.Destination())
	task.Pool, task.NodeIP = earlier.Pool, earlier.NodeIP
	return task
}

func (m *Manager) dropTask(node string, action v1alpha1.Action) {
	m.Status.Tasks = slices.DeleteFunc(m.Status.Tasks, func(task v1alpha1.Task) bool { return task.Node == node && task.Action == action })
}

// UpdateTasks records what the tasks' pods have answered, and ends the tasks that no longer serve a node's update.
func (m *Manager) UpdateTasks() state.Result {
	result := m.collectResults()
	var kept []v1alpha1.Task
	for _, task := range m.Status.Tasks {
		node := m.Node(task.Node)
		switch {
		case m.isNeeded(task, node):
			kept = append(kept, task)
			result = result.WakeAt(m.expiry(task))
		case task.Action == v1alpha1.ActionAfterNode && task.Verdict == v1alpha1.Fail:
			// The checks are still owed, once the failed node is back.
			owed := m.followUp(task, v1alpha1.ActionBeforeNode)
			owed.Verdict = v1alpha1.Pass
			kept = append(kept, owed)
		case node == nil:
		case task.Action == v1alpha1.ActionArm:
			kept = append(kept, m.followUp(task, v1alpha1.ActionDisarm))
			if node.Annotations[v1alpha1.SelfRescuedAnnotation] == task.To {
				result = result.Then(state.Noticing(v1alpha1.ReasonNodeRepaired, "node %s %s", task.Node, rescuedItself))
			}
		case task.Action == v1alpha1.ActionDisarm && !task.Ended():
			result = result.Then(state.Noticing(v1alpha1.ReasonInconclusive,
				"self-rescue could not be removed from node %s (%s); see \"Self-rescue\" in docs/repair.md", task.Node, describeWait(task)))
		}
	}
	m.Status.Tasks = kept
	return result
}

// collectResults also tells people what a pod has changed on a node.
func (m *Manager) collectResults() (result state.Result) {
	for _, answer := range m.Tasks {
		task := m.taskOf(answer.Node, answer.Action)
		if task == nil || task.ID != answer.ID || task.Ended() {
			continue
		}
		if task.TaskResult = answer.TaskResult; !task.Ended() {
			continue
		}
		if task.Since = *m.Timestamp(); task.Verdict == v1alpha1.Pass && task.Message != "" {
			result = result.Then(state.Noticing(v1alpha1.ReasonNodeRepaired, "on node %s, Perch %s", task.Node, task.Message))
		}
	}
	return result
}

// isNeeded reports whether a task stays as it is. The node is nil if it has been deleted.
func (m *Manager) isNeeded(task v1alpha1.Task, node *corev1.Node) bool {
	move := m.MoveOf(task.Node)
	switch task.Action {
	case v1alpha1.ActionBeforeNode:
		return true // It becomes the AfterNode task when the nodes are verified.
	case v1alpha1.ActionAfterNode:
		// A failure stays until it has failed the node's move.
		return !task.Ended() || task.Verdict == v1alpha1.Fail && move != nil && task.Judges(*move) && m.onTrial(*move)
	}
	return node != nil && m.isNeededOn(node, task)
}

func (m *Manager) isNeededOn(node *corev1.Node, task v1alpha1.Task) bool {
	switch task.Action {
	case v1alpha1.ActionGate:
		return m.awaitsUpdate(task, node)
	case v1alpha1.ActionBaseline:
		return m.Spec.Probes() && m.awaitsUpdate(task, node)
	case v1alpha1.ActionArm:
		return m.Spec.SelfRescue && m.awaitsUpdate(task, node) || staysArmed(task, node)
	case v1alpha1.ActionDisarm:
		return !task.Ended() && m.Now.Before(m.expiry(task))
	}
	return m.Spec.Probes() && servesMove(task, m.MoveOf(task.Node))
}

func servesMove(task v1alpha1.Task, move *v1alpha1.Move) bool {
	return move != nil && move.Destination() == task.Destination() && move.State != v1alpha1.MoveFailed && len(move.Previous) > 0
}

// expiry returns when a node that was prepared and not sent has to be prepared again, or when Perch gives up disarming a node.
func (m *Manager) expiry(task v1alpha1.Task) time.Time {
	switch task.Action {
	case v1alpha1.ActionDisarm:
		return task.Since.Add(m.Spec.NodeTimeout.Value())
	case v1alpha1.ActionGate:
		return task.Since.Add(gateValidFor)
	}
	return task.Since.Add(preparedFor)
}

// awaitsUpdate reports whether a task has prepared a node, or is preparing it, for an update that may still be about to start.
func (m *Manager) awaitsUpdate(task v1alpha1.Task, node *corev1.Node) bool {
	wanted := task.Destination()
	// A canary that is skipped is still sent, since it must leave its candidate and its playground.
	isOut := m.IsLeftOut(node, task.Pool, nil) || policy.Deferral(node) != "" && !policy.InService(node)
	if machineconfig.Desired(node).SameContent(wanted) || isOut || task.Ended() && !m.Now.Before(m.expiry(task)) {
		return false
	}
	if stage := m.ActiveStage(); stage != nil && stage.Pool == task.Pool {
		return m.RunState() == state.Running && stage.Tries(wanted)
	}
	pool := m.Pool(task.Pool)
	return pool != nil && m.DueTarget(pool).SameContent(wanted)
}

// waitForTasks continues once no node is armed, or owed its AfterNode checks. Such a node may have no move.
func (m *Manager) waitForTasks() state.Result {
	for _, task := range m.Status.Tasks {
		switch task.Action {
		case v1alpha1.ActionArm, v1alpha1.ActionDisarm:
			return state.Progressing("removing self-rescue from node %s", task.Node)
		case v1alpha1.ActionBeforeNode:
			return state.Progressing("waiting to run the AfterNode checks of node %s", task.Node)
		}
	}
	return m.waitForAfterNode()
}

// describeWait says why a task has no verdict.
func describeWait(task v1alpha1.Task) string {
	if task.Message == "" {
		return "its pod has not run"
	}
	return task.Message
}

// ExtendTasks moves the limits of the open tasks back by a time in which none of their pods ran.
func (m *Manager) ExtendTasks(by time.Duration) {
	for i := range m.Status.Tasks {
		if task := &m.Status.Tasks[i]; !task.Ended() {
			task.Since.Time = task.Since.Add(by)
		}
	}
}
