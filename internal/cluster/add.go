package cluster

import (
	"cmp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/mco"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

// add files an object in its place. It passes over the kinds that no plan reads.
func add(c *render.Cluster, object runtime.Object) {
	switch o := object.(type) {
	case *mcfgv1.MachineConfig:
		if !mco.IsRendered(o.Name) {
			c.Live.Add(o)
		}
	case *corev1.Node:
		c.Nodes = append(c.Nodes, o)
	case *mcfgv1.ControllerConfig:
		c.ControllerConfig = o
		// During an upgrade, this names the old release for as long as the old MCO runs.
		if running, err := release.Parse(o.Annotations[mco.ReleaseAnnotation]); err == nil {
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
		c.MachineConfiguration = o
	case *mcfgv1.MachineOSConfig:
		c.Layered = append(c.Layered, o.Spec.MachineConfigPool.Name)
	case render.Object:
		c.Live.Add(o)
	}
}

// sort makes the result independent of the order in which a cache or a file lists objects, and of repeats.
func sort(c *render.Cluster) {
	c.Nodes = byName(c.Nodes)
	c.Live.Pools = byName(c.Live.Pools)
	c.Live.MachineConfigs = byName(c.Live.MachineConfigs)
	c.Live.KubeletConfigs = byName(c.Live.KubeletConfigs)
	c.Live.RuntimeConfigs = byName(c.Live.RuntimeConfigs)
}

func byName[T metav1.Object](objects []T) []T {
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return slices.CompactFunc(objects, func(a, b T) bool { return a.GetName() == b.GetName() })
}
