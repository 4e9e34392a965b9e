package cluster

import (
	"cmp"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// add stores an object in the matching field of the cluster. It ignores the kinds that no plan reads.
func add(c *mco.Cluster, object runtime.Object) {
	switch o := object.(type) {
	case *mcfgv1.MachineConfig:
		if !machineconfig.IsRendered(o.Name) {
			c.Live.MachineConfigs = append(c.Live.MachineConfigs, o)
		}
	case *corev1.Node:
		c.Nodes = append(c.Nodes, o)
	case *mcfgv1.ControllerConfig:
		c.ControllerConfig = o
		// During an upgrade, this names the old release for as long as the old MCO runs.
		if running, err := release.Parse(o.Annotations[machineconfig.ReleaseAnnotation]); err == nil {
			c.Release = running
		}
	case *configv1.ClusterVersion:
		desired, _ := release.Parse(o.Status.Desired.Version) // A version that does not parse leaves the release unknown.
		c.Release = cmp.Or(c.Release, desired)
	case *configv1.FeatureGate:
		c.FeatureGate = o
	case *mcfgv1.OSImageStream:
		c.ImageStream = o
	case *operatorv1.MachineConfiguration:
		c.MachineConfiguration, c.Live.MachineConfigurations = o, append(c.Live.MachineConfigurations, o)
	case *configv1.Image:
		if o.Name == "cluster" {
			c.Image = o
		}
	case *mcfgv1.MachineOSConfig:
		c.OSConfigs = append(c.OSConfigs, o)
	case *mcfgv1.MachineOSBuild:
		c.OSBuilds = append(c.OSBuilds, o)
	case render.Object:
		_ = c.Live.Add(o) // A cluster's file may have any other kind.
	}
}

// sort makes the result independent of the order in which a cache or a file lists objects, and of repeats.
func sort(c *mco.Cluster) {
	slices.SortFunc(c.Nodes, render.ByName)
	c.Nodes = slices.CompactFunc(c.Nodes, func(a, b *corev1.Node) bool { return a.Name == b.Name })
	c.Live = c.Live.Index().Set()
}
