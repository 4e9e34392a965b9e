package v1alpha1

import (
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout brings the node configuration in one folder of a GitRepository onto the nodes.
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

// RolloutSpec says what to roll out, and with what care.
//
// +kubebuilder:validation:XValidation:rule="!has(self.checks) || self.probe || self.checks.all(c, has(c.prometheus) || has(c.job))",message="only prometheus and job checks work with probe: false"
// +kubebuilder:validation:XValidation:rule="!has(self.after) || has(self.report)",message="after reads the status branch, so it needs report"
type RolloutSpec struct {
	// SourceRef names the GitRepository, which lives in the same namespace.
	SourceRef meta.LocalObjectReference `json:"sourceRef"`
	// Path is a kustomization, a plain folder or a file, from the repository's root.
	// +kubebuilder:default="."
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`
	// Stages run in order. An affected pool that is left out comes after them,
	// with the default stage: worker, then custom pools by name, master last.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=pool
	// +optional
	Stages []Stage `json:"stages,omitempty"`
	// OptionalPools names pools that stages and checks may name although this cluster lacks them, as when several
	// clusters share one spec. Any other name that is no pool of the cluster or of Git stops a rollout.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	// +optional
	OptionalPools []string `json:"optionalPools,omitempty"`
	// Windows are the times when a node may start an update. Without any, it always may.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Windows []Window `json:"windows,omitempty"`
	// Freezes are times when no node starts an update, even inside a window.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`
	// NodeTimeout is how long a node may take from the end of its drain until it is healthy.
	// +kubebuilder:default="45m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	NodeTimeout Duration `json:"nodeTimeout,omitempty"`
	// Checks must pass, on top of the built-in verification, before a change goes past its canary.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Checks []Check `json:"checks,omitempty"`
	// Probe looks inside each canary node, before and after the change.
	// +kubebuilder:default=true
	// +optional
	Probe *bool `json:"probe,omitempty"`
	// Report turns on status commits.
	// +optional
	Report *Report `json:"report,omitempty"`
	// After names Rollouts of other clusters that must complete a commit before this one starts it.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	After []Upstream `json:"after,omitempty"`
	// Suspend moves no further node and writes no object. Pools that Perch holds stay held.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Stage says how one pool takes a change.
type Stage struct {
	// Pool names a MachineConfigPool.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Pool string `json:"pool"`
	// Canary says how the change is tried before the pool gets it.
	// +optional
	Canary Canary `json:"canary,omitzero"`
	// Approval, when Manual, waits for `perch promote` between canary and promotion.
	// +kubebuilder:default=Automatic
	// +optional
	Approval Approval `json:"approval,omitempty"`
}

// Canary says how a change is tried.
//
// +kubebuilder:validation:XValidation:rule="!has(self.machineSet) || !has(self.strategy) || self.strategy == 'Playground'",message="machineSet needs the Playground strategy"
// +kubebuilder:validation:XValidation:rule="!has(self.machineSet) || (!has(self.nodeSelector) && !has(self.spreadBy))",message="machineSet brings new machines, so nodeSelector and spreadBy have nothing to choose from"
type Canary struct {
	// Strategy defaults to Playground for worker or with a machineSet, and to InPlace otherwise.
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`
	// Nodes is how many nodes try the change: a number, or a percentage of the pool, rounded up. The default is 1, and a stage has at most 100.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	// +optional
	Nodes *intstr.IntOrString `json:"nodes,omitempty"`
	// NodeSelector narrows the choice of nodes.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// SpreadBy names a node label. Each of its values gets that many canaries.
	// +optional
	SpreadBy string `json:"spreadBy,omitempty"`
	// MachineSet names a MachineSet to clone, so that new machines try the change and no production node is risked.
	// +optional
	MachineSet string `json:"machineSet,omitempty"`
	// Soak is how long the canaries must stay healthy. The default is 10m.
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

// Window is a recurring time when nodes may start an update.
type Window struct {
	// Schedule says when it opens, in cron's five fields.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`
	// Duration says how long it stays open.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1m')",message="must be at least 1m"
	Duration Duration `json:"duration"`
	// TimeZone is the IANA zone of the schedule.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Freeze is a time when no node starts an update.
//
// +kubebuilder:validation:XValidation:rule="self.from < self.to",message="from must be before to"
type Freeze struct {
	// From is the first instant of the freeze.
	From metav1.Time `json:"from"`
	// To is the first instant after it.
	To metav1.Time `json:"to"`
	// Reason is shown while the rollout waits.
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
