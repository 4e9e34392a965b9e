package stage

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/apply/decide/state"
)

// layeredPools returns those of the pools that the stage reaches for which the MCO builds images.
func (t trial) layeredPools() []*mcfgv1.MachineConfigPool {
	if len(t.Cluster.OSConfigs) == 0 {
		return nil
	}
	return slices.DeleteFunc(t.poolsReachedBy(t.stage), func(pool *mcfgv1.MachineConfigPool) bool { return !t.Cluster.IsLayered(pool.Name) })
}

// buildsBeforeWindow reports whether the stage is applied ahead of its window, so that no build uses up that window.
// Applying a one-way change cannot be taken back, so that waits for the window all the same.
func (t trial) buildsBeforeWindow() bool { return !t.stage.OneWay && len(t.layeredPools()) > 0 }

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
	if t.buildsBeforeWindow() && t.stage.Trial == "" {
		return t.WaitForStageWindow(t.stage.Pool) // A baseline that was taken days before the window would say little.
	}
	return state.Continue()
}
