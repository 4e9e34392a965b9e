package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Transition is one step in the history of a Rollout. With spec.report, each transition becomes a status commit.
type Transition struct {
	// sequence numbers the transitions of a Rollout, starting at 1.
	Sequence int64 `json:"sequence"`
	// time is when the transition happened.
	Time metav1.Time `json:"time"`
	// kind is unset for a normal step of a rollout. Notice is an event that leaves the rollout's state unchanged. Repair is
	// the reversal of a manual edit, and says nothing about the commit.
	// +optional
	Kind TransitionKind `json:"kind,omitempty"`
	// phase is the Rollout's phase after the transition.
	Phase Phase `json:"phase"`
	// revision is the hash of the commit that phase describes.
	// +optional
	Revision string `json:"revision,omitempty"`
	// digest is a hash of what that commit puts on nodes.
	// +optional
	Digest string `json:"digest,omitempty"`
	// reason is the reason of the Ready condition after the transition.
	Reason string `json:"reason"`
	// message is the message of the Ready condition after the transition.
	Message string `json:"message"`
	// request is set on a Notice that records what a person asked for.
	// +optional
	Request *Request `json:"request,omitempty"`
	// summary describes the change and how far it got. It is set when a rollout ends, so that a delayed status commit still
	// has the details. Once no status commit needs the plan and the stages, Perch removes them.
	// +optional
	Summary *Summary `json:"summary,omitempty"`
	// deferred lists the nodes that were deferred when a rollout ended.
	// +optional
	Deferred []DeferredNode `json:"deferred,omitempty"`
}

// TransitionKind marks a transition that is not a step of a commit's rollout, so its phase says nothing new about the
// commit.
//
// +kubebuilder:validation:Enum=Notice;Repair
type TransitionKind string

const (
	// TransitionNotice reports an event that leaves the state of the rollout unchanged.
	TransitionNotice TransitionKind = "Notice"
	// TransitionRepair reports that Perch reverted a manual edit. The commit itself was not rolled back.
	TransitionRepair TransitionKind = "Repair"
)

// Summary describes a change and how far it got.
type Summary struct {
	// subject is the first line of the commit's message.
	// +optional
	Subject string `json:"subject,omitempty"`
	// origin is the commit that introduced the change. It is older than revision if later commits did not affect the nodes.
	// +optional
	Origin Origin `json:"origin,omitzero"`
	// plan says which pools the change affects, and how.
	// +optional
	Plan PlanSummary `json:"plan,omitzero"`
	// stages lists the progress of each affected pool.
	// +optional
	Stages []StageStatus `json:"stages,omitempty"`
	// reboots counts the node reboots that Perch caused for this change, including those of a rollback.
	// +optional
	Reboots int32 `json:"reboots,omitempty"`
}

// PlanSummary is a plan without file contents.
type PlanSummary struct {
	// pools lists the pools that the change affects.
	// +optional
	Pools []PoolSummary `json:"pools,omitempty"`
	// notes lists warnings, such as objects that were skipped or that match no pool or node.
	// +optional
	Notes []string `json:"notes,omitempty"`
	// takenAlong names what others have changed in the guarded pools, and a commit brings to their nodes.
	// +optional
	TakenAlong string `json:"takenAlong,omitempty"`
}

// PoolSummary says what a change does to one pool.
type PoolSummary struct {
	// name is the name of the MachineConfigPool.
	Name string `json:"name"`
	// nodes is the number of nodes in the pool after the change.
	Nodes int32 `json:"nodes"`
	// disruption is the most disruptive action that the change requires on the pool's nodes. Irreconcilable means that the
	// MCO cannot apply the change to a running node.
	Disruption Disruption `json:"disruption"`
	// cause is the file or field that requires that disruption.
	// +optional
	Cause string `json:"cause,omitempty"`
	// ownDisruption is what the commit alone requires. It is set while the commit takes along a change by others, which
	// disruption and cause then include.
	// +optional
	OwnDisruption Disruption `json:"ownDisruption,omitempty"`
	// ownCause is the file or field that requires ownDisruption.
	// +optional
	OwnCause string `json:"ownCause,omitempty"`
	// added counts the new objects that affect the pool.
	// +optional
	Added int32 `json:"added,omitempty"`
	// changed counts the changed objects that affect the pool.
	// +optional
	Changed int32 `json:"changed,omitempty"`
	// removed counts the removed objects that affected the pool.
	// +optional
	Removed int32 `json:"removed,omitempty"`
	// oneWay is true if the change cannot be undone.
	// +optional
	OneWay bool `json:"oneWay,omitempty"`
	// sources lists what others have changed in a guarded pool, and the rollout brings to its nodes.
	// +optional
	Sources []ChangedSource `json:"sources,omitempty"`
	// render identifies the rendered config that the plan is about, if the change comes from others.
	// +optional
	Render string `json:"render,omitempty"`
}

// Disruption is what a node goes through to take a change.
//
// +kubebuilder:validation:Enum=None;Reload;Restart;Drain;Reboot;Irreconcilable
type Disruption string

// The disruptions, from least to worst.
const (
	DisruptionNone           Disruption = "None"
	DisruptionReload         Disruption = "Reload"
	DisruptionRestart        Disruption = "Restart"
	DisruptionDrain          Disruption = "Drain"
	DisruptionReboot         Disruption = "Reboot"
	DisruptionIrreconcilable Disruption = "Irreconcilable"
)

// Severity ranks a disruption. A worse one has a higher number, and the empty one has -1.
func (d Disruption) Severity() int {
	return slices.Index([]Disruption{DisruptionNone, DisruptionReload, DisruptionRestart, DisruptionDrain, DisruptionReboot, DisruptionIrreconcilable}, d)
}

// Drains reports whether a node is drained for the disruption.
func (d Disruption) Drains() bool { return d == DisruptionDrain || d == DisruptionReboot }
