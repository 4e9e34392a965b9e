package v1alpha1

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Check is an additional condition that must hold on the canaries before a change is promoted, or before or after each node.
//
// +kubebuilder:validation:XValidation:rule="!has(self.when) || has(self.prometheus) || has(self.job)",message="when is only for prometheus and job checks"
// +kubebuilder:validation:XValidation:rule="[has(self.prometheus), has(self.job), has(self.mount), has(self.selinux), has(self.unit), has(self.sysctl), has(self.kernelArgument), has(self.module)].exists_one(set, set)",message="must have exactly one of prometheus, job, mount, selinux, unit, sysctl, kernelArgument and module"
type Check struct {
	// name identifies the check in the status.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="must consist of lower-case letters, digits and inner hyphens"
	// +kubebuilder:validation:XValidation:rule="!(self in ['probe', 'files', 'units'])",message="probe, files and units are the names of built-in checks"
	Name string `json:"name"`
	// pools limits the check to the stages of these pools. If the list is empty, the check applies to every stage.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Pools []string `json:"pools,omitempty"`
	// when lists the times at which a prometheus or job check runs: Canary (the default), BeforeNode and AfterNode. A
	// BeforeNode check that does not hold makes the rollout wait. An AfterNode check must pass before the next node starts.
	// +kubebuilder:validation:MaxItems=3
	// +listType=set
	// +optional
	When []When `json:"when,omitempty"`

	// prometheus runs a query repeatedly while the canaries try the change, and compares the result with a bound.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// job runs a container once on each canary, after the canary has the change.
	// +optional
	Job *JobCheck `json:"job,omitempty"`
	// mount requires a path to be a mount point.
	// +optional
	Mount *MountCheck `json:"mount,omitempty"`
	// selinux requires a path to have an SELinux label.
	// +optional
	SELinux *SELinuxCheck `json:"selinux,omitempty"`
	// unit requires a systemd unit to be active, or allows it to fail.
	// +optional
	Unit *UnitCheck `json:"unit,omitempty"`
	// sysctl requires a kernel parameter to have a value.
	// +optional
	Sysctl *SysctlCheck `json:"sysctl,omitempty"`
	// kernelArgument requires the running kernel to have an argument, or to lack it.
	// +optional
	KernelArgument *KernelArgumentCheck `json:"kernelArgument,omitempty"`
	// module requires a kernel module to be loaded, or not to be.
	// +optional
	Module *ModuleCheck `json:"module,omitempty"`
}

// AppliesTo reports whether the check takes part in the pool's stage.
func (c Check) AppliesTo(pool string) bool {
	return len(c.Pools) == 0 || slices.Contains(c.Pools, pool)
}

// When is a time at which a check runs.
//
// +kubebuilder:validation:Enum=Canary;BeforeNode;AfterNode
type When string

// The times.
const (
	WhenCanary     When = "Canary"
	WhenBeforeNode When = "BeforeNode"
	WhenAfterNode  When = "AfterNode"
)

// RunsAt reports whether the check runs at a time.
func (c Check) RunsAt(when When) bool {
	return slices.Contains(c.When, when) || len(c.When) == 0 && when == WhenCanary
}

// NeedsProbe reports whether the check looks inside the node.
func (c Check) NeedsProbe() bool { return c.Prometheus == nil && c.Job == nil }

