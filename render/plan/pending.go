package plan

import (
	"fmt"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// AddPending adds what waits behind a pool's guard, given the rendered config that its nodes are kept on and the one that it has now.
func (p *Plan) AddPending(c *mco.Cluster, guard v1alpha1.GuardedPool, before, after *mcfgv1.MachineConfig) error {
	pool, merger := render.Named(c.Live.Pools, guard.Name), &mco.Merger{}
	from, err := merger.Decode(before.Spec)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", before.Name, err)
	}
	to, err := merger.Decode(after.Spec)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", after.Name, err)
	}
	pending := guard.Pending
	planned := Pool{
		Change: mco.Change{Disruption: pending.Disruption, Cause: pending.Cause, Drains: pending.Disruption.Drains()},
		Name:   guard.Name, OneWay: pending.OneWay, MaxUnavailable: pool.Spec.MaxUnavailable,
		before: &poolRender{NodeConfig: from}, after: &poolRender{NodeConfig: to}, merger: merger,
	}
	membership := mco.NewMembership(c.Live.Pools)
	for _, node := range c.Nodes {
		if membership.Pool(node) == guard.Name {
			planned.Members = append(planned.Members, node)
		}
	}
	planned.Nodes = len(planned.Members)
	for _, source := range pending.Sources {
		kind, name, _ := strings.Cut(source.Object, " ")
		planned.Objects = append(planned.Objects, ObjectChange{render.Key{Kind: kind, Name: name}, Action(source.Action)})
		if source.Manager != "" {
			p.Notes = append(p.Notes, source.String())
		}
	}
	if pending.Failed {
		p.Notes = append(p.Notes, "the change to pool "+guard.Name+" has failed or was aborted; see perch status")
	}
	p.Pools, p.Notes = append(p.Pools, planned), render.FirstOfEach(p.Notes, func(note string) string { return note })
	return nil
}
