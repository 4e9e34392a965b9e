package objects

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// markRenderPending returns the writes that annotate each pool which gains or loses a MachineConfig through its labels. The MCO never
// tells the pool that loses a config, and from 4.22 it ignores an edit to labels alone. It does render a pool after any update of the
// pool, so Perch annotates the pool before the edit and removes the annotation afterwards. That order survives a restart in between.
func (m *Manager) markRenderPending(edits []Edit) (writes []state.Write) {
	for _, pool := range m.ClusterPools {
		relabels := func(e Edit) bool {
			_, isConfig := e.Live.(*mcfgv1.MachineConfig)
			return isConfig && e.Next != nil && isSourceOf(e.Live, pool.Name, m.ClusterPools) != isSourceOf(e.Next, pool.Name, m.ClusterPools)
		}
		if pool.Annotations[v1alpha1.RenderPendingAnnotation] != m.Name && slices.ContainsFunc(edits, relabels) {
			marked := pool.DeepCopy()
			metav1.SetMetaDataAnnotation(&marked.ObjectMeta, v1alpha1.RenderPendingAnnotation, m.Name)
			writes = append(writes, state.Update(pool, marked))
		}
	}
	return writes
}

// triggerPendingRenders removes the annotations of markRenderPending, which makes the MCO render those pools.
func (m *Manager) triggerPendingRenders() state.Result {
	var writes []state.Write
	for _, pool := range m.ClusterPools {
		if pool.Annotations[v1alpha1.RenderPendingAnnotation] == m.Name {
			unmarked := pool.DeepCopy()
			delete(unmarked.Annotations, v1alpha1.RenderPendingAnnotation)
			writes = append(writes, state.Update(pool, unmarked))
		}
	}
	return state.Writing(writes...)
}
