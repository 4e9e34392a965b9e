package mco

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
)

// Sources returns the configs that a pool selects, in the order given.
func Sources(pool *mcfgv1.MachineConfigPool, configs []*mcfgv1.MachineConfig) []*mcfgv1.MachineConfig {
	var sources []*mcfgv1.MachineConfig
	for _, config := range configs {
		if render.Selects(pool.Spec.MachineConfigSelector, config.Labels) {
			sources = append(sources, config)
		}
	}
	return sources
}

// Membership says which pool a node belongs to.
type Membership struct {
	master, worker *metav1.LabelSelector
	custom         []customPool
}

type customPool struct {
	name  string
	nodes *metav1.LabelSelector
}

// NewMembership takes the pools' node selectors.
func NewMembership(pools []*mcfgv1.MachineConfigPool) Membership {
	var m Membership
	for _, pool := range slices.SortedFunc(slices.Values(pools), render.ByName) {
		switch nodes := pool.Spec.NodeSelector; pool.Name {
		case machineconfig.Master:
			m.master = nodes
		case machineconfig.Worker:
			m.worker = nodes
		default:
			m.custom = append(m.custom, customPool{pool.Name, nodes})
		}
	}
	return m
}

// Pool returns the node's pool: master before a custom pool, and that before worker.
// It is "" for a node that no pool selects, that two custom pools do, or that runs Windows.
func (m Membership) Pool(node *corev1.Node) string {
	custom := m.CustomPools(node)
	switch {
	case isWindows(node) || len(custom) > 1:
		return ""
	case render.Selects(m.master, node.Labels):
		return machineconfig.Master
	case len(custom) == 1:
		return custom[0]
	case render.Selects(m.worker, node.Labels):
		return machineconfig.Worker
	}
	return ""
}

// CustomPools returns the pools other than master and worker that select the node, by name.
func (m Membership) CustomPools(node *corev1.Node) []string {
	var names []string
	for _, pool := range m.custom {
		if render.Selects(pool.nodes, node.Labels) && !isWindows(node) {
			names = append(names, pool.name)
		}
	}
	return names
}

func isWindows(node *corev1.Node) bool { return node.Labels[corev1.LabelOSStable] == "windows" }

// Touches reports whether writing or deleting an object changes a pool's sources, be it through a generated config
// or one that the pool inherits. A pool touches itself.
func Touches(object render.Object, pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) bool {
	switch object.(type) {
	case *mcfgv1.MachineConfigPool:
		return object.GetName() == pool.Name
	case *mcfgv1.MachineConfig:
		return render.Selects(pool.Spec.MachineConfigSelector, object.GetLabels())
	}
	if render.IsMirrorSet(object) {
		return len(RegistriesRoles(pool, pools)) > 0
	}
	return slices.ContainsFunc(SelectedPools(object, pools), func(role string) bool { return selectsRole(pool, role) })
}

func selectsRole(pool *mcfgv1.MachineConfigPool, role string) bool {
	return render.Selects(pool.Spec.MachineConfigSelector, map[string]string{machineconfig.RoleLabel: role})
}

// Admitted reports whether OpenShift's admission policy accepts a pool's selector of MachineConfigs.
func Admitted(selector *metav1.LabelSelector) bool {
	return machineconfig.IsBuiltIn(selector.MatchLabels[machineconfig.RoleLabel]) ||
		slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
			worker := slices.Contains(e.Values, machineconfig.Worker)
			return e.Key == machineconfig.RoleLabel && (e.Operator == metav1.LabelSelectorOpIn && worker || e.Operator == metav1.LabelSelectorOpNotIn && !worker)
		})
}
