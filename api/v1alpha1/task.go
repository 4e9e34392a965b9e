package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Task is work that Perch does before or after a node's update: a short-lived pod on the node, or the Rollout's own checks. A
// node has at most one task for each action.
type Task struct {
	// node is the name of the node.
	Node string `json:"node"`
	// pool is the MachineConfigPool of the node. It is set for the tasks that begin before the update.
	// +optional
	Pool string `json:"pool,omitempty"`
	// nodeIP is the node's address, for the Jobs before and after it. Those also run once the node has been deleted.
	// +optional
	NodeIP string `json:"nodeIP,omitempty"`
	// action is what the task does. Before an update: Baseline (note what is already broken) and Arm (install self-rescue).
	// After it: Disarm (remove self-rescue), Repair (remove what the MCO's daemon left behind) and Verify (check files and
	// units). For a daemon that is stuck: Force (create the MCO's force file) and RestartDaemon (call a drain back). For
	// spec.checks: Gate (the BeforeNode queries), BeforeNode (the BeforeNode Jobs) and AfterNode.
	Action Action `json:"action"`
	// from lists the rendered MachineConfigs that the node is leaving.
	// +optional
	From []string `json:"from,omitempty"`
	// fromImage is the layered OS image that the node is leaving.
	// +optional
	FromImage string `json:"fromImage,omitempty"`
	// to is the rendered MachineConfig that the node is going to.
	To string `json:"to"`
	// toImage is the layered OS image that the node is going to.
	// +optional
	ToImage string `json:"toImage,omitempty"`
	// desiredDrain is what the node's annotation of that name said while its daemon was stuck. It is set for the action Force.
	// +optional
	DesiredDrain string `json:"desiredDrain,omitempty"`
	// id tells this task from an earlier one that did the same.
	ID string `json:"id"`
	// since is when the task began. Once it has passed or failed, it is when it ended.
	Since metav1.Time `json:"since"`

	TaskResult `json:",inline"`
}

// TaskResult is the answer of a task's pod.
type TaskResult struct {
	// verdict is unset until a pod has answered. With Inconclusive, Perch runs the pod again.
	// +optional
	Verdict Verdict `json:"verdict,omitempty"`
	// message says what the pod did or found, or why it could not run.
	// +optional
	Message string `json:"message,omitempty"`
	// drifted is true if the action Baseline found that the disk does not match the node's config.
	// +optional
	Drifted bool `json:"drifted,omitempty"`
	// baseline is what the action Baseline found.
	// +optional
	Baseline *NodeBaseline `json:"baseline,omitempty"`
}

// Ended reports whether the task has passed or failed.
func (r TaskResult) Ended() bool { return r.Verdict == Pass || r.Verdict == Fail }

// Action is what a task does.
//
// +kubebuilder:validation:Enum=Baseline;Arm;Disarm;Repair;Verify;Force;RestartDaemon;Gate;BeforeNode;AfterNode
type Action string

// The actions. Of those that run on the node, Baseline and Verify only read.
const (
	ActionBaseline      Action = "Baseline"
	ActionArm           Action = "Arm"
	ActionDisarm        Action = "Disarm"
	ActionRepair        Action = "Repair"
	ActionVerify        Action = "Verify"
	ActionForce         Action = "Force"
	ActionRestartDaemon Action = "RestartDaemon"
	ActionGate          Action = "Gate"
	ActionBeforeNode    Action = "BeforeNode"
	ActionAfterNode     Action = "AfterNode"
)

// RunsChecks reports whether the action runs entries of spec.checks, and no pod on the node.
func (a Action) RunsChecks() bool {
	return a == ActionGate || a == ActionBeforeNode || a == ActionAfterNode
}

// Judges reports whether the task's failure fails a move. That takes the AfterNode checks of a config that is on trial.
func (t Task) Judges(move Move) bool {
	return t.Action == ActionAfterNode && move.Trial && move.State == MoveMoving && move.Destination() == t.Destination()
}
