// Package machineconfig holds the names through which OpenShift's Machine Config Operator is driven.
package machineconfig

import "strings"

const prefix = "machineconfiguration.openshift.io/"

// The built-in pools.
const (
	Master  = "master"
	Worker  = "worker"
	Arbiter = "arbiter"
)

// Labels and annotations on MachineConfigs, KubeletConfigs and ContainerRuntimeConfigs.
const (
	RoleLabel             = prefix + "role"
	GeneratedByAnnotation = prefix + "generated-by-controller-version"
	SuffixAnnotation      = prefix + "mc-name-suffix"
)

// ReleaseAnnotation holds the OpenShift version of the MCO that wrote a ControllerConfig or a rendered config.
const ReleaseAnnotation = prefix + "release-image-version"

// CurrentBuildAnnotation is on a MachineOSConfig, and names the MachineOSBuild that the MCO last started or went back to.
const CurrentBuildAnnotation = prefix + "current-machine-os-build"

// Annotations on nodes.
const (
	CurrentConfig    = prefix + "currentConfig"
	DesiredConfig    = prefix + "desiredConfig"
	CurrentImage     = prefix + "currentImage"
	DesiredImage     = prefix + "desiredImage"
	State            = prefix + "state"
	Reason           = prefix + "reason"
	DesiredDrain     = prefix + "desiredDrain"
	LastAppliedDrain = prefix + "lastAppliedDrain"
)

// Values of the State annotation.
const (
	Done           = "Done"
	Working        = "Working"
	Degraded       = "Degraded"
	Unreconcilable = "Unreconcilable"
)

// NodeRolePrefix starts the label that gives a node a role.
const NodeRolePrefix = "node-role.kubernetes.io/"

// IsBuiltIn reports whether the platform owns the pool.
func IsBuiltIn(pool string) bool { return pool == Master || pool == Worker || pool == Arbiter }

// IsRendered reports whether a MachineConfig of this name is the MCO's merge for a pool.
func IsRendered(config string) bool { return strings.HasPrefix(config, "rendered-") }

// Hash returns the end of a rendered config's name. It depends on the content
// alone, so configs of two pools with one hash are equal byte for byte.
func Hash(rendered string) string { return rendered[strings.LastIndexByte(rendered, '-')+1:] }

// RenderedFor returns the middle of a rendered config's name, which is its pool.
func RenderedFor(rendered string) string {
	return strings.TrimSuffix(strings.TrimPrefix(rendered, "rendered-"), "-"+Hash(rendered))
}
