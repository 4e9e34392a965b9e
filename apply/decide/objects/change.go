package objects

import (
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Change is the difference between a run's base and its target.
type Change struct {
	Base, Target render.Index
	// Keys are those of the objects that differ.
	Keys []render.Key
	// PoolsBefore and PoolsAfter are all the cluster's pools on either side.
	PoolsBefore, PoolsAfter []*mcfgv1.MachineConfigPool

	baseKey, targetKey string
}

// Change returns the change that the run makes.
func (m *Manager) Change() *Change {
	run := m.Status.Run
	if c := m.change; c != nil && c.baseKey == run.Base && c.targetKey == run.Target.Key {
		return c
	}
	c := &Change{Base: m.Set(run.Base).Index(), Target: m.Set(run.Target.Key).Index(), baseKey: run.Base, targetKey: run.Target.Key}
	all := maps.Clone(c.Base)
	maps.Copy(all, c.Target)
	for key := range all {
		if !Same(c.Base[key], c.Target[key]) {
			c.Keys = append(c.Keys, key)
		}
	}
	c.PoolsBefore, c.PoolsAfter = m.PoolsWith(c.Base, all), m.PoolsWith(c.Target, all)
	m.change = c
	return c
}

// PoolsWith returns the cluster's pools as they would be with these versions written. A custom pool that is in scope and has no version is left out.
func (m *Manager) PoolsWith(versions, scope render.Index) []*mcfgv1.MachineConfigPool {
	result := render.Index{}
	for _, pool := range m.ClusterPools {
		key := render.KeyOf(pool)
		switch version := versions[key]; {
		case version != nil:
			result[key] = Edited(pool, version)
		case scope[key] == nil || machineconfig.IsBuiltIn(pool.Name):
			result[key] = pool
		}
	}
	for key, version := range versions {
		if key.Kind == render.PoolKind && result[key] == nil {
			result[key] = version
		}
	}
	return result.Set().Pools
}

// PoolAfter returns a pool as the change leaves it, or nil if the cluster then has none of that name.
func (c *Change) PoolAfter(name string) *mcfgv1.MachineConfigPool {
	return render.Named(c.PoolsAfter, name)
}

// Pauses reports whether the target has a pool paused.
func (c *Change) Pauses(name string) bool {
	pool, _ := c.Target[render.PoolKey(name)].(*mcfgv1.MachineConfigPool)
	return pool != nil && pool.Spec.Paused
}

// ChangesMirrors reports whether the change adds, removes or changes the entries of a mirror set.
func (c *Change) ChangesMirrors() bool {
	return slices.ContainsFunc(c.Keys, func(key render.Key) bool { return Edit{c.Base[key], c.Target[key]}.ChangesMirrors() })
}

// Touches reports whether a changed object is among a pool's sources, before or after.
func (c *Change) Touches(key render.Key, pool string) bool {
	if key.Kind == render.PoolKind {
		return key.Name == pool
	}
	// Pools and their sources are not written at once, so either version of the object can meet either version of the pool.
	return slices.ContainsFunc([]render.Object{c.Base[key], c.Target[key]}, func(version render.Object) bool {
		return isSourceOf(version, pool, c.PoolsBefore) || isSourceOf(version, pool, c.PoolsAfter)
	})
}

func isSourceOf(object render.Object, name string, pools []*mcfgv1.MachineConfigPool) bool {
	pool := render.Named(pools, name)
	return object != nil && pool != nil && mco.Touches(object, pool, pools)
}

// belongsTo reports whether a changed object is applied with a stage.
func (c *Change) belongsTo(key render.Key, stage *v1alpha1.StageStatus) bool {
	return c.Touches(key, stage.Pool) || (key.Kind == render.PoolKind && slices.Contains(stage.Reshapes, key.Name))
}

// Reaches reports whether applying a stage changes a pool's sources. With a nil stage, it is about the whole change.
func (c *Change) Reaches(stage *v1alpha1.StageStatus, pool string) bool {
	return slices.ContainsFunc(c.Keys, func(key render.Key) bool {
		return (stage == nil || c.belongsTo(key, stage)) && c.Touches(key, pool) && !sameToMCO(c.Base[key], c.Target[key])
	})
}

// ReachesStage reports whether applying one stage changes the sources or the nodes of another stage's pool.
func (c *Change) ReachesStage(stage, other *v1alpha1.StageStatus) bool {
	return c.Reaches(stage, other.Pool) ||
		slices.ContainsFunc(other.Reshapes, func(pool string) bool { return slices.Contains(stage.Reshapes, pool) })
}

// With returns the base, with the objects of some stages as the target has them.
func (c *Change) With(stages []v1alpha1.StageStatus, include func(*v1alpha1.StageStatus) bool) render.Index {
	mixed := maps.Clone(c.Base)
	for i := range stages {
		if !include(&stages[i]) {
			continue
		}
		for _, key := range c.Keys {
			if c.belongsTo(key, &stages[i]) {
				mixed.Put(key, c.Target[key])
			}
		}
	}
	return mixed
}

// RunMigrations returns the ways that nodes take from pool to pool through the run's change.
func (m *Manager) RunMigrations() map[Migration]bool {
	change := m.Change()
	if !slices.ContainsFunc(change.Keys, func(key render.Key) bool { return key.Kind == render.PoolKind }) {
		return nil
	}
	return m.migrations(change.PoolsBefore, change.PoolsAfter)
}

// Migration is a node's way from one pool to another.
type Migration struct{ From, To string }

// migrations returns the ways that nodes take when the cluster's pools are replaced by others.
func (m *Manager) migrations(before, after []*mcfgv1.MachineConfigPool) map[Migration]bool {
	migrations := map[Migration]bool{}
	was, will := mco.NewMembership(before), mco.NewMembership(after)
	for _, node := range m.Cluster.Nodes {
		if migration := (Migration{was.Pool(node), will.Pool(node)}); migration.From != migration.To {
			migrations[migration] = true
		}
	}
	return migrations
}
