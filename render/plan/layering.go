package plan

import (
	"reflect"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// getsNewImage reports whether a node that goes from the source pool to another, or stays in it, gets another layered OS image.
// No two pools share an image, because an image holds the name of its pool.
func (p *builder) getsNewImage(source, pool string, change mco.Change) bool {
	if source != pool {
		return p.cluster.IsLayered(source) || p.cluster.IsLayered(pool)
	}
	before, after := p.before.render(pool), p.after.render(pool)
	// Another order of files is no change to a daemon, but it is another rendered config.
	return p.cluster.IsLayered(pool) && mco.BuildsImage(p.cluster.Release, before.MachineConfigSpec, after.MachineConfigSpec) &&
		(!change.Empty || !reflect.DeepEqual(before.Ignition, after.Ignition))
}

// noteLayering says whether the nodes of a layered pool have to wait for a build.
func (p *builder) noteLayering(plan *Pool) {
	switch live := render.Named(p.cluster.Live.Pools, plan.Name); {
	case !p.cluster.IsLayered(plan.Name):
	case plan.newImage:
		p.note("pool %s is layered, and its nodes get a new OS image; no node moves until the MCO has built it", plan.Name)
	case live != nil && live.Status.Configuration.Name != live.Spec.Configuration.Name:
		// The MCO compares a new config with the last one that all the nodes had, which a plan does not read.
		p.warn(render.Problem{Cause: "pool " + plan.Name + " is layered, and some of its nodes lack an earlier change; " +
			"if that one needed a new OS image, so does this one, and every node reboots"})
	case p.cluster.Release.Known():
		p.note("pool %s is layered, and its nodes keep their OS image", plan.Name)
	default:
		p.note("pool %s is layered; its nodes keep their OS image from OpenShift 4.20 on, and reboot into a new one up to 4.19", plan.Name)
	}
}
