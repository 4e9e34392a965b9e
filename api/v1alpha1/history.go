package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Transition is a turn in a rollout that is worth a status commit.
type Transition struct {
	// Sequence counts a Rollout's transitions from 1.
	Sequence int64 `json:"sequence"`
	// Time is when it happened.
	Time metav1.Time `json:"time"`
	// Kind is unset for a turn in a commit's way to the nodes.
	// +optional
	Kind TransitionKind `json:"kind,omitempty"`
	// Phase is the phase from then on.
	Phase Phase `json:"phase"`
	// Revision is the commit that the phase is about.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Digest identifies what that commit puts on nodes.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Reason is the Ready condition's reason.
	Reason string `json:"reason"`
	// Message is the Ready condition's message.
	Message string `json:"message"`
	// Summary describes the change and how far it got. Outcomes have it, so that a late report loses nothing.
	// +optional
	Summary *Summary `json:"summary,omitempty"`
}

// TransitionKind marks a transition whose phase is not to be taken at its word.
//
// +kubebuilder:validation:Enum=Notice;Repair
type TransitionKind string

const (
	// TransitionNotice tells of something beside the rollout, which stands as it stood.
	TransitionNotice TransitionKind = "Notice"
	// TransitionRepair takes back a hand edit, and not the commit.
	TransitionRepair TransitionKind = "Repair"
)

// Summary describes a change and how far it got.
type Summary struct {
	// Subject is the first line of the commit's message.
	// +optional
	Subject string `json:"subject,omitempty"`
	// Origin is the commit that brought the change, which may be older than the revision.
	// +optional
	Origin Origin `json:"origin,omitzero"`
	// Plan says what changes.
	// +optional
	Plan PlanSummary `json:"plan,omitzero"`
	// Stages says how far each affected pool got.
	// +optional
	Stages []StageStatus `json:"stages,omitempty"`
	// Reboots counts the reboots that Perch caused, those for going back included.
	// +optional
	Reboots int32 `json:"reboots,omitempty"`
}

// PlanSummary is a plan without file contents.
type PlanSummary struct {
	// Pools are the affected pools.
	// +optional
	Pools []PoolSummary `json:"pools,omitempty"`
	// Notes name what was skipped, what matches no pool or node, and other warnings.
	// +optional
	Notes []string `json:"notes,omitempty"`
}

// PoolSummary says what a change does to one pool.
type PoolSummary struct {
	// Name is the pool's.
	Name string `json:"name"`
	// Nodes is how many nodes it has after the change.
	Nodes int32 `json:"nodes"`
	// Disruption is the worst that each of them goes through.
	Disruption Disruption `json:"disruption"`
	// Cause is the file or field that brings that disruption.
	// +optional
	Cause string `json:"cause,omitempty"`
	// Added counts its new objects.
	// +optional
	Added int32 `json:"added,omitempty"`
	// Changed counts its changed objects.
	// +optional
	Changed int32 `json:"changed,omitempty"`
	// Removed counts its removed objects.
	// +optional
	Removed int32 `json:"removed,omitempty"`
	// OneWay is set when the change cannot be undone.
	// +optional
	OneWay bool `json:"oneWay,omitempty"`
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
