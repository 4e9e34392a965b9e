package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Run is a rollout in progress, which takes the nodes from one stored set of objects to another.
type Run struct {
	// target is the set of objects that is being rolled out.
	Target StoredSet `json:"target"`
	// base is the key of the stored set that a rollback restores.
	Base string `json:"base"`
	// foreign is true if the change comes from others, and not from a commit. The rollout then writes no object.
	// +optional
	Foreign bool `json:"foreign,omitempty"`
	// policyLast is true if the node disruption policy is written after the last stage, as it is for `perch rollback`.
	// +optional
	PolicyLast bool `json:"policyLast,omitempty"`
	// pools lists every pool that this rollout may pause. Rollouts that share a pool run one after the other.
	// +optional
	Pools []string `json:"pools,omitempty"`
	// approval says why the plan needs `perch promote` before it starts. It is empty if no approval is outstanding.
	// +optional
	Approval string `json:"approval,omitempty"`
	// startedAt is when the rollout started. It is unset while the rollout waits to start, for example behind another
	// Rollout.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// spread is true once a node other than a canary has been told to update. From then on, a failure halts the rollout
	// instead of rolling it back.
	// +optional
	PastCanary bool `json:"spread,omitempty"`
	// committed is true once a one-way change, which cannot be undone, has begun. From then on, Perch reverts no object.
	// +optional
	Irreversible bool `json:"committed,omitempty"`
	// statusLost is true if base is what Perch found in the cluster after this status was lost, for example in a restore.
	// Such a base is not known to be good.
	// +optional
	StatusLost bool `json:"statusLost,omitempty"`
	// leftToUpgrade lists the pools that Perch unpaused for a cluster upgrade before all their nodes had the change. The
	// rollout waits for the MCO to finish those pools.
	// +optional
	LeftToUpgrade []string `json:"leftToUpgrade,omitempty"`
	// final is true once every stage is done, and Perch writes the remaining objects, which change no node.
	// +optional
	Final bool `json:"final,omitempty"`
	// stopped says why the rollout was stopped, such as a failure or an abort. It is empty while the rollout goes forward.
	// +optional
	StopReason string `json:"stopped,omitempty"`
	// undo is true while Perch restores the set that base names.
	// +optional
	RollingBack bool `json:"undo,omitempty"`
}

// IsIrreversible reports whether there is a run, and it has begun a one-way change.
func (r *Run) IsIrreversible() bool { return r != nil && r.Irreversible }

// IsForeign reports whether there is a run, and it rolls out what others have changed in guarded pools.
func (r *Run) IsForeign() bool { return r != nil && r.Foreign }

// String names what the run rolls out.
func (r *Run) String() string {
	if r.Foreign {
		return "the change by others with digest " + r.Target.Digest
	}
	return r.Target.String()
}

// StandsInForLost reports whether there is a run whose only purpose is to watch the nodes of a run that was lost with the
// status.
func (r *Run) StandsInForLost() bool { return r != nil && r.StatusLost && r.Target.Revision == "" }

// WhyIrreversible says why an irreversible run cannot be rolled back.
func (r *Run) WhyIrreversible() string {
	if r.StatusLost {
		return "the last good set was lost with the status"
	}
	return "a one-way change has begun"
}

