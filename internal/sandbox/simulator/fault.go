package simulator

import (
	"bytes"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/render"
)

// Effect is a way for a node, or the build of its image, to fail.
type Effect string

const (
	// NotReady leaves the node Done and uncordoned, but not Ready. Its daemon can still take it back.
	NotReady Effect = "NotReady"
	// CrashLoop leaves the node Ready, while its DaemonSet pod keeps restarting.
	CrashLoop Effect = "CrashLoop"
	// DegradedBeforeDrain fails the update while the node is still healthy.
	DegradedBeforeDrain Effect = "DegradedBeforeDrain"
	// DegradedAfterDrain fails the update with nothing written, and leaves the node cordoned.
	DegradedAfterDrain Effect = "DegradedAfterDrain"
	// NeverReturns keeps the node down after its reboot.
	NeverReturns Effect = "NeverReturns"
	// BuildFails fails the build of a layered pool's image.
	BuildFails Effect = "BuildFails"
	// BuildHangs keeps that build running.
	BuildHangs Effect = "BuildHangs"
)

// Two ways to cause an Effect from outside the process.
const (
	// FailArgument, followed by an Effect, is a kernel argument that fails every node that gets it.
	FailArgument = "sandbox.fail="
	// FailAnnotation, with an Effect as its value, fails the node that bears it.
	FailAnnotation = "sandbox.nodeperch.dev/fail"
)

// Fault makes nodes fail on the configs that meet all of its conditions. With none, any config does.
type Fault struct {
	Effect Effect
	// Nodes limits the fault to these.
	Nodes []string
	// Path is a file that the config holds, and Contains some text in it.
	Path, Contains string
	// KernelArgument is one that the config has.
	KernelArgument string
	// Containerfile is some text in the one that a layered image is built from.
	Containerfile string
}

// Fail adds a fault. NotReady and CrashLoop also strike nodes that already run such a config.
func (c *Cluster) Fail(fault Fault) {
	c.faults = append(c.faults, fault)
	c.wakeForFaults()
}

// Heal removes the faults that Fail added, and the nodes recover.
func (c *Cluster) Heal() {
	c.faults = nil
	c.wakeForFaults()
}

func (c *Cluster) wakeForFaults() {
	for name, host := range c.hosts {
		host.failedVersion = ""
		c.wake(Daemon, name)
	}
	for pool := range c.pools.osConfigs {
		c.wake(Builder, pool)
	}
}

func (c *Cluster) hasFault(node *corev1.Node, config *mcfgv1.MachineConfig, effect Effect) bool {
	if node.Annotations[FailAnnotation] == string(effect) || slices.Contains(config.Spec.KernelArguments, FailArgument+string(effect)) {
		return true
	}
	return slices.ContainsFunc(c.faults, func(fault Fault) bool {
		return fault.Effect == effect &&
			(len(fault.Nodes) == 0 || slices.Contains(fault.Nodes, node.Name)) &&
			(fault.KernelArgument == "" || slices.Contains(config.Spec.KernelArguments, fault.KernelArgument)) &&
			strings.Contains(c.containerfiles[targetIn(config).Image], fault.Containerfile) &&
			(fault.Path+fault.Contains == "" || c.holdsFile(config, fault.Path, fault.Contains))
	})
}

func (c *Cluster) hasBuildFault(config *mcfgv1.MachineConfig, effect Effect) bool {
	return c.hasFault(&corev1.Node{}, config, effect)
}

func (c *Cluster) holdsFile(config *mcfgv1.MachineConfig, path, text string) bool {
	ignition, err := c.options.Memo.merger.Parse(config.Spec.Config.Raw)
	return err == nil && slices.ContainsFunc(ignition.Storage.Files, func(file ign.File) bool {
		if path != "" && file.Path != path {
			return false
		}
		contents, err := render.Contents(file.Contents)
		return err == nil && bytes.Contains(contents, []byte(text))
	})
}
