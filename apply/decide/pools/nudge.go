package pools

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render/release"
)

// NudgeBuilds makes the MCO go back to the earlier image of each held pool whose change was taken back, whoever made that change.
func (m *Manager) NudgeBuilds() state.Result {
	var writes []state.Write
	for _, pool := range m.ClusterPools {
		if m.Holds(pool) && m.Cluster.IsLayered(pool.Name) {
			writes = append(writes, m.Rendering(pool).nudge...)
		}
	}
	return state.Writing(writes...)
}

// namesOtherBuild reports whether the current build of a MachineOSConfig is for another config.
func (m *Manager) namesOtherBuild(osConfig *mcfgv1.MachineOSConfig, config string) bool {
	return slices.ContainsFunc(m.Cluster.OSBuilds, func(build *mcfgv1.MachineOSBuild) bool {
		return build.Name == osConfig.Annotations[machineconfig.CurrentBuildAnnotation] && build.Spec.MachineConfig.Name != config
	})
}

// dropBuildName returns the write that makes the MCO take up an earlier build, and delete the unfinished ones. On 4.21, the MCO
// ignores a pool that returns to the config in its status, unless the MachineOSConfig names no build. It follows any other change
// by itself, and without the name it would throw away a build that has only kept an image.
func dropBuildName(pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig) []state.Write {
	if pool.Status.Configuration.Name != pool.Spec.Configuration.Name {
		return nil
	}
	updated := *osConfig
	updated.Annotations = state.Without(osConfig.Annotations, machineconfig.CurrentBuildAnnotation)
	return []state.Write{state.Update(osConfig, &updated)}
}

// restoreImage returns the write that gives a pool the image of its current build, where the MCO never will. From 4.20, the MCO
// keeps the newest image for a config that differs only in files from the one in the pool's status. It does so even if that
// config has a build already, and the newest image is that of a change which was given up.
func (m *Manager) restoreImage(pool *mcfgv1.MachineConfigPool, osConfig *mcfgv1.MachineOSConfig, build *mcfgv1.MachineOSBuild) []state.Write {
	agreed, due := pool.Status.Configuration.Name, pool.Spec.Configuration.Name
	if agreed == due || build.Name != osConfig.Annotations[machineconfig.CurrentBuildAnnotation] || !m.Cluster.Release.Has(release.ReusesImages) {
		return nil
	}
	if change, known := m.Lookup.DiskChange(machineconfig.Target{Config: agreed}, machineconfig.Target{Config: due}); !known || change.OS || change.KernelArguments {
		return nil
	}
	updated := *osConfig
	updated.Status.CurrentImagePullSpec = build.Status.DigestedImagePushSpec
	return []state.Write{state.UpdateStatus(osConfig, &updated)}
}
