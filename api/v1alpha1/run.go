package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Run is a rollout under way: the way from one set of objects to another.
type Run struct {
	// Target is the set to reach.
	Target StoredSet `json:"target"`
	// Base is the key of the set to go back to.
	Base string `json:"base"`
	// Pools are all that the run may hold. Rollouts that share one take turns.
	// +optional
	Pools []string `json:"pools,omitempty"`
	// Approval says why the plan waits for a person. It is empty once it does not.
	// +optional
	Approval string `json:"approval,omitempty"`
	// StartedAt is when the run took its turn.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// PastCanary is set once a node other than a canary has moved. A failure then halts.
	// +optional
	PastCanary bool `json:"spread,omitempty"`
	// Irreversible is set once a one-way change has begun. Perch then reverts nothing.
	// +optional
	Irreversible bool `json:"committed,omitempty"`
	// StatusLost is set when the base is what Perch found live after its status was lost, and so is not known to be good.
	// +optional
	StatusLost bool `json:"statusLost,omitempty"`
	// LeftToUpgrade names the pools that were released for a cluster upgrade with nodes still to go. The run waits for them.
	// +optional
	LeftToUpgrade []string `json:"leftToUpgrade,omitempty"`
	// Final is set once the stages are done, and the objects that change no node follow.
	// +optional
	Final bool `json:"final,omitempty"`
	// StopReason says why the run goes no further.
	// +optional
	StopReason string `json:"stopped,omitempty"`
	// RollingBack is set while the run goes back to its base.
	// +optional
	RollingBack bool `json:"undo,omitempty"`
}

// IsIrreversible reports whether there is a run, and it has begun a one-way change.
func (r *Run) IsIrreversible() bool { return r != nil && r.Irreversible }

// StandsInForLost reports whether there is a run, and it only watches the nodes of one that was lost with the status.
func (r *Run) StandsInForLost() bool { return r != nil && r.StatusLost && r.Target.Revision == "" }

// WhyIrreversible says why a committed run cannot go back.
func (r *Run) WhyIrreversible() string {
	if r.StatusLost {
		return "the last good set was lost with the status"
	}
	return "a one-way change has begun"
}

// StageStatus says how far one pool has got.
type StageStatus struct {
	// Pool is the pool's name.
	Pool string `json:"pool"`
	// Strategy is the one in use.
	Strategy Strategy `json:"strategy"`
	// Note says why that is not the one asked for, or why no canary ran.
	// +optional
	Note string `json:"note,omitempty"`
	// Step is what the stage is doing.
	Step Step `json:"step"`
	// Since is when that step began.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// OneWay is set when the stage's change cannot be undone.
	// +optional
	OneWay bool `json:"oneWay,omitempty"`
	// Rescuable is set when the stage is one-way only because the status was lost. Its failed nodes are still sent back.
	// +optional
	Rescuable bool `json:"rescuable,omitempty"`
	// Reshapes names the changed pools that take nodes from this one or give it some.
	// +optional
	Reshapes []string `json:"reshapes,omitempty"`
	// Applied is set once the objects that affect the pool are to be in the cluster.
	// +optional
	Applied bool `json:"applied,omitempty"`
	// Approved is set once a person has let the stage go on to promotion.
	// +optional
	Approved bool `json:"approved,omitempty"`
	// From is the pool's rendered config before the stage.
	// +optional
	From string `json:"from,omitempty"`
	// Hash is the suffix of the rendered config that the canaries run, and that the pool must get.
	// +optional
	Hash string `json:"hash,omitempty"`
	// Trial identifies the present attempt.
	// +optional
	Trial string `json:"trial,omitempty"`
	// Canaries are the nodes that try the change.
	// +optional
	Canaries []string `json:"canaries,omitempty"`
	// Replaced counts the canaries that were deleted while they were healthy.
	// +optional
	Replaced int32 `json:"replaced,omitempty"`
	// Degraded names the ClusterOperators that were already so before the stage.
	// +optional
	Degraded []string `json:"degraded,omitempty"`
	// DegradedSince is when another one turned so with no node on its way.
	// +optional
	DegradedSince *metav1.Time `json:"degradedSince,omitempty"`
	// Unready names the DaemonSets that were already unwell on a node of the pool. It is the baseline for nodes that join.
	// +optional
	Unready []string `json:"unready,omitempty"`
	// Nodes is how many nodes the pool has.
	// +optional
	Nodes int32 `json:"nodes,omitempty"`
	// MaxUnavailable is how many of them may be out of service at once.
	// +optional
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
	// Updated is how many of them run the change.
	// +optional
	Updated int32 `json:"updated,omitempty"`
	// Evidence is what the checks found.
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

// Move is a node that Perch has sent to another config.
type Move struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Pool is the node's own pool, never its playground.
	Pool string `json:"pool"`
	// From is the rendered config that a rescue goes back to.
	// +optional
	From string `json:"from,omitempty"`
	// To is the rendered config that the node is to run.
	To string `json:"to"`
	// State is how the node fares.
	State MoveState `json:"state"`
	// Message says what the node waits for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`
	// Trial is set when the node takes a change that is on trial, and not one that is known to be good.
	// +optional
	Trial bool `json:"trial,omitempty"`
	// StartedAt is when the node was sent to an update that drains it, until it is healthy.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// Deadline is when the node must be healthy. It is unset while the node drains.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
	// BootID is the last one seen. Another one is a reboot.
	// +optional
	BootID string `json:"bootID,omitempty"`
	// Unready names the DaemonSets whose pods were already unwell before the move.
	// +optional
	Unready []string `json:"unready,omitempty"`
	// Restarts is the sum over the node's other pods, from when they were first seen ready.
	// +optional
	Restarts *int32 `json:"restarts,omitempty"`
	// RestartedAt is when that sum last rose.
	// +optional
	RestartedAt *metav1.Time `json:"restartedAt,omitempty"`
	// Unhealthy is set when the node was NotReady or Degraded, or had a pod that was not ready, when Perch last saw it.
	// If the node is then deleted, the change has failed.
	// +optional
	Unhealthy bool `json:"unhealthy,omitempty"`
	// Verified is set once the node has been healthy on these bytes. Moving is then a relapse, or a change of pool.
	// +optional
	Verified bool `json:"verified,omitempty"`
}

// MoveState is how a moved node fares.
//
// A node starts as Moving, and is Healthy once verified. A relapse makes it Moving again. If it
// misses its deadline on a config that is on trial it is Failed, and Rescuing once it has been
// sent back. If it misses its deadline on any other config it is Lost.
//
// +kubebuilder:validation:Enum=Moving;Healthy;Failed;Rescuing;Lost
type MoveState string

const (
	// MoveMoving means that the node is on its way, or not verified yet.
	MoveMoving MoveState = "Moving"
	// MoveHealthy means that the node has arrived and is verified.
	MoveHealthy MoveState = "Healthy"
	// MoveFailed means that the node did not take the change well.
	MoveFailed MoveState = "Failed"
	// MoveRescuing means that a failed node is on its way back.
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
