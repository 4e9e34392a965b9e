package objects

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// repairGenerated does for this Rollout's generators what the MCO omits, since its controllers for them do not watch pools.
func (m *Manager) repairGenerated() state.Result {
	var deletions []Edit
	for _, generator := range m.Cluster.Live.Generators() {
		if done, _ := pools.Generation(generator); done && m.Owns(generator) && m.missesPool(generator) {
			deletions = append(deletions, Edit{Live: generator})
		}
	}
	for _, config := range m.Cluster.Live.MachineConfigs {
		if m.isOrphaned(config) {
			deletions = append(deletions, Edit{Live: config})
		}
	}
	if len(deletions) == 0 {
		return state.Continue()
	}
	m.Status.Synced = ""
	return m.holdAndWrite(deletions)
}

// missesPool reports whether a generator has come to select a held pool since the MCO last looked at the generator.
// The pool's config would appear at the MCO's next restart, and reboot the pool then. Creating the generator anew brings it now.
func (m *Manager) missesPool(generator render.Object) bool {
	return len(generator.GetFinalizers()) > 0 && slices.ContainsFunc(m.ClusterPools, func(pool *mcfgv1.MachineConfigPool) bool {
		return m.Holds(pool) && !Retired(pool) && pools.Selects(generator, pool) &&
			!slices.Contains(generator.GetFinalizers(), mco.GeneratedName(generator, pool.Name))
	})
}

// mayHaveDeleted reports whether the run has written a generator, and so may have deleted it to create it anew.
func (m *Manager) mayHaveDeleted(generator render.Object) bool {
	return render.IsGenerator(generator) && (m.Status.Run.Final || slices.ContainsFunc(m.Status.Stages, func(stage v1alpha1.StageStatus) bool {
		return stage.Applied && m.Change().belongsTo(render.KeyOf(generator), &stage)
	}))
}

// RecreatesAdopted reports whether the run has yet to bring back a generator that it adopted and then deleted. Only this run's
// base has the generator as it was found, and a run that replaced this one now would take the generator for a new object.
func (m *Manager) RecreatesAdopted() bool {
	if m.Status.Run == nil {
		return false
	}
	change := m.Change()
	return slices.ContainsFunc(change.Keys, func(key render.Key) bool {
		found, live := change.Base[key], m.Live[key]
		return found != nil && !m.Owns(found) && (live == nil || live.GetDeletionTimestamp() != nil) && m.mayHaveDeleted(found) && m.due()[key] != nil
	})
}

// isOrphaned reports whether one of this Rollout's generators has left a config behind in a pool that it no longer selects.
func (m *Manager) isOrphaned(config *mcfgv1.MachineConfig) bool {
	key, generated := mco.GeneratorOf(config)
	if !generated || !m.Owns(m.Live[key]) {
		return false
	}
	pool := m.Pool(config.Labels[machineconfig.RoleLabel])
	return pool == nil || (!render.InPlayground(pool) && !pools.Selects(m.Live[key], pool))
}
