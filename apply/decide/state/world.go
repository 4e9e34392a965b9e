// Package state holds what the steps of a decision have in common: the World that they read,
// the Snapshot that indexes it, and the Result that each of them returns.
package state

import (
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// World is all that a decision rests on. Deciding changes none of it.
type World struct {
	Now     time.Time
	Rollout *v1alpha1.Rollout
	// Rollouts are all that the cluster has, since those that share a pool take turns.
	Rollouts []v1alpha1.Rollout
	Cluster  *mco.Cluster
	Platform cluster.Platform
	Git      Commit
	// Evidence is what the checks say now of the stage under way, if it is at a step that has checks.
	Evidence *v1alpha1.Evidence
	// Tasks are the tasks of the saved status that have not ended, with what their pods say now.
	Tasks []v1alpha1.Task
	// Refusal is set when the API server would not take the last decision's writes.
	Refusal *Refusal
	// StoreFailure is set when the API server keeps refusing to store a set, so that no run can start.
	StoreFailure string
	// SetRestoreFailure is set when the API server keeps refusing to restore the Secrets of a set that is in force.
	SetRestoreFailure string
	// CheckFailure is set when the API server keeps refusing what the checks need, so that there is no Evidence.
	CheckFailure string
	// Self names the node that Perch runs on.
	Self   string
	Lookup Lookup
}

// Lookup reads what costs too much to read for every decision, and starts no watch and no poll.
// After a read that fails it returns zero values, and the caller throws the decision away.
type Lookup interface {
	// Set returns a stored set, or false if its Secrets are gone.
	Set(key string) (render.Set, bool)
	// Node reads a node from the API server and not from the cache. It returns nil if there is none.
	Node(name string) *corev1.Node
	Pods(node string) []corev1.Pod
	// Budgets returns those of all namespaces, and PodsOf the pods that one selects.
	Budgets() []policyv1.PodDisruptionBudget
	PodsOf(budget *policyv1.PodDisruptionBudget) []corev1.Pod
	// MachineSet returns nil if there is none.
	MachineSet(name string) *machinev1beta1.MachineSet
	// HasLatencyProfile reports whether the cluster tunes the kubelets of the pool named worker.
	HasLatencyProfile() bool
	// IsRenderOf reports whether a rendered config reflects exactly these sources. The error says why they do not merge.
	IsRenderOf(rendered string, sources []*mcfgv1.MachineConfig) (bool, error)
	// Release returns the OpenShift version whose MCO made a rendered config.
	Release(rendered string) string
	// Change says what a node goes through between two targets.
	Change(from, to machineconfig.Target) mco.Change
	// DiskChange says how a node's disk differs between two targets, or returns false if a config is gone.
	DiskChange(from, to machineconfig.Target) (mco.DiskChange, bool)
	// Upstream says whether the clusters that this one follows let it start a commit, as far as that is known.
	Upstream(revision string) UpstreamVerdict
	// VerifiesRequesters reports whether the API server refuses a request that carries another name than its sender's.
	VerifiesRequesters() bool
}

// Commit is a Git commit with the set that it builds. Without a revision it is not built yet.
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

// Built reports whether the commit has a set.
func (c Commit) Built() bool { return c.Revision != "" && c.Problems == nil }

// UpstreamVerdict is the answer of the clusters that a Rollout follows. The zero value lets the commit start.
type UpstreamVerdict struct {
	// Why says why the commit may not start.
	Why string
	// Until is when the commit may start, where that is known.
	Until time.Time
	// Unread is set until the status branch has been read.
	Unread bool
	// Failed is set when the commit failed upstream.
	Failed bool
}

// Blocks reports whether the commit may not start now.
func (v UpstreamVerdict) Blocks() bool { return v.Why != "" }

// Refusal is a write that failed for another reason than a conflict with a newer version.
type Refusal struct {
	Message string
	// Invalid is set when the object is at fault, so that trying again cannot help.
	Invalid bool
}

// Watch is what a decision read through its Lookup and must be made again for when it changes.
type Watch struct {
	// PodsOf names the nodes whose pods the decision read.
	PodsOf []string
	// Upstream is set when the decision asked whether a commit may start.
	Upstream bool
}
