package decide

import (
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// change is the difference between a run's base and its target.
type change struct {
	base, target render.Index
	// keys are those of the objects that differ.
	keys []render.Key
	// before and after are all the cluster's pools on either side.
	before, after []*mcfgv1.MachineConfigPool
}

func (p *planner) runChange() *change {
	if p.change != nil {
		return p.change
	}
	c := &change{base: p.set(p.status.Run.Base).Index(), target: p.set(p.status.Run.Target.Key).Index()}
	all := maps.Clone(c.base)
	maps.Copy(all, c.target)
	for key := range all {
		if !same(c.base[key], c.target[key]) {
			c.keys = append(c.keys, key)
		}
	}
	c.before, c.after = p.poolsWith(c.base, all), p.poolsWith(c.target, all)
	p.change = c
	return c
}

// poolsWith returns the cluster's pools, with those in scope as the versions have them.
func (p *planner) poolsWith(versions, scope render.Index) []*mcfgv1.MachineConfigPool {
	pools := render.Index{}
	for _, pool := range p.pools {
		key := render.KeyOf(pool)
		switch want := versions[key]; {
		case want != nil:
			pools[key] = edited(pool, want)
		case scope[key] == nil || machineconfig.IsBuiltIn(pool.Name):
			pools[key] = pool
		}
	}
	for key, version := range versions {
		if key.Kind == poolKind && pools[key] == nil {
			pools[key] = version
		}
	}
	return pools.Set().Pools
}

// touches reports whether a changed object is among a pool's sources, before or after.
func (c *change) touches(key render.Key, pool string) bool {
	if key.Kind == poolKind {
		return key.Name == pool
	}
	// A pool may come after the object's old version has gone, or go before its new one comes, and the other way round.
	return slices.ContainsFunc([]render.Object{c.base[key], c.target[key]}, func(version render.Object) bool {
		return feeds(version, pool, c.before) || feeds(version, pool, c.after)
	})
}

func feeds(object render.Object, name string, pools []*mcfgv1.MachineConfigPool) bool {
	pool := named(pools, name)
	return object != nil && pool != nil && mco.Touches(object, pool, pools)
}

func named(pools []*mcfgv1.MachineConfigPool, name string) *mcfgv1.MachineConfigPool {
	if i := slices.IndexFunc(pools, func(pool *mcfgv1.MachineConfigPool) bool { return pool.Name == name }); i >= 0 {
		return pools[i]
	}
	return nil
}

// belongs reports whether a changed object is applied with a stage.
func (c *change) belongs(key render.Key, stage *v1alpha1.StageStatus) bool {
	return c.touches(key, stage.Pool) || (key.Kind == poolKind && slices.Contains(stage.Reshapes, key.Name))
}

// reaches reports whether applying a stage changes a pool's sources. Without a stage, it is about the whole change.
func (c *change) reaches(stage *v1alpha1.StageStatus, pool string) bool {
	return slices.ContainsFunc(c.keys, func(key render.Key) bool {
		return (stage == nil || c.belongs(key, stage)) && c.touches(key, pool) && !harmless(c.base[key], c.target[key])
	})
}

// with returns the base, with the objects of the stages that count as the target has them.
func (c *change) with(stages []v1alpha1.StageStatus, counts func(*v1alpha1.StageStatus) bool) render.Index {
	mixed := maps.Clone(c.base)
	for i := range stages {
		if !counts(&stages[i]) {
			continue
		}
		for _, key := range c.keys {
			if c.belongs(key, &stages[i]) {
				mixed.Put(key, c.target[key])
			}
		}
	}
	return mixed
}

// wanted returns the objects that are due in the cluster now.
func (p *planner) wanted() render.Index {
	run := p.status.Run
	switch {
	case run == nil:
		return p.good().Index()
	case run.RollingBack || run.StartedAt == nil:
		return p.runChange().base
	case run.Final:
		return p.runChange().target
	}
	c := p.runChange()
	want := c.with(p.status.Stages, func(stage *v1alpha1.StageStatus) bool { return stage.Applied })
	// A pause from Git comes ahead of its pool's stage, which it keeps from starting.
	for _, key := range c.keys {
		if pool, ok := c.target[key].(*mcfgv1.MachineConfigPool); ok && pool.Spec.Paused && want[key] != nil {
			paused := want[key].(*mcfgv1.MachineConfigPool).DeepCopy()
			paused.Spec.Paused = true
			want[key] = p.stamp(paused)
		}
	}
	return want
}

// rules returns the labels and taints that are due on a pool's nodes, outside its stage.
func (p *planner) rules(pool string) []render.NodeRule {
	run := p.status.Run
	if run == nil {
		return p.good().Nodes
	}
	if stage := p.stage(pool); !run.RollingBack && (run.Final || (stage != nil && stage.Step == v1alpha1.StepDone)) {
		return p.set(run.Target.Key).Nodes
	}
	return p.set(run.Base).Nodes
}

// migration is a node's way from one pool to another.
type migration struct{ from, to string }

// migrations returns the ways that nodes take when the cluster's pools become others.
func (p *planner) migrations(before, after []*mcfgv1.MachineConfigPool) map[migration]bool {
	ways := map[migration]bool{}
	was, will := mco.NewMembership(before), mco.NewMembership(after)
	for _, node := range p.Cluster.Nodes {
		if way := (migration{was.Pool(node), will.Pool(node)}); way.from != way.to {
			ways[way] = true
		}
	}
	return ways
}
