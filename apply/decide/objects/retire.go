package objects

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// retiredLabel is on no node, so a pool that selects it is empty.
const retiredLabel = "nodeperch.dev/retired"

// retire empties a pool that has left Git. Deleting the pool would delete its rendered configs,
// which degrades each node that still names one. So the pool is deleted only once its nodes have moved.
func retire(pool *mcfgv1.MachineConfigPool) *mcfgv1.MachineConfigPool {
	emptied := pool.DeepCopy()
	emptied.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{retiredLabel: pool.Name}}
	return emptied
}

// Retired reports whether an object is a pool that has been emptied for deletion.
func Retired(object render.Object) bool {
	pool, ok := object.(*mcfgv1.MachineConfigPool)
	return ok && pool.Spec.NodeSelector != nil && pool.Spec.NodeSelector.MatchLabels[retiredLabel] != ""
}

// DeleteRetiredPools returns the writes that delete this Rollout's retired pools, once they are not in use.
func (m *Manager) DeleteRetiredPools() (writes []state.Write) {
	for _, pool := range m.ClusterPools {
		if Retired(pool) && m.Owns(pool) && m.UserOf(pool) == "" {
			writes = append(writes, m.DeletePool(pool)...)
		}
	}
	return writes
}

// UserOf names a node that is in a pool or needs one of its rendered configs, which would be deleted with the pool. It is "" if there is none.
func (m *Manager) UserOf(pool *mcfgv1.MachineConfigPool) string {
	isOfPool := func(config string) bool { return machineconfig.RenderedFor(config) == pool.Name }
	for _, move := range m.Status.Moves {
		if isOfPool(move.From) || isOfPool(move.To) || slices.ContainsFunc(move.Previous, isOfPool) {
			return move.Node
		}
	}
	membership := mco.NewMembership([]*mcfgv1.MachineConfigPool{pool})
	for _, node := range m.Cluster.Nodes {
		if membership.Pool(node) != "" || isOfPool(machineconfig.Current(node).Config) || isOfPool(machineconfig.Desired(node).Config) {
			return node.Name
		}
	}
	return ""
}

// DeletePool returns the writes that delete a pool and the configs that the MCO generated for it, which nothing else would delete.
func (m *Manager) DeletePool(pool *mcfgv1.MachineConfigPool) (writes []state.Write) {
	for _, config := range m.Cluster.Live.MachineConfigs {
		if _, generated := config.Annotations[machineconfig.GeneratedByAnnotation]; !generated || config.Labels[machineconfig.RoleLabel] != pool.Name {
			continue
		}
		shared := slices.ContainsFunc(m.ClusterPools, func(other *mcfgv1.MachineConfigPool) bool {
			return other != pool && mco.Touches(config, other, m.ClusterPools)
		})
		if !shared {
			writes = append(writes, state.Delete(config))
		}
	}
	return append(writes, state.Delete(pool))
}
