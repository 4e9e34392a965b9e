package v1alpha1

import (
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RolloutStatus is the progress of a Rollout, and all the state that Perch needs to resume after a restart. A "set" is the
// group of objects that one commit builds to. Perch stores each set that the status names in Secrets.
type RolloutStatus struct {
	meta.ReconcileRequestStatus `json:",inline"`
	Summary                     `json:",inline"`

	// observedGeneration is the metadata.generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// phase says how far the commit in revision has got.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// revision is the hash of the commit that phase describes.
	// +optional
	Revision string `json:"revision,omitempty"`
	// digest is a hash of what the commit in revision puts on nodes. Commits with the same effect have the same digest.
	// Annotations such as nodeperch.dev/promote take the digest as their value.
	// +optional
	Digest string `json:"digest,omitempty"`
	// until is when the current wait ends, such as a soak or the wait for a window. It is unset if the end is not known.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
	// conditions holds the Ready, Reconciling and Stalled conditions, which follow the kstatus conventions. With
	// spec.report, it also holds Reported, and with spec.notify or commit statuses, Notified.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// latest is the newest commit in Git. It may differ from revision while a rollout is in progress.
	// +optional
	Latest Latest `json:"latest,omitzero"`
	// run is the rollout in progress. It is unset if there is none.
	// +optional
	Run *Run `json:"run,omitempty"`
	// moves lists the nodes that Perch has told to update and is still watching.
	// +optional
	Moves []Move `json:"moves,omitempty"`
	// tasks lists the pods that Perch runs, or has run, on the nodes that it updates.
	// +optional
	Tasks []Task `json:"tasks,omitempty"`
	// deferred lists the nodes that rollouts have left out, and that do not run their pool's config yet.
	// +optional
	Deferred []DeferredNode `json:"deferred,omitempty"`
	// held lists the MachineConfigPools that Perch has paused.
	// +optional
	Held []string `json:"held,omitempty"`
	// guarded lists the pools that this Rollout guards, and what is pending for each.
	// +optional
	Guarded []GuardedPool `json:"guarded,omitempty"`
	// approved is the digest of a commit whose plan was approved, and that has let a change by others go first.
	// +optional
	Approved string `json:"approved,omitempty"`
	// good lists the last three sets that are known to be good, newest first. The nodes run the first one unless a rollout
	// is in progress, and `perch rollback` can return to the others.
	// +optional
	Good []StoredSet `json:"good,omitempty"`
	// failed lists the digests that failed or were aborted. Perch does not try them again until someone runs `perch retry`.
	// +optional
	Failed []Failure `json:"failed,omitempty"`
	// pin is set after `perch rollback`, while the nodes are kept on an earlier good set instead of the newest commit.
	// +optional
	Pin *Pin `json:"pin,omitempty"`
	// urgency is set while one digest is allowed to update nodes outside the maintenance windows.
	// +optional
	WindowOverride *WindowOverride `json:"urgency,omitempty"`
	// skipUpstream is a digest that may start without waiting for the clusters in spec.after.
	// +optional
	SkipUpstream string `json:"skipUpstream,omitempty"`
	// suspendedAt is when Perch saw spec.suspend become true. The time since then does not count towards a soak.
	// +optional
	SuspendedAt *metav1.Time `json:"suspendedAt,omitempty"`
	// timings lists how long the latest node updates took. Perch uses them to avoid starting an update that would outlast
	// its maintenance window.
	// +optional
	Timings []Timing `json:"timings,omitempty"`
	// synced identifies the objects that Perch last saw fully applied. While those objects are still the desired ones, Perch
	// treats any difference in the cluster as a manual edit.
	// +optional
	Synced string `json:"synced,omitempty"`
	// outdated is set while the MCO may not have processed a changed KubeletConfig or ContainerRuntimeConfig yet.
	// +optional
	Outdated *Outdated `json:"outdated,omitempty"`
	// history lists the latest transitions, oldest first. It also keeps every transition that has not reached the status
	// branch or a target in notified yet.
	// +optional
	History []Transition `json:"history,omitempty"`
	// reported is the sequence of the last entry of history that reached the status branch.
	// +optional
	Reported int64 `json:"reported,omitempty"`
	// notified says how much of history has reached each entry of spec.notify, and the commit statuses.
	// +optional
	Notified []Delivery `json:"notified,omitempty"`
	// skipped lists the nodes whose label nodeperch.dev/skip is recorded in history.
	// +optional
	Skipped []string `json:"skipped,omitempty"`
}

// Phase says how far the rollout of a commit has got.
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
	// PhaseHalted means that the change failed at a point where Perch must not roll back on its own.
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

// Latest is the newest commit in Git, and the result of building it.
type Latest struct {
	// revision is the commit's hash.
	// +optional
	Revision string `json:"revision,omitempty"`
	// digest is the digest of the newest commit that built successfully.
	// +optional
	Digest string `json:"digest,omitempty"`
	// origin is the first commit that Perch saw with that digest.
	// +optional
	Origin Origin `json:"origin,omitzero"`
	// problem says why the commit was rejected. It is empty if the commit was accepted.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// Origin is the commit that introduced a change. Later commits that do not affect the nodes keep the same origin.
type Origin struct {
	// revision is the commit's hash.
	Revision string `json:"revision"`
	// subject is the first line of the commit's message.
	// +optional
	Subject string `json:"subject,omitempty"`
}

// StoredSet names a set of objects that Perch keeps in Secrets, so that a rollback does not need Git.
type StoredSet struct {
	// revision is the commit that the set was built from. It is empty for the objects that were in the cluster before the
	// first rollout.
	// +optional
	Revision string `json:"revision,omitempty"`
	// subject is the first line of that commit's message.
	// +optional
	Subject string `json:"subject,omitempty"`
	// origin is the commit that first had this digest.
	// +optional
	Origin Origin `json:"origin,omitzero"`
	// digest is a hash of what the set puts on nodes.
	Digest string `json:"digest"`
	// key is a hash of the set's exact contents. It is part of the names of the Secrets that hold the set.
	Key string `json:"key"`
	// include lists the optional kinds that were taken from the commit. Going back to the set leaves the others as they are.
	// +optional
	Include []IncludedKind `json:"include,omitempty"`
	// notes lists the warnings from the set's plan.
	// +optional
	Notes []string `json:"notes,omitempty"`
}

func (s StoredSet) String() string {
	if s.Revision == "" {
		return "what was live before the first rollout"
	}
	return fmt.Sprintf("commit %.7s", s.Revision)
}

// Failure is a change that failed or was aborted.
type Failure struct {
	// digest identifies the change that Perch does not try again.
	Digest string `json:"digest"`
	// message says what happened.
	Message string `json:"message"`
	// repeats is set if this digest was never tried, because it gives a pool the same configuration as a digest that failed.
	// The value is the digest that failed.
	// +optional
	Repeats string `json:"repeats,omitempty"`
	// pools identifies the configuration that the change gave each pool in which it failed. Perch does not try another
	// change that gives one of these pools the same configuration.
	// +optional
	Pools []PoolDigest `json:"pools,omitempty"`
}

// PoolDigest identifies the configuration that a set gives the nodes of one pool.
type PoolDigest struct {
	// pool is the name of the MachineConfigPool.
	Pool string `json:"pool"`
	// digest is a hash of the pool's merged files, units, kernel arguments, labels and taints. The names of the objects do
	// not affect it.
	Digest string `json:"digest"`
}

// Pin keeps the nodes on an earlier good set instead of the newest commit.
type Pin struct {
	// set is the set that the nodes are kept on.
	Set StoredSet `json:"set"`
	// overruled is the digest that Git had at the time of the rollback. The pin ends when Git has a different digest whose
	// plan is accepted, and which gives no pool the configuration listed in pools.
	// +optional
	Overruled string `json:"overruled,omitempty"`
	// pools identifies the configuration that the rollback removed from each pool.
	// +optional
	Pools []PoolDigest `json:"pools,omitempty"`
}

// WindowOverride lets one digest update nodes outside the maintenance windows.
type WindowOverride struct {
	// digest identifies the change that may ignore the windows.
	Digest string `json:"digest"`
	// force is true if the change may also ignore freezes.
	// +optional
	Force bool `json:"force,omitempty"`
	// pools limits the override to these pools. If the list is empty, the override applies to all.
	// +optional
	Pools []string `json:"pools,omitempty"`
}

// Covers reports whether there is an override, and it applies to a digest in a pool.
func (o *WindowOverride) Covers(digest, pool string) bool {
	return o != nil && o.Digest == digest && (len(o.Pools) == 0 || slices.Contains(o.Pools, pool))
}

// Timing is how long one node took to drain, update and become healthy.
type Timing struct {
	// pool is the MachineConfigPool of the node.
	Pool string `json:"pool"`
	// seconds is the duration of the update, in seconds.
	Seconds int32 `json:"seconds"`
}

// Outdated names rendered MachineConfigs that look current, but may be older than a change to a KubeletConfig or
// ContainerRuntimeConfig.
type Outdated struct {
	// configs lists the rendered MachineConfigs that Perch waits for the MCO to replace.
	Configs []string `json:"configs"`
	// until is when Perch stops waiting, and concludes that the change rendered to the same config.
	Until metav1.Time `json:"until"`
}
