package objects

import (
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// markRenderPending returns the writes that annotate the pools of each MachineConfig whose labels change. Labels decide which pools
// have a config, and where it merges. The MCO never tells the pool that loses a config, and from 4.22 it ignores an edit to labels
// alone. It does render a pool after any update of the pool, so Perch annotates the pool before the edit and removes the annotation
// afterwards. That order survives a restart in between.
func (m *Manager) markRenderPending(edits []Edit) (writes []state.Write) {
	for _, pool := range m.touchedBy(slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return !e.relabelsConfig() })) {
		if rollouts := renderPendingFor(pool); !slices.Contains(rollouts, m.Name) {
			writes = append(writes, setRenderPending(pool, append(rollouts, m.Name)))
		}
	}
	return writes
}

// triggerPendingRenders undoes markRenderPending, which makes the MCO render those pools.
func (m *Manager) triggerPendingRenders() state.Result {
	var writes []state.Write
	for _, pool := range m.ClusterPools {
		if rollouts := renderPendingFor(pool); slices.Contains(rollouts, m.Name) {
			writes = append(writes, setRenderPending(pool, state.Excluding(rollouts, m.Name)))
		}
	}
	return state.Writing(writes...)
}

func (e Edit) relabelsConfig() bool {
	_, isConfig := e.Live.(*mcfgv1.MachineConfig)
	return isConfig && e.Next != nil && !sameLabelsToMCO(e.Live, e.Next)
}

func renderPendingFor(pool *mcfgv1.MachineConfigPool) (rollouts []string) {
	return strings.FieldsFunc(pool.Annotations[v1alpha1.RenderPendingAnnotation], func(r rune) bool { return r == ',' })
}

func setRenderPending(pool *mcfgv1.MachineConfigPool, rollouts []string) state.Write {
	updated := *pool
	updated.Annotations = state.Without(pool.Annotations, v1alpha1.RenderPendingAnnotation)
	if len(rollouts) > 0 {
		updated.Annotations[v1alpha1.RenderPendingAnnotation] = strings.Join(rollouts, ",")
	}
	return state.Update(pool, &updated)
}
