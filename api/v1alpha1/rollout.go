package v1alpha1

import (
	"cmp"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout rolls the node configuration in one folder of a GitRepository out to the cluster's nodes. Each commit is tried on
// canary nodes first, and then promoted pool by pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=perch
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must have at most 63 characters, because it becomes a label value"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Digest",type=string,JSONPath=`.status.digest`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RolloutSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status RolloutStatus `json:"status,omitzero"`
}

// RolloutSpec says which configuration to roll out, in which order of pools, at what times, and with which checks.
//
// +kubebuilder:validation:XValidation:rule="!has(self.checks) || self.probe || self.checks.all(c, has(c.prometheus) || has(c.job))",message="only prometheus and job checks work with probe: false"
// +kubebuilder:validation:XValidation:rule="!has(self.after) || has(self.report)",message="after reads the status branch, so it needs report"
// +kubebuilder:validation:XValidation:rule="!has(self.selfRescue) || !self.selfRescue || self.probe",message="selfRescue needs the probe"
// +kubebuilder:validation:XValidation:rule="has(self.sourceRef) || has(self.guard)",message="needs sourceRef or guard; to end a guard that has no repository, delete the Rollout"
// +kubebuilder:validation:XValidation:rule="has(self.sourceRef) || !has(self.after) && (!has(self.report) || has(self.report.url) && !has(self.report.commitStatus))",message="without sourceRef, report needs a url, and there is no commit for after or commitStatus"
type RolloutSpec struct {
	// sourceRef names the GitRepository, which lives in the same namespace. A Rollout with a guard needs none.
	// +optional
	SourceRef meta.LocalObjectReference `json:"sourceRef,omitzero"`
	// guard keeps pools paused, and takes what other tools and people change in them through the same steps as a commit.
	// +optional
	Guard *Guard `json:"guard,omitempty"`
	// path is the kustomization, plain folder or single file to build, relative to the root of the repository.
	// +kubebuilder:default="."
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`
	// include lists further kinds that the Rollout takes from its path. Objects of these kinds are skipped otherwise, because
	// many repositories hold them for another tool. Taking a kind off the list leaves its objects in the cluster as they are.
	// +kubebuilder:validation:MaxItems=4
	// +listType=set
	// +optional
	Include []IncludedKind `json:"include,omitempty"`
	// stages sets the order in which MachineConfigPools take a change, and the canary of each pool. Affected pools that are
	// not listed follow with the default settings: first worker, then custom pools by name, and master last.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=pool
	// +optional
	Stages []Stage `json:"stages,omitempty"`
	// optionalPools lists pools that stages and checks may name although this cluster does not have them, so that several
	// clusters can share one spec. Any other pool name that exists neither in the cluster nor in Git stops the rollout.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	// +optional
	OptionalPools []string `json:"optionalPools,omitempty"`
	// windows lists the maintenance windows in which a node may start an update. If the list is empty, a node may start at
	// any time.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Windows []Window `json:"windows,omitempty"`
	// anytime names the worst disruption that needs no window: None, as for an SSH key, Reload or Restart. Freezes still
	// apply. By default, every change waits for a window.
	// +kubebuilder:validation:XValidation:rule="self in ['None', 'Reload', 'Restart']",message="must be None, Reload or Restart; to drain or reboot nodes at any time, remove the windows"
	// +optional
	Anytime Disruption `json:"anytime,omitempty"`
	// freezes lists the periods in which no node starts an update, even inside a maintenance window.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`
	// nodeTimeout is how long a node may take from the end of its drain until it is healthy again. A node that takes longer
	// counts as failed.
	// +kubebuilder:default="45m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	NodeTimeout Duration `json:"nodeTimeout,omitempty"`
	// buildTimeout is how long the MCO may take to build the OS image of a layered pool. If it takes longer, the commit fails.
	// The default is 2h.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	BuildTimeout Duration `json:"buildTimeout,omitempty"`
	// checks lists additional checks that must pass on the canaries before a change is promoted to the rest of a pool, or
	// before or after each node.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Checks []Check `json:"checks,omitempty"`
	// probe runs a privileged, read-only pod on each node before and after the change. The pod verifies the changed files and
	// the systemd units, and on canaries it runs every check other than prometheus and job. It also allows a second
	// privileged pod, which repairs what the MCO's daemon leaves behind on a node.
	// +kubebuilder:default=true
	// +optional
	Probe *bool `json:"probe,omitempty"`
	// selfRescue installs a systemd unit on each node just before its update. If the change takes the node's network, CRI-O
	// or kubelet away for longer than nodeTimeout, the unit restores the earlier config and reboots. It needs the probe.
	// +optional
	SelfRescue bool `json:"selfRescue,omitempty"`
	// report makes Perch record each step of a rollout as a commit on a Git branch, the status branch.
	// +optional
	Report *Report `json:"report,omitempty"`
	// notify lists the chat channels and webhooks that get a message when a person is needed or a rollout ends.
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Notify []Notification `json:"notify,omitempty"`
	// requireReason makes Perch ignore a request to skip windows, freezes or other clusters unless it has a reason. Going back
	// after an abort or a failure never needs one.
	// +optional
	RequireReason bool `json:"requireReason,omitempty"`
	// after lists Rollouts of other clusters that must complete a commit before this Rollout starts that commit. It requires
	// report.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	After []Upstream `json:"after,omitempty"`
	// suspend stops Perch from updating further nodes and from writing objects. Pools that Perch has paused stay paused.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Probes reports whether Perch may run its privileged pods on nodes.
func (s *RolloutSpec) Probes() bool { return s.Probe == nil || *s.Probe }

// BuildLimit returns buildTimeout, or its default.
func (s *RolloutSpec) BuildLimit() time.Duration { return cmp.Or(s.BuildTimeout, "2h").Value() }

// IncludedKind is a kind that a Rollout takes from Git only if it is listed in include. Of a MachineConfiguration, Perch takes
// only spec.nodeDisruptionPolicy.
//
// +kubebuilder:validation:Enum=ImageDigestMirrorSet;ImageTagMirrorSet;ImageContentSourcePolicy;MachineConfiguration
type IncludedKind string

// Stage says how one MachineConfigPool takes a change.
type Stage struct {
	// pool is the name of the MachineConfigPool.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Pool string `json:"pool"`
	// canary says which nodes try the change before the rest of the pool, and for how long.
	// +optional
	Canary Canary `json:"canary,omitzero"`
	// approval says whether a change is promoted as soon as its canaries have passed (Automatic), or only after `perch
	// promote` (Manual).
	// +kubebuilder:default=Automatic
	// +optional
	Approval Approval `json:"approval,omitempty"`
	// waves splits the promotion into parts, each with a soak or an approval of its own. The rest of the pool follows the
	// last wave.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Waves []Wave `json:"waves,omitempty"`
	// windows replaces the Rollout's maintenance windows for this pool. Freezes apply to every pool.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// Canary says which nodes try a change first, and for how long.
//
// +kubebuilder:validation:XValidation:rule="!has(self.machineSet) || !has(self.strategy) || self.strategy == 'Playground'",message="machineSet needs the Playground strategy"
// +kubebuilder:validation:XValidation:rule="!has(self.machineSet) || (!has(self.nodeSelector) && !has(self.spreadBy))",message="machineSet brings new machines, so nodeSelector and spreadBy have nothing to choose from"
type Canary struct {
	// strategy says how the canaries get the change. Playground moves them into a temporary pool, and leaves their own pool
	// unchanged until they have passed. InPlace pauses their own pool, applies the change, and updates the canaries first.
	// None uses no canary. The default is Playground for the worker pool or with machineSet, and InPlace otherwise.
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`
	// nodes is how many nodes try the change: a number, or a percentage of the pool, rounded up. The default is 1, and a stage has at most 100.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	// +optional
	Nodes *intstr.IntOrString `json:"nodes,omitempty"`
	// nodeSelector limits the canaries to the nodes with these labels.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// spreadBy is the key of a node label, such as topology.kubernetes.io/zone. The number of canaries in nodes then applies
	// to each value of that label.
	// +optional
	SpreadBy string `json:"spreadBy,omitempty"`
	// machineSet is the name of a MachineSet that Perch clones, so that new machines try the change and no production node
	// is at risk.
	// +optional
	MachineSet string `json:"machineSet,omitempty"`
	// soak is how long the canaries must stay healthy before the change is promoted. The default is 10m.
	// +optional
	Soak Duration `json:"soak,omitempty"`
}

// Strategy is a way to try a change.
//
// +kubebuilder:validation:Enum=Playground;InPlace;None
type Strategy string

const (
	// Playground tries the change in a pool of its own, and leaves the target pool untouched until it has passed.
	Playground Strategy = "Playground"
	// InPlace holds the target pool, applies the change, and moves the canaries first.
	InPlace Strategy = "InPlace"
	// NoCanary goes straight to promotion, where each node is still verified.
	NoCanary Strategy = "None"
)

// Approval says who lets a change go from canary to promotion.
//
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

const (
	// Automatic promotes once the canary has passed.
	Automatic Approval = "Automatic"
	// Manual also waits for a person.
	Manual Approval = "Manual"
)

// Window is a recurring maintenance window, in which nodes may start an update.
type Window struct {
	// schedule says when the window opens, as a cron expression with five fields. For example, "0 2 * * 6" is each Saturday
	// at 02:00.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`
	// duration is how long the window stays open.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1m')",message="must be at least 1m"
	Duration Duration `json:"duration"`
	// timeZone is the IANA time zone in which schedule is read, such as Europe/Berlin.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Freeze is a period in which no node starts an update.
//
// +kubebuilder:validation:XValidation:rule="self.from < self.to",message="from must be before to"
type Freeze struct {
	// from is when the freeze begins.
	From metav1.Time `json:"from"`
	// to is when the freeze ends. Nodes may start again from this instant.
	To metav1.Time `json:"to"`
	// reason is shown in the status while a rollout waits for the freeze to end.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Reason string `json:"reason,omitempty"`
}

// GetConditions returns the status conditions.
func (r *Rollout) GetConditions() []metav1.Condition { return r.Status.Conditions }

// SetConditions replaces the status conditions.
func (r *Rollout) SetConditions(conditions []metav1.Condition) { r.Status.Conditions = conditions }

// RolloutList is a list of Rollouts.
//
// +kubebuilder:object:root=true
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Rollout `json:"items"`
}
