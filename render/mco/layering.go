package mco

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/release"
)

// OSConfigOf returns a pool's MachineOSConfig, or nil.
func (c *Cluster) OSConfigOf(pool string) *mcfgv1.MachineOSConfig {
	if i := slices.IndexFunc(c.OSConfigs, func(config *mcfgv1.MachineOSConfig) bool { return config.Spec.MachineConfigPool.Name == pool }); i >= 0 {
		return c.OSConfigs[i]
	}
	return nil
}

// IsLayered reports whether the MCO builds an OS image for a pool's nodes, as it does for a pool with a MachineOSConfig.
func (c *Cluster) IsLayered(pool string) bool { return c.OSConfigOf(pool) != nil }

// BuildsImage reports whether the MCO builds a new image when a layered pool goes from one config to a different one.
func BuildsImage(r release.Release, before, after mcfgv1.MachineConfigSpec) bool {
	return !r.Has(release.ReusesImages) || before.OSImageURL != after.OSImageURL ||
		cmp.Or(before.KernelType, "default") != cmp.Or(after.KernelType, "default") ||
		!slices.Equal(before.Extensions, after.Extensions) || !slices.Equal(before.KernelArguments, after.KernelArguments)
}

// WithNewImage returns the change for a node that also gets another OS image, which always costs a reboot.
func (c Change) WithNewImage() Change {
	if c.Disruption.Severity() >= v1alpha1.DisruptionReboot.Severity() {
		return c
	}
	return Change{Disruption: v1alpha1.DisruptionReboot, Drains: true, Cause: "the layered OS image"}
}

// WithNewImage returns the change to the disk of a node that also gets another OS image.
func (c DiskChange) WithNewImage() DiskChange {
	c.OS, c.Reboots, c.Services = true, true, nil
	return c
}
