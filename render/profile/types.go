// Package profile compiles the kinds that exist only in Git, NodeProfile and Butane, into node objects.
//
// A change to what it emits reboots every node that uses the setting, so golden tests pin the output.
// Collections are maps wherever order means nothing: kustomize merges maps, but replaces lists.
//
// +groupName=nodeperch.dev
// +versionName=v1alpha1
package profile

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The kinds, in the API group and version of Rollout.
const (
	NodeProfileKind = "NodeProfile"
	ButaneKind      = "Butane"
)

// NodeProfile is node configuration that people can read. For each of its roles, it becomes a MachineConfig with its
// labels and annotations and, if it has such settings, a KubeletConfig and a ContainerRuntimeConfig.
type NodeProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what the nodes get.
	Spec Spec `json:"spec"`
}

// Spec is what a NodeProfile puts on nodes.
type Spec struct {
	// Role is worker, master or a custom pool's. The label machineconfiguration.openshift.io/role does as well.
	Role string `json:"role,omitempty"`
	// Roles gives the same to several roles, in place of role. The objects are then named NAME-ROLE.
	Roles []string `json:"roles,omitempty"`

	// Files are keyed by their path on the node.
	Files map[string]File `json:"files,omitempty"`
	// Units are systemd's, keyed by their whole name, such as backup.service.
	Units map[string]Unit `json:"units,omitempty"`
	// Mounts are keyed by their mount point.
	Mounts map[string]Mount `json:"mounts,omitempty"`
	// Timers run commands on a schedule. The key names the service and its timer.
	Timers map[string]Timer `json:"timers,omitempty"`

	// Sysctls are kernel parameters, such as kernel.panic.
	Sysctls map[string]Value `json:"sysctls,omitempty"`
	// Modules are kernel modules to load or block, keyed by name.
	Modules map[string]Module `json:"modules,omitempty"`
	// KernelArguments keep their order, and may repeat.
	KernelArguments []string `json:"kernelArguments,omitempty"`
	// KernelType chooses another build of the kernel.
	// +kubebuilder:validation:Enum=default;realtime;"64k-pages"
	KernelType string `json:"kernelType,omitempty"`
	// Extensions are optional parts of the OS, such as usbguard.
	Extensions []string `json:"extensions,omitempty"`
	// OSImageURL replaces the OS image. Name it by digest.
	OSImageURL string `json:"osImageURL,omitempty"`
	// BaseOSExtensionsContainerImage replaces the image that extensions come from.
	BaseOSExtensionsContainerImage string `json:"baseOSExtensionsContainerImage,omitempty"`
	// FIPS restates a choice made at installation. The MCO refuses to change it.
	FIPS bool `json:"fips,omitempty"`
	// CPUGovernor is set on each CPU that has frequency scaling.
	// +kubebuilder:validation:Enum=performance;powersave;schedutil;ondemand;conservative;userspace
	CPUGovernor string `json:"cpuGovernor,omitempty"`

	// Users are system users, keyed by name. They cannot log in.
	Users map[string]User `json:"users,omitempty"`
	// Groups are system groups, keyed by name.
	Groups map[string]Group `json:"groups,omitempty"`
	// Directories are made at each boot, keyed by path.
	Directories map[string]Directory `json:"directories,omitempty"`
	// SSHKeys are lines of authorized_keys for the user core, in the order of their names.
	SSHKeys map[string]string `json:"sshKeys,omitempty"`
	// PasswordHash lets the user core log in at the console.
	PasswordHash string `json:"passwordHash,omitempty"`

	// NTP replaces /etc/chrony.conf.
	NTP *NTP `json:"ntp,omitempty"`
	// TrustedCAs are PEM certificates that the OS trusts, keyed by a name for their file.
	TrustedCAs map[string]Source `json:"trustedCAs,omitempty"`
	// Journald limits the journal.
	Journald *Journald `json:"journald,omitempty"`
	// Firewall closes ports to all but some sources. The key names the rule.
	Firewall map[string]Port `json:"firewall,omitempty"`

	// Kubelet becomes a KubeletConfig. A pool can have only one.
	Kubelet *Kubelet `json:"kubelet,omitempty"`
	// ContainerRuntime becomes a ContainerRuntimeConfig.
	ContainerRuntime *ContainerRuntime `json:"containerRuntime,omitempty"`
	// Nodes gives labels and taints to nodes. The key names the entry.
	Nodes map[string]Nodes `json:"nodes,omitempty"`
}

// Source is contents, given in one of two ways.
type Source struct {
	// Inline is the text itself.
	Inline *string `json:"inline,omitempty"`
	// From is a path from the repository's root. Under files it may be a folder.
	From string `json:"from,omitempty"`
}

// File is a file on the node or, if it comes from a folder, each file of that folder.
type File struct {
	Source      `json:",inline"`
	Permissions `json:",inline"`

	// Overwrite matters only at a machine's first boot, and is true unless set.
	Overwrite *bool `json:"overwrite,omitempty"`
}

// Permissions say who may use a file or directory.
type Permissions struct {
	// Mode is octal, such as "0640". Files have 0644 unless set, and directories 0755.
	Mode *intstr.IntOrString `json:"mode,omitempty"`
	// User is the owner's name or number, and root unless set.
	User *intstr.IntOrString `json:"user,omitempty"`
	// Group is a name or number, and root unless set.
	Group *intstr.IntOrString `json:"group,omitempty"`
}

// Unit is a systemd unit. Without contents, it adjusts one that the node already has.
type Unit struct {
	Source `json:",inline"`

	// Enabled starts the unit at boot, or keeps it from that. Unless set, the OS's presets decide.
	Enabled *bool `json:"enabled,omitempty"`
	// Mask keeps the unit from starting at all.
	Mask *bool `json:"mask,omitempty"`
	// Dropins are keyed by their file name, such as 10-limits.conf.
	Dropins map[string]Source `json:"dropins,omitempty"`
}

// Butane yields the MachineConfig that the butane tool makes of a file.
// The file names the MachineConfig, and this object's labels and annotations are added to it.
type Butane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec names the input.
	Spec ButaneSpec `json:"spec"`
}

// ButaneSpec holds the butane tool's arguments.
type ButaneSpec struct {
	// From is a config of the variant openshift, as a path from the repository's root.
	From string `json:"from"`
	// FilesDir is the folder that the config's local paths start from, as a path from the repository's root.
	FilesDir string `json:"filesDir,omitempty"`
}
