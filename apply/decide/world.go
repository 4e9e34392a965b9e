package decide

import (
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// World is all that a decision rests on. Deciding changes none of it.
type World struct {
	Now     time.Time
	Rollout *v1alpha1.Rollout
	// Rollouts are all that there are, since those that share a pool take turns.
	Rollouts []v1alpha1.Rollout
	Cluster  *mco.Cluster
	Platform cluster.Platform
	Git      Commit
	// Evidence is what the checks say now of the stage under way, if it is at a step that has any.
	Evidence *v1alpha1.Evidence
	// Refusal is set when the API server would not take the last decision's writes.
	Refusal *Refusal
	// StoreFailure is set when the API server keeps refusing to store a set, so that no run can start.
	StoreFailure string
	// RepairFailure is set when the API server keeps refusing to restore the Secrets of a set that is in force.
	RepairFailure string
	// CheckFailure is set when the API server keeps refusing what the checks need, so that there is no Evidence.
	CheckFailure string
	// Self names the node that Perch runs on.
	Self   string
	Lookup Lookup
}

// Lookup answers what costs too much to read for every decision. After a read
// that fails it returns zero values, and the decision is thrown away.
type Lookup interface {
	// Set returns a stored set, or false if its Secrets are gone.
	Set(key string) (render.Set, bool)
	// Node reads a node past the cache. It is nil if there is none.
	Node(name string) *corev1.Node
	Pods(node string) []corev1.Pod
	Budgets(namespace string) []policyv1.PodDisruptionBudget
	// MachineSet is nil if there is none.
	MachineSet(name string) *machinev1beta1.MachineSet
	// HasLatencyProfile reports whether the cluster tunes the kubelets of the pool named worker.
	HasLatencyProfile() bool
	// IsRenderOf reports whether a rendered config reflects exactly these sources. The error says why they do not merge.
	IsRenderOf(rendered string, sources []*mcfgv1.MachineConfig) (bool, error)
	// Release returns the OpenShift version whose MCO made a rendered config.
	Release(rendered string) string
	// Change says what a node goes through between two rendered configs.
	Change(from, to string) mco.Change
	// Upstream says whether the clusters that this one follows let it start a commit.
	Upstream(revision string) Gate
}

// Commit is Git's newest commit. Without a revision it is not built yet.
type Commit struct {
	Revision, Subject string
	// Origin is filled in by the decision.
	Origin v1alpha1.Origin
	// Unavailable says why there is no commit to build.
	Unavailable string
	// Problems is set when the commit does not build.
	Problems render.Problems
	Set      render.Set
	Digest   string
	Notes    []string
	// Locate adds files and lines to problems with the commit's objects.
	Locate func(render.Problems) render.Problems
}

// Gate is the answer of the clusters upstream. The zero value lets the commit start.
type Gate struct {
	// Closed says why the commit may not start.
	Closed string
	// Until is when it may, where that is known.
	Until time.Time
	// Unread is set while the answer is being fetched, and Failed when the commit failed upstream.
	Unread, Failed bool
}

// Refusal is a write that failed, for another reason than a lost race.
type Refusal struct {
	Message string
	// Invalid is set when the object is at fault, so that trying again cannot help.
	Invalid bool
}

// Decision is the next step. Its parts are carried out in the order of its fields, up to the first that fails.
type Decision struct {
	// Store holds sets to keep, by their key.
	Store  map[string]render.Set
	Status v1alpha1.RolloutStatus
	Events []Event
	Writes []Write
	// WakeAt is when to decide again if nothing else happens, or zero.
	WakeAt time.Time
}

// Write creates, changes or deletes an object. It fails if the object has changed since it was read.
type Write struct {
	// Before is nil to create, and After is nil to delete.
	Before, After client.Object
}

// Event is news for the people who follow a Rollout.
type Event struct {
	Reason, Message string
	Warning         bool
}