// PrometheusCheck compares each value of an instant query with a bound.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) || !has(self.secretRef)",message="secretRef needs url: the cluster's own monitoring takes Perch's ServiceAccount"
type PrometheusCheck struct {
	// query is a PromQL instant query. Perch replaces $nodes with a regular expression that matches the names of the nodes
	// in question, and $pool with the name of the pool.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
	// expect is the bound that every returned value must meet: one of < <= == != >= > followed by a number, such as "<
	// 0.05".
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(<|<=|==|!=|>=|>) *-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$')",message="must be one of < <= == != >= > and a number, such as '< 0.05'"
	Expect string `json:"expect"`
	// for is how long a value may miss the bound before the check fails. Until then, the check is Inconclusive and the
	// rollout waits. For an AfterNode check, this is how long the node may take to recover. A BeforeNode check never fails.
	// +kubebuilder:default="2m"
	// +optional
	For Duration `json:"for,omitempty"`
	// interval is the time between two queries.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('5m')",message="must be from 1s to 5m"
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// url is the address of the Prometheus server. The default is the cluster's Thanos querier. Perch sends the token of its
	// ServiceAccount only to that default.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')",message="must be an http or https address without credentials or a query; credentials go into secretRef"
	// +optional
	URL string `json:"url,omitempty"`
	// secretRef names a Secret with the credentials for url: either bearerToken, or username and password. The key ca.crt
	// may hold the server's CA.
	// +optional
	SecretRef *meta.LocalObjectReference `json:"secretRef,omitempty"`
}

// JobCheck passes when its container exits with 0. The container has no privileges.
type JobCheck struct {
	// image is the container's image.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Image string `json:"image"`
	// command replaces the image's entrypoint and arguments. The environment variables NODE_NAME and NODE_IP identify the
	// node in question, and POOL names its pool.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=16384
	// +optional
	Command []string `json:"command,omitempty"`
	// timeout is how long the container may take, including the pull of its image.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// serviceAccountName names a ServiceAccount in Perch's namespace whose token is mounted in the container. By default, no
	// token is mounted.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self != 'perch'",message="must not be the controller's own ServiceAccount"
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// NodePath is an absolute path on a node.
//
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must start with /"
type NodePath string

// MountCheck requires a path to be a mount point.
type MountCheck struct {
	// path is the mount point.
	Path NodePath `json:"path"`
	// type is the required filesystem type, such as xfs. By default, any type passes.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Type string `json:"type,omitempty"`
	// options lists the mount options that must be set, spelled as findmnt shows them. The mount may have other options too.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Options []string `json:"options,omitempty"`
}

// SELinuxCheck requires a path to have an SELinux label.
type SELinuxCheck struct {
	// path is the file or directory on the node.
	Path NodePath `json:"path"`
	// label is the required SELinux type, such as container_var_lib_t, or a whole context.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Label string `json:"label"`
}

// UnitCheck requires a systemd unit to be active, or allows it to fail.
type UnitCheck struct {
	// name is the name of the unit with its suffix, such as chronyd.service.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[^/ ]+[.](service|socket|device|mount|automount|swap|target|path|timer|slice)$')",message="must be a unit's whole name, such as chronyd.service"
	Name string `json:"name"`
	// mayFail accepts the unit in any state. The built-in check for newly failed units then ignores this unit too.
	// +optional
	MayFail bool `json:"mayFail,omitempty"`
}

// SysctlCheck requires a kernel parameter to have a value.
type SysctlCheck struct {
	// name is the name of the parameter as sysctl spells it, such as net.ipv4.ip_forward.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9_]+([./][^./ ]+)+$')",message="must be a name such as net.ipv4.ip_forward"
	Name string `json:"name"`
	// value is the required value. It is compared word by word, so the amount of white space does not matter. A number that
	// needs more than 32 bits must be in quotes.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=256
	Value intstr.IntOrString `json:"value"`
}

// KernelArgumentCheck requires the running kernel to have an argument, or to lack it.
type KernelArgumentCheck struct {
	// name is an argument such as nosmt or hugepages=16. A name without "=" matches the argument with any value.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`
	// absent requires the kernel to lack the argument.
	// +optional
	Absent bool `json:"absent,omitempty"`
}

// ModuleCheck requires a kernel module to be loaded, or not to be loaded.
type ModuleCheck struct {
	// name is the name of the module, such as br_netfilter.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-_a-zA-Z0-9]+$')",message="must be a module's name, such as br_netfilter"
	Name string `json:"name"`
	// absent requires the module not to be loaded.
	// +optional
	Absent bool `json:"absent,omitempty"`
}