// StageStatus is the progress of one pool.
type StageStatus struct {
	// pool is the name of the MachineConfigPool.
	Pool string `json:"pool"`
	// strategy is the canary strategy in use.
	Strategy Strategy `json:"strategy"`
	// note says why strategy differs from the one in the spec, or why no canary ran.
	// +optional
	Note string `json:"note,omitempty"`
	// step is what the stage is doing. In order: Pending (not started), Mirror (copying the pool's configs to a playground
	// pool), Render (waiting for the MCO to render the change), Baseline (inspecting the canaries before the change), Canary
	// (updating the canaries), Soak (watching the canaries), Approval (waiting for `perch promote`), Promote (updating the
	// other nodes) and Done.
	Step Step `json:"step"`
	// since is when the current step began.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// buildingSince is when the stage began to wait for the image of a layered pool. It is unset once the image is built.
	// +optional
	BuildingSince *metav1.Time `json:"buildingSince,omitempty"`
	// oneWay is true if the change to this pool cannot be undone.
	// +optional
	OneWay bool `json:"oneWay,omitempty"`
	// oneWayByOthers is true while the stage takes along a one-way change that others have made to a guarded pool.
	// +optional
	OneWayByOthers bool `json:"oneWayByOthers,omitempty"`
	// rescuable is true if oneWay is set only because the status was lost. Perch still returns failed nodes of this pool to
	// their earlier config.
	// +optional
	Rescuable bool `json:"rescuable,omitempty"`
	// reshapes lists the changed MachineConfigPools through which nodes move into or out of this pool.
	// +optional
	Reshapes []string `json:"reshapes,omitempty"`
	// applied is true once Perch has decided to write the changed objects that affect this pool to the cluster.
	// +optional
	Applied bool `json:"applied,omitempty"`
	// approved is true once someone has approved the promotion of this stage.
	// +optional
	Approved bool `json:"approved,omitempty"`
	// from is the name of the pool's rendered MachineConfig before the stage.
	// +optional
	From string `json:"from,omitempty"`
	// fromImage is the OS image that the nodes of a layered pool ran before the stage.
	// +optional
	FromImage string `json:"fromImage,omitempty"`
	// hash is the hash in the name of the rendered MachineConfig that the canaries run. The pool is promoted only to a
	// rendered config with the same hash.
	// +optional
	Hash string `json:"hash,omitempty"`
	// image is the OS image that the canaries of a layered pool run. The pool is promoted only to the same image.
	// +optional
	Image string `json:"image,omitempty"`
	// trial identifies the current canary attempt, so that the check results of an earlier attempt are not reused.
	// +optional
	Trial string `json:"trial,omitempty"`
	// canaries lists the nodes that try the change first.
	// +optional
	Canaries []string `json:"canaries,omitempty"`
	// broken lists the nodes that have failed on an earlier one-way change, until they are healthy with this one. They go first,
	// and wait neither for BeforeNode queries nor for etcd to be steady.
	// +optional
	Broken []string `json:"broken,omitempty"`
	// abandoned lists the rendered MachineConfigs on which those nodes failed. Perch removes what is left of them.
	// +optional
	Abandoned []string `json:"abandoned,omitempty"`
	// drifted lists the nodes whose disk did not match their config before the change. Perch prefers other canaries.
	// +optional
	Drifted []string `json:"drifted,omitempty"`
	// wave is the progress of a promotion in waves. It is unset if the stage has none.
	// +optional
	Wave *WaveStatus `json:"wave,omitempty"`
	// replaced counts the canaries that were deleted while they were healthy, such as spot instances. Too many of them fail
	// the stage.
	// +optional
	Replaced int32 `json:"replaced,omitempty"`
	// degraded lists the ClusterOperators that were already Degraded or unavailable before the stage. They do not fail the
	// stage.
	// +optional
	Degraded []string `json:"degraded,omitempty"`
	// degradedSince is when a ClusterOperator that was healthy before this stage became Degraded while no node was updating.
	// +optional
	DegradedSince *metav1.Time `json:"degradedSince,omitempty"`
	// unready lists the DaemonSets that already had an unready pod on a node of the pool before the stage. Perch ignores
	// them when it verifies a node that joins the pool.
	// +optional
	Unready []string `json:"unready,omitempty"`
	// nodes is the number of nodes in the pool.
	// +optional
	Nodes int32 `json:"nodes,omitempty"`
	// maxUnavailable is how many nodes of the pool may be out of service at once.
	// +optional
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
	// updated is the number of nodes in the pool that run the change.
	// +optional
	Updated int32 `json:"updated,omitempty"`
	// leftOut is the number of nodes that would have to move, but are cordoned, NotReady or skipped.
	// +optional
	LeftOut int32 `json:"leftOut,omitempty"`
	// evidence holds the results of the probe and the checks.
	// +optional
	Evidence Evidence `json:"evidence,omitzero"`
}

// Step is a part of a stage.
//
// +kubebuilder:validation:Enum=Pending;Mirror;Render;Baseline;Canary;Soak;Approval;Promote;Done
type Step string

// The steps, in order.
const (
	StepPending  Step = "Pending"
	StepMirror   Step = "Mirror"
	StepRender   Step = "Render"
	StepBaseline Step = "Baseline"
	StepCanary   Step = "Canary"
	StepSoak     Step = "Soak"
	StepApproval Step = "Approval"
	StepPromote  Step = "Promote"
	StepDone     Step = "Done"
)

