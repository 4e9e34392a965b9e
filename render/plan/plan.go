// Package plan says what going from one set to another does to the nodes of a cluster, and refuses what would fail.
package plan

import (
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Plan says what going from one set to another does to a cluster.
type Plan struct {
	// Pools are the affected pools, by name.
	Pools []Pool
	// Objects are all that differ, whether or not a node notices.
	Objects []ObjectChange
	// Warnings are likely mistakes that do not refuse the change. Like problems, they name an object and a field, not yet a file.
	Warnings render.Problems
	// Notes say what else the change does, where nothing needs mending.
	Notes []string
}

// Drains reports whether the change drains any pool's nodes.
func (p *Plan) Drains() bool {
	return slices.ContainsFunc(p.Pools, func(pool Pool) bool { return pool.Disruption.Drains() })
}

// Pool says what the nodes of one pool go through.
type Pool struct {
	mco.Change
	Name string
	// Nodes is how many it has afterwards, and Joining how many of them come from another pool.
	Nodes, Joining int
	// Members are those nodes, and MaxUnavailable is the pool's limit afterwards.
	Members        []*corev1.Node
	MaxUnavailable *intstr.IntOrString
	// OneWay is set when the change cannot be undone.
	OneWay bool
	// Objects are the changed objects that reach the pool.
	Objects []ObjectChange

	// before and after are the configs of the most disruptive transition that a node makes to end up in the pool.
	before, after *poolRender
	merger        *mco.Merger
	pastProblems  render.Problems
	// newImage is set if some of the nodes get another layered OS image.
	newImage bool
}

// Between compares the cluster with from in force to the cluster with to in force. Both sets are resolved.
// The error is Problems. The plan is never nil, so that it can show what a refused change would do.
func Between(c *mco.Cluster, from, to render.Set) (*Plan, error) {
	p := newBuilder(c, from, to)
	return p.run(func(plan *Pool, pool *mcfgv1.MachineConfigPool) {
		p.planRules(plan, pool, from, to)
	})
}

// AgainstLive is Between, starting from the live objects that the named Rollout owns or that have the same name as an object
// in the set. An object of a kind that is not included stays in the cluster, even if the Rollout owns it now.
func AgainstLive(c *mco.Cluster, rollout string, to render.Set, include ...v1alpha1.IncludedKind) (*Plan, error) {
	wanted := to.Index()
	from := c.Live.Filter(func(live render.Object) bool {
		return render.Owns(rollout, live) && !render.InPlayground(live) && render.IsTaken(live, include) || wanted[render.KeyOf(live)] != nil
	})
	p := newBuilder(c, from, to)
	for live := range from.All() {
		if manager := render.Manager(live, rollout); manager != "" {
			p.warn(render.Problem{
				Object: render.KeyOf(live), Cause: fmt.Sprintf("%s is managed by %s, and is refused until it is handed over", render.KeyOf(live), manager),
				Fix: "see perch adopt",
			})
		}
	}
	return p.run(func(plan *Pool, pool *mcfgv1.MachineConfigPool) {
		before, after := p.applyToMembers(pool, to.Nodes, rollout)
		p.planMetadata(plan, before, after)
	})
}
