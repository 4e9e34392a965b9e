package pools

import (
	"cmp"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/apply/decide/state"
)

// withImage completes the Rendering of a pool whose config is current. A layered pool's is done only once the MCO has built
// the image for that config, and has made it the image that it gives the pool's nodes.
func (m *Manager) withImage(pool *mcfgv1.MachineConfigPool) Rendering {
	target, osConfig := m.TargetOf(pool), m.Cluster.OSConfigOf(pool.Name)
	if osConfig == nil {
		return Rendering{Target: target}
	}
	build := m.buildOf(osConfig, target.Config)
	switch {
	case build == nil:
		return Rendering{Building: true}
	case hasCondition(build, mcfgv1.MachineOSBuildFailed), hasCondition(build, mcfgv1.MachineOSBuildInterrupted):
		return Rendering{Building: true, Failure: fmt.Sprintf("the MCO could not build the image of pool %s, in MachineOSBuild %s; docs/layering.md says how to read its log", pool.Name, build.Name)}
	case !hasCondition(build, mcfgv1.MachineOSBuildSucceeded):
		return Rendering{Building: true}
	case m.namesOtherBuild(osConfig, target.Config) && (m.Holds(pool) || imageOf(build) != target.Image):
		return Rendering{Building: true, nudge: dropBuildName(pool, osConfig)}
	case imageOf(build) != target.Image:
		return Rendering{Building: true, nudge: m.restoreImage(pool, osConfig, build)}
	case slices.ContainsFunc(m.buildsOf(osConfig), isRunning):
		// The MCO gives the pool the image of any build that succeeds, even of one for a config that was given up.
		return Rendering{Building: true}
	}
	if other := m.inheritedFrom(osConfig, target); other != "" {
		return Rendering{Building: true, Failure: fmt.Sprintf("the MCO gave pool %s the image that it built for %s, which has another OS or other kernel arguments; "+
			"take the change back, run `oc delete machineosbuild %s` once the pool is Updated, and try again", pool.Name, other, build.Name)}
	}
	return Rendering{Target: target}
}

func hasCondition(build *mcfgv1.MachineOSBuild, condition mcfgv1.BuildProgress) bool {
	return meta.IsStatusConditionTrue(build.Status.Conditions, string(condition))
}

func isRunning(build *mcfgv1.MachineOSBuild) bool {
	return hasCondition(build, mcfgv1.MachineOSBuildPrepared) || hasCondition(build, mcfgv1.MachineOSBuilding)
}

func imageOf(build *mcfgv1.MachineOSBuild) string { return string(build.Status.DigestedImagePushSpec) }

// buildsOf returns the builds of a MachineOSConfig, the newest first.
func (m *Manager) buildsOf(osConfig *mcfgv1.MachineOSConfig) []*mcfgv1.MachineOSBuild {
	builds := slices.DeleteFunc(slices.Clone(m.Cluster.OSBuilds), func(build *mcfgv1.MachineOSBuild) bool {
		return build.Spec.MachineOSConfig.Name != osConfig.Name || build.DeletionTimestamp != nil
	})
	slices.SortFunc(builds, func(a, b *mcfgv1.MachineOSBuild) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return builds
}

// buildOf returns the build that counts for a rendered config, or nil. A config has one for each version of the MachineOSConfig.
// The MachineOSConfig's observedGeneration does not tell them apart, since some releases advance it early, and others never.
func (m *Manager) buildOf(osConfig *mcfgv1.MachineOSConfig, config string) *mcfgv1.MachineOSBuild {
	var named, inUse, newest *mcfgv1.MachineOSBuild
	for _, build := range m.buildsOf(osConfig) {
		switch {
		case build.Spec.MachineConfig.Name != config:
		case build.Name == osConfig.Annotations[machineconfig.CurrentBuildAnnotation]:
			named = build
		case imageOf(build) != "" && build.Status.DigestedImagePushSpec == osConfig.Status.CurrentImagePullSpec:
			inUse = build
		default:
			newest = cmp.Or(newest, build)
		}
	}
	return cmp.Or(named, inUse, newest)
}

// inheritedFrom names the config that a target's image was built for, if the image does not fit the target's own config.
// From 4.20, the MCO keeps the newest image for a config that differs only in files from what the nodes run. The newest image
// may be that of a change which the nodes never took.
func (m *Manager) inheritedFrom(osConfig *mcfgv1.MachineOSConfig, target machineconfig.Target) string {
	for _, build := range m.buildsOf(osConfig) {
		// A build that only keeps an image never starts.
		if builtFor := build.Spec.MachineConfig.Name; imageOf(build) == target.Image && build.Status.BuildStart != nil && builtFor != target.Config {
			if change, _ := m.Lookup.DiskChange(machineconfig.Target{Config: builtFor, Image: target.Image}, target); change.OS || change.KernelArguments {
				return builtFor
			}
		}
	}
	return ""
}

// Agreed returns the target on which all of a pool's nodes last agreed, or the zero value if that is not known.
// The pool's status names only the config.
func (m *Manager) Agreed(pool *mcfgv1.MachineConfigPool) machineconfig.Target {
	config, osConfig := pool.Status.Configuration.Name, m.Cluster.OSConfigOf(pool.Name)
	if osConfig == nil {
		return machineconfig.Target{Config: config}
	}
	// A config has several images once the Containerfile has changed, so a node that has kept an earlier one goes before the build.
	for _, node := range m.Members(pool.Name) {
		if current := machineconfig.Current(node); current.Config == config && current.Image != "" && current != m.TargetOf(pool) {
			return current
		}
	}
	if build := m.buildOf(osConfig, config); build != nil && imageOf(build) != "" {
		return machineconfig.Target{Config: config, Image: imageOf(build)}
	}
	return machineconfig.Target{}
}

// waitForBuild waits for the image of a pool whose config is rendered. Only the stage that waits for its candidate has a limit.
func (m *Manager) waitForBuild(pool string) state.Result {
	waiting := m.describeBuild(pool)
	stage := m.renderingStage()
	if stage == nil {
		return waiting
	}
	stage.BuildingSince = cmp.Or(stage.BuildingSince, m.Timestamp())
	if deadline := stage.BuildingSince.Add(m.Spec.BuildLimit()); m.Now.Before(deadline) {
		return waiting.WakeAt(deadline)
	}
	return state.Failed("the MCO has not built the image of pool %s within %s; see `oc get machineosbuilds`, or raise spec.buildTimeout", pool, m.Spec.BuildLimit())
}

func (m *Manager) describeBuild(pool string) state.Result {
	if m.Pool(pool).Status.DegradedMachineCount > 0 {
		return state.Progressing("waiting for the MCO to build the image of pool %s; it starts no build while a node of the pool is Degraded", pool)
	}
	return state.Progressing("waiting for the MCO to build the image of pool %s", pool)
}