// Move is the update of one node: Perch has set the node's desiredConfig, and watches the result.
type Move struct {
	// node is the name of the node.
	Node string `json:"node"`
	// pool is the MachineConfigPool that the node normally belongs to, even while the node is in a playground pool.
	Pool string `json:"pool"`
	// from is the rendered MachineConfig that the node returns to if the update fails.
	// +optional
	From string `json:"from,omitempty"`
	// fromImage is the layered OS image that the node returns to if the update fails.
	// +optional
	FromImage string `json:"fromImage,omitempty"`
	// to is the rendered MachineConfig that the node is updating to.
	To string `json:"to"`
	// toImage is the layered OS image that the node is updating to.
	// +optional
	ToImage string `json:"toImage,omitempty"`
	// state is Moving (updating, or not verified yet), Healthy (updated and verified), Failed (unhealthy on the change),
	// Rescuing (returning to the config in from) or Lost (did not recover, and needs an administrator).
	State MoveState `json:"state"`
	// message says what the node waits for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`
	// trial is true if the config in to holds the change that is being rolled out, and false if that config is already known
	// to be good.
	// +optional
	Trial bool `json:"trial,omitempty"`
	// startedAt is when the node was told to start an update that drains it. It is cleared once the node is healthy.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// deadline is the time by which the node must be healthy. It is unset while the node drains.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
	// bootID is the boot ID that the node last reported. Perch counts a reboot when the ID changes.
	// +optional
	BootID string `json:"bootID,omitempty"`
	// unready lists the DaemonSets whose pods on this node were already unready before the update. They do not fail the
	// node.
	// +optional
	Unready []string `json:"unready,omitempty"`
	// restarts is the total restart count of the node's DaemonSet pods, other than those in unready. It is first recorded
	// when those pods are ready, and a rise shows a crash.
	// +optional
	Restarts *int32 `json:"restarts,omitempty"`
	// restartedAt is when restarts last rose.
	// +optional
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`
	// unhealthy is true if the node was NotReady or Degraded, or had an unready pod, when Perch last saw it. If such a node
	// is deleted, the change counts as failed.
	// +optional
	Unhealthy bool `json:"unhealthy,omitempty"`
	// verified is true once the node has been healthy with this configuration. If state is Moving again, the node has become
	// unhealthy since, or is changing pools.
	// +optional
	Verified bool `json:"verified,omitempty"`
	// previous lists the rendered MachineConfigs that the node is leaving, oldest first. It is cleared once Perch knows that
	// nothing of them is left on the disk.
	// +optional
	Previous []string `json:"previous,omitempty"`
	// previousImage is the layered OS image that the node had with the last config in previous.
	// +optional
	PreviousImage string `json:"previousImage,omitempty"`
	// baseline is what the probe found on the node before the change.
	// +optional
	Baseline *NodeBaseline `json:"baseline,omitempty"`
	// daemonError is the first error that the MCO's daemon reported while it applied the change. Later errors often hide it.
	// +optional
	DaemonError string `json:"daemonError,omitempty"`
	// earlierError is the error that an earlier one-way change had left on the node when it was sent to the fix. The daemon
	// reports that error until its update ends, so it does not fail the fix.
	// +optional
	EarlierError string `json:"earlierError,omitempty"`
	// rebooted is true once the node has reported another boot ID than it had when it was sent.
	// +optional
	Rebooted bool `json:"rebooted,omitempty"`
	// calledBack is true while Perch ends a drain that began for a change that was given up, so that the node never gets
	// that change.
	// +optional
	CalledBack bool `json:"calledBack,omitempty"`
	// needsRepair is true if a Lost node runs, and message says what an administrator must repair on it.
	// +optional
	NeedsRepair bool `json:"needsRepair,omitempty"`
}

// MoveState is the state of a node's update.
//
// A node starts as Moving, and is Healthy once it is verified. If it becomes unhealthy, it is Moving again. A node that
// misses its deadline with the change that is being rolled out is Failed, and then Rescuing once Perch has sent it back. A
// node that misses its deadline with any other config is Lost.
//
// +kubebuilder:validation:Enum=Moving;Healthy;Failed;Rescuing;Lost
type MoveState string

const (
	// MoveMoving means that the node is updating, or is not verified yet.
	MoveMoving MoveState = "Moving"
	// MoveHealthy means that the node runs the new config and is verified.
	MoveHealthy MoveState = "Healthy"
	// MoveFailed means that the node did not become healthy, or did not stay healthy, with the change.
	MoveFailed MoveState = "Failed"
	// MoveRescuing means that a failed node is returning to its earlier config.
	MoveRescuing MoveState = "Rescuing"
	// MoveLost means that the node did not return, and needs a person.
	MoveLost MoveState = "Lost"
)

// PendingRollback returns the digest that a person has asked to go back to, or "" if the nodes run it already.
func (s *RolloutStatus) PendingRollback() string {
	if s.Pin == nil || len(s.Good) == 0 || s.Good[0].Digest == s.Pin.Set.Digest {
		return ""
	}
	return s.Pin.Set.Digest
}

// ActiveStage returns the stage that has begun and is not done, or nil.
func (s *RolloutStatus) ActiveStage() *StageStatus {
	if s.Run == nil {
		return nil
	}
	for i := range s.Stages {
		if step := s.Stages[i].Step; step != StepPending && step != StepDone {
			return &s.Stages[i]
		}
	}
	return nil
}
