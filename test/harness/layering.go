package harness

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// SetContainerfile makes a pool layered, or changes its Containerfile. It does not wait for the build.
// A simulator.Fault can fail that build, or the nodes that boot its image.
func (c *Cluster) SetContainerfile(pool, containerfile string) {
	c.T.Helper()
	c.Must(c.Do(func(cluster *simulator.Cluster) error { return cluster.Layer(c.T.Context(), pool, containerfile) }))
}

// Layer makes a pool layered, and waits until its nodes have rebooted into the image, which it returns.
func (c *Cluster) Layer(pool string) string {
	c.T.Helper()
	c.SetContainerfile(pool, "RUN true")
	c.Eventually("pool "+pool+" has an image", func() bool { return c.Image(pool) != "" })
	c.AwaitPoolsUpdated()
	return c.Image(pool)
}

// Image returns the newest image that the MCO has for a pool, or "".
func (c *Cluster) Image(pool string) string {
	if osConfig := read[mcfgv1.MachineOSConfig](c, pool); osConfig != nil {
		return string(osConfig.Status.CurrentImagePullSpec)
	}
	return ""
}
