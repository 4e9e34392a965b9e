package stage

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/release"
)

// layeredPools returns those of the pools that the stage reaches for which the MCO builds images.
func (t trial) layeredPools() []*mcfgv1.MachineConfigPool {
	if len(t.Cluster.OSConfigs) == 0 {
		return nil
	}
	return slices.DeleteFunc(t.poolsReachedBy(t.stage), func(pool *mcfgv1.MachineConfigPool) bool { return !t.Cluster.IsLayered(pool.Name) })
}

// buildsBeforeWindow reports whether the stage is applied ahead of its window, so that no build uses up that window.
// Applying a one-way change cannot be taken back, so that waits for the window all the same. A change by others is built already.
func (t trial) buildsBeforeWindow() bool {
	return !t.stage.OneWay && !t.Status.Run.Foreign && len(t.layeredPools()) > 0
}

// waitUntilBuildable continues once the MCO would give the stage's change the right image. From 4.20 it builds only if the change
// has another OS than the config in the pool's status, and otherwise keeps the pool's newest image. So those two must belong together.
func (t trial) waitUntilBuildable() state.Result {
	if t.Status.Run.Foreign || !t.Cluster.Release.Has(release.ReusesImages) {
		return state.Continue()
	}
	for _, pool := range t.layeredPools() {
		rendering := t.pools.Rendering(pool)
		isBehind := func(node *corev1.Node) bool { return !rendering.Target.IsOn(node) || !policy.InService(node) }
		switch {
		case rendering.Failure != "": // The change may be the fix.
		case !rendering.Done():
			return t.pools.WaitForRender(pool.Name, rendering)
		case pool.Status.Configuration.Name == rendering.Target.Config:
		case t.countsCandidateAsAgreed(pool, rendering.Target):
			back := nodes.Assignment{Pool: pool, Target: rendering.Target, Rules: t.objects.DueRules(pool.Name)}
			return t.nodes.Update(t.Members(pool.Name), back).Then(state.Stop())
		case !slices.ContainsFunc(t.Members(pool.Name), isBehind):
			return state.Progressing("waiting for the MCO to report pool %s as updated", pool.Name)
		}
	}
	return state.Continue()
}

// countsCandidateAsAgreed reports whether a pool's status names the config of a replaced commit, as it does if all its nodes were
// canaries of that commit's image. Only their way back to the base changes that status.
func (t trial) countsCandidateAsAgreed(pool *mcfgv1.MachineConfigPool, base machineconfig.Target) bool {
	stage := t.Stage(pool.Name)
	return stage != nil && stage.Before() == base && !t.Status.Run.PastCanary && slices.ContainsFunc(t.Members(pool.Name), func(node *corev1.Node) bool {
		current := machineconfig.Current(node)
		return t.MoveOf(node.Name) != nil && current.Config == pool.Status.Configuration.Name && current.Image != base.Image
	})
}

// waitForImages continues once each layered pool that the stage reaches has its image, and the canaries may move. A custom pool
// inherits the workers' configs, and if its build fails, the commit should fail before any worker has moved.
func (t trial) waitForImages() state.Result {
	for _, pool := range t.layeredPools() {
		// A pool that does not render may need the objects of its own stage, which reports the error if it stays.
		if rendering := t.pools.Rendering(pool); !rendering.Done() && (rendering.Building || rendering.Failure == "") {
			return t.pools.WaitForRender(pool.Name, rendering)
		}
	}
	t.stage.BuildingSince = nil
	if !t.buildsBeforeWindow() || t.stage.Trial != "" {
		return state.Continue()
	}
	// A baseline that was taken days before the window would say little, and so would the answer of the upstream clusters.
	if result := t.WaitForStageWindow(t.stage.Pool); !result.Continues() || t.stage != &t.Status.Stages[0] {
		return result
	}
	return run.WaitForUpstream(t.run.UpstreamVerdict(t.Status.Run.Target.Revision, t.Status.Run.Target.Digest))
}
