// Package content reads the files, units and kernel arguments of a pool as the programs on a node will, and finds the mistakes
// that the Machine Config Operator (MCO) passes on unseen. It works on the merged config, so it does not matter whether a
// MachineConfig, a Butane file or a NodeProfile wrote a file. Start reading at the table in formats.go.
package content

import (
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Pool is what the nodes of one pool get.
type Pool struct {
	Name string
	// Merged is the result of merging Sources, which are in merge order.
	Merged  mco.NodeConfig
	Sources []*mcfgv1.MachineConfig
	Merger  *mco.Merger
	// KubeletConfigs include the one that the pool's kubelet.conf was generated from, if there is one.
	KubeletConfigs []*mcfgv1.KubeletConfig
	// Earlier is the merged config that the nodes have before the change, or nil if that is unknown.
	Earlier *ign.Config
	// CustomImage is set if the nodes run another OS image than the release's, which may have further units.
	CustomImage bool
	// Nodes are all of the cluster's, if they are known.
	Nodes []*corev1.Node
	// Managed picks the objects to report on, and is nil for all. Others are read only as far as they bear on those.
	Managed func(render.Key) bool
	// IsLive reports whether the nodes already have a mistake, and is nil if they have none.
	IsLive func(ID) bool
}

// Check returns the mistakes in a pool's config. Of one check in one file, it returns the first few that are live and the first
// few that are new.
func Check(pool Pool) []Finding {
	c := &checker{Pool: pool, reporter: newReporter(pool.Managed)}
	c.isLive = pool.IsLive
	c.checkPool()
	return c.findings
}

// Mistakes returns the ID of every mistake in a pool's config, also of those that Check leaves out.
func Mistakes(pool Pool) map[ID]bool {
	c := &checker{Pool: pool, reporter: newReporter(pool.Managed)}
	c.ids = map[ID]bool{}
	c.checkPool()
	return c.ids
}

func (c *checker) checkPool() {
	c.readFiles()
	c.readEarlierPaths()
	c.readUnits()
	for _, f := range c.files {
		c.checkPath(f)
		if c.owns(f.at) {
			c.checkFile(f)
		}
	}
	c.checkUnits()
	c.checkOrdering()
	c.checkKernelArguments()
}

// checker holds the work on one pool.
type checker struct {
	Pool
	*reporter
	// files are in the order of their paths. The keys of byPath have the OS's links resolved.
	files  []*file
	byPath map[string]*file
	// earlierFiles and earlierFolders are the paths that Earlier makes, with links resolved likewise.
	earlierFiles, earlierFolders map[string]bool
	// units are in the order of their names, and include what Perch knows of the platform's own.
	units  []*unit
	byName map[string]*unit
	// mounts are the units that mount something at boot, by their mount points.
	mounts map[string]*unit
	// pinnedBy caches the last assignment of each sysctl.
	pinnedBy map[string]assignment
}

func (c *checker) checkFile(f *file) {
	c.checkMode(f)
	c.checkRewritten(f)
	c.checkHiddenByMount(f)
	c.checkExecutable(f)
	if c.checkIgnoredName(f) || !c.checkEncoding(f) {
		return
	}
	if check := formatOf(f.Path); check != nil {
		if t, readable := f.text(); readable {
			check(c, f, t)
		}
	}
}
