package v1alpha1

import (
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RolloutStatus is all that Perch remembers of a Rollout. With the stored sets
// that it names, it is enough to resume from any step.
type RolloutStatus struct {
	meta.ReconcileRequestStatus `json:",inline"`
	Summary                     `json:",inline"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is where the revision stands.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Revision is the commit that the phase is about.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Digest identifies what that commit puts on nodes. Steering annotations take it as their value.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Until is when the present wait ends, where that is known.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
	// Conditions follow kstatus: Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Latest is Git's newest commit, which may differ from the revision while a rollout is under way.
	// +optional
	Latest Latest `json:"latest,omitzero"`
	// Run is the rollout under way.
	// +optional
	Run *Run `json:"run,omitempty"`
	// Moves are the nodes that Perch has moved and still watches.
	// +optional
	Moves []Move `json:"moves,omitempty"`
	// Held names the pools that Perch has paused.
	// +optional
	Held []string `json:"held,omitempty"`
	// Good holds the last three good sets, newest first. The first is the one in force.
	// +optional
	Good []StoredSet `json:"good,omitempty"`
	// Failed holds the digests that are not tried again until a person asks.
	// +optional
	Failed []Failure `json:"failed,omitempty"`
	// Pin is set while a rollback overrules Git.
	// +optional
	Pin *Pin `json:"pin,omitempty"`
	// WindowOverride is set while a person lets one digest skip the windows.
	// +optional
	WindowOverride *WindowOverride `json:"urgency,omitempty"`
	// SuspendedAt is when the present suspension began. The time since then does not count as soak.
	// +optional
	SuspendedAt *metav1.Time `json:"suspendedAt,omitempty"`
	// Timings say how long the latest node updates took. No node starts one that would outlast its window.
	// +optional
	Timings []Timing `json:"timings,omitempty"`
	// Synced identifies the objects that were last seen in place. A difference from them is someone's edit.
	// +optional
	Synced string `json:"synced,omitempty"`
	// Outdated is set while the MCO may not have caught up with a changed KubeletConfig or ContainerRuntimeConfig.
	// +optional
	Outdated *Outdated `json:"outdated,omitempty"`
	// History holds the latest transitions, oldest first, and all that are not reported yet.
	// +optional
	History []Transition `json:"history,omitempty"`
	// Reported is the sequence number of the last transition that reached the status branch.
	// +optional
	Reported int64 `json:"reported,omitempty"`
}

// Phase is where a revision stands.
//
// +kubebuilder:validation:Enum=Rejected;Waiting;Canary;Soaking;Promoting;Complete;Halted;RollingBack;RolledBack
type Phase string

const (
	// PhaseRejected means that the commit does not build or validate. It changed nothing.
	PhaseRejected Phase = "Rejected"
	// PhaseWaiting means that the next step waits for a window, a person or the cluster.
	PhaseWaiting Phase = "Waiting"
	// PhaseCanary means that the canary nodes are taking the change.
	PhaseCanary Phase = "Canary"
	// PhaseSoaking means that the canary nodes run the change and are being watched.
	PhaseSoaking Phase = "Soaking"
	// PhasePromoting means that the rest of a pool is taking the change.
	PhasePromoting Phase = "Promoting"
	// PhaseComplete means that every node runs the revision.
	PhaseComplete Phase = "Complete"
	// PhaseHalted means that the change failed where Perch must not undo it alone.
	PhaseHalted Phase = "Halted"
	// PhaseRollingBack means that the last good set is being restored.
	PhaseRollingBack Phase = "RollingBack"
	// PhaseRolledBack means that the nodes run a good set in place of the revision.
	PhaseRolledBack Phase = "RolledBack"
)

// IsOutcome reports whether a rollout rests in this phase until a commit or a person moves it on.
func (p Phase) IsOutcome() bool {
	return p == PhaseRejected || p == PhaseComplete || p == PhaseHalted || p == PhaseRolledBack
}

// Latest is Git's newest commit, as far as Perch has built it.
type Latest struct {
	// Revision is the commit's hash.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Digest is that of the newest commit that built.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Origin is the first commit that Perch saw with that digest.
	// +optional
	Origin Origin `json:"origin,omitzero"`
	// Problem says why the commit was rejected.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// Origin is the commit that brought a change. Later commits may carry the change on without touching it.
type Origin struct {
	// Revision is the commit's hash.
	Revision string `json:"revision"`
	// Subject is the first line of its message.
	// +optional
	Subject string `json:"subject,omitempty"`
}

// StoredSet names a set of objects that is kept in the cluster, so that going back needs no Git.
type StoredSet struct {
	// Revision is the commit that it came from. It is empty for what was live before the first rollout.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Subject is the first line of that commit's message.
	// +optional
	Subject string `json:"subject,omitempty"`
	// Origin is the commit that first had this digest.
	// +optional
	Origin Origin `json:"origin,omitzero"`
	// Digest identifies what the set puts on nodes.
	Digest string `json:"digest"`
	// Key identifies its exact bytes, and names the Secrets that hold them.
	Key string `json:"key"`
	// Notes are the warnings of its plan.
	// +optional
	Notes []string `json:"notes,omitempty"`
}

func (s StoredSet) String() string {
	if s.Revision == "" {
		return "what was live before the first rollout"
	}
	return fmt.Sprintf("commit %.7s", s.Revision)
}

// Failure is a digest that failed or was aborted.
type Failure struct {
	// Digest is the one that is not tried again.
	Digest string `json:"digest"`
	// Message says what happened.
	Message string `json:"message"`
	// Repeats is set for a digest that was never tried. It names the digest that failed with the same for one of the pools.
	// +optional
	Repeats string `json:"repeats,omitempty"`
	// Pools say what the digest gave the pools where it failed. Another digest that gives one of them the same is not tried either.
	// +optional
	Pools []PoolDigest `json:"pools,omitempty"`
}

// PoolDigest identifies what a set gives the nodes of one pool.
type PoolDigest struct {
	// Pool is the pool's name.
	Pool string `json:"pool"`
	// Digest depends on the merged files, units, arguments, labels and taints, and not on the objects' names.
	Digest string `json:"digest"`
}

// Pin keeps an earlier good set in force in place of Git's.
type Pin struct {
	// Set is the one to run.
	Set StoredSet `json:"set"`
	// Overruled is Git's digest. The pin ends when Git has another that the plan accepts, and that gives no pool what Pools lists.
	// +optional
	Overruled string `json:"overruled,omitempty"`
	// Pools say what the rollback took away from each pool.
	// +optional
	Pools []PoolDigest `json:"pools,omitempty"`
}

// WindowOverride lets one digest skip the windows.
type WindowOverride struct {
	// Digest is the one that may.
	Digest string `json:"digest"`
	// Force lets it cross a freeze too.
	// +optional
	Force bool `json:"force,omitempty"`
}

// Timing is how long one node took to drain, update and become healthy.
type Timing struct {
	// Pool is the node's.
	Pool string `json:"pool"`
	// Seconds is the time.
	Seconds int32 `json:"seconds"`
}

// Outdated names rendered configs that look current, but may predate a change to a generated config.
type Outdated struct {
	// Configs are not believed.
	Configs []string `json:"configs"`
	// Until is when they are believed again, since the change evidently generated the same bytes.
	Until metav1.Time `json:"until"`
}
