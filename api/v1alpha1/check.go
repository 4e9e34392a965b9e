package v1alpha1

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Check is one more thing that must hold before a change goes past its canary.
//
// +kubebuilder:validation:XValidation:rule="[has(self.prometheus), has(self.job), has(self.mount), has(self.selinux), has(self.unit), has(self.sysctl), has(self.kernelArgument), has(self.module)].exists_one(set, set)",message="must have exactly one of prometheus, job, mount, selinux, unit, sysctl, kernelArgument and module"
type Check struct {
	// Name is how status refers to the check.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="must consist of lower-case letters, digits and inner hyphens"
	// +kubebuilder:validation:XValidation:rule="!(self in ['probe', 'files', 'units'])",message="probe, files and units are the names of built-in checks"
	Name string `json:"name"`
	// Pools limits the check to the stages of these pools. Without any, it applies to each stage.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Pools []string `json:"pools,omitempty"`

	// Prometheus asks a query, again and again while the stage is under trial.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// Job runs a container once on each canary.
	// +optional
	Job *JobCheck `json:"job,omitempty"`
	// Mount requires a path to be a mount point.
	// +optional
	Mount *MountCheck `json:"mount,omitempty"`
	// SELinux requires a path to have a label.
	// +optional
	SELinux *SELinuxCheck `json:"selinux,omitempty"`
	// Unit requires a systemd unit to be active, or allows it to fail.
	// +optional
	Unit *UnitCheck `json:"unit,omitempty"`
	// Sysctl requires a kernel parameter to have a value.
	// +optional
	Sysctl *SysctlCheck `json:"sysctl,omitempty"`
	// KernelArgument requires the running kernel to have an argument, or to lack it.
	// +optional
	KernelArgument *KernelArgumentCheck `json:"kernelArgument,omitempty"`
	// Module requires a kernel module to be loaded, or not to be.
	// +optional
	Module *ModuleCheck `json:"module,omitempty"`
}

// AppliesTo reports whether the check takes part in the pool's stage.
func (c Check) AppliesTo(pool string) bool {
	return len(c.Pools) == 0 || slices.Contains(c.Pools, pool)
}

// NeedsProbe reports whether the check looks inside the node.
func (c Check) NeedsProbe() bool { return c.Prometheus == nil && c.Job == nil }

// PrometheusCheck compares each value of an instant query with a bound.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) || !has(self.secretRef)",message="secretRef needs url: the cluster's own monitoring takes Perch's ServiceAccount"
type PrometheusCheck struct {
	// Query is PromQL. $nodes stands for a regular expression that matches the canaries' names, and $pool for the pool's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
	// Expect is what each value must be: one of < <= == != >= > and a number.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(<|<=|==|!=|>=|>) *-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$')",message="must be one of < <= == != >= > and a number, such as '< 0.05'"
	Expect string `json:"expect"`
	// For is how long the values may stay out of bounds before the check fails. It is Inconclusive meanwhile.
	// +kubebuilder:default="2m"
	// +optional
	For Duration `json:"for,omitempty"`
	// Interval is the time between two queries.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('5m')",message="must be from 1s to 5m"
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// URL is the server's address. Without it, Perch asks the cluster's Thanos querier,
	// which alone is sent the token of Perch's ServiceAccount.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')",message="must be an http or https address without credentials or a query; credentials go into secretRef"
	// +optional
	URL string `json:"url,omitempty"`
	// SecretRef names a Secret with bearerToken, or username and password, and with ca.crt if the server needs one.
	// +optional
	SecretRef *meta.LocalObjectReference `json:"secretRef,omitempty"`
}

// JobCheck passes when its container exits with 0. The container has no privileges.
type JobCheck struct {
	// Image is the container's image.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Image string `json:"image"`
	// Command replaces the image's entrypoint and arguments. It finds the canary in NODE_NAME and NODE_IP, and its pool in POOL.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=16384
	// +optional
	Command []string `json:"command,omitempty"`
	// Timeout is how long the container may take, the pull of its image included.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// ServiceAccountName names a ServiceAccount in Perch's namespace whose token the container gets. Without it, it gets none.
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
	// Path is the mount point.
	Path NodePath `json:"path"`
	// Type is the filesystem's, such as xfs. Without it, any will do.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Type string `json:"type,omitempty"`
	// Options must all be in force, spelled as findmnt shows them. There may be others.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Options []string `json:"options,omitempty"`
}

// SELinuxCheck requires a path to have a label.
type SELinuxCheck struct {
	// Path is a file or folder.
	Path NodePath `json:"path"`
	// Label is a type such as container_var_lib_t, or a whole context.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Label string `json:"label"`
}

// UnitCheck requires a systemd unit to be active, or allows it to fail.
type UnitCheck struct {
	// Name is the unit's, with its suffix.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[^/ ]+[.](service|socket|device|mount|automount|swap|target|path|timer|slice)$')",message="must be a unit's whole name, such as chronyd.service"
	Name string `json:"name"`
	// MayFail accepts any state, and keeps the unit from counting as newly failed.
	// +optional
	MayFail bool `json:"mayFail,omitempty"`
}

// SysctlCheck requires a kernel parameter to have a value.
type SysctlCheck struct {
	// Name is written as for sysctl, such as net.ipv4.ip_forward.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9_]+([./][^./ ]+)+$')",message="must be a name such as net.ipv4.ip_forward"
	Name string `json:"name"`
	// Value is compared word by word. A number beyond 32 bits must be in quotes.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=256
	Value intstr.IntOrString `json:"value"`
}

// KernelArgumentCheck requires the running kernel to have an argument, or to lack it.
type KernelArgumentCheck struct {
	// Name is an argument such as nosmt or hugepages=16. Without a value, it matches any value.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`
	// Absent requires the kernel to lack the argument.
	// +optional
	Absent bool `json:"absent,omitempty"`
}

// ModuleCheck requires a kernel module to be loaded, or not to be.
type ModuleCheck struct {
	// Name is the module's.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-_a-zA-Z0-9]+$')",message="must be a module's name, such as br_netfilter"
	Name string `json:"name"`
	// Absent requires the module not to be loaded.
	// +optional
	Absent bool `json:"absent,omitempty"`
}
