package simulator

import (
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

// Topology says which nodes a cluster starts with. They are named after their pool, as in
// worker-0, and take the zones zone-a, zone-b and zone-c in turn. With no masters it is Standard.
type Topology struct {
	Masters, Workers int
	Pools            []CustomPool
}

// CustomPool is a pool that inherits from worker, and its number of nodes.
type CustomPool struct {
	Name  string
	Nodes int
}

// Standard has 3 masters and 6 workers.
func Standard() Topology { return Topology{Masters: 3, Workers: 6} }

// Compact has 3 masters, which also bear the worker role. Its worker pool is empty.
func Compact() Topology { return Topology{Masters: 3} }

// SingleNode has one master, which is never drained.
func SingleNode() Topology { return Topology{Masters: 1} }

func (t Topology) isSingleNode() bool { return t.Masters == 1 && t.Workers == 0 && len(t.Pools) == 0 }

func (t Topology) nodes() (nodes []NewNode) {
	add := func(count int, node NewNode) {
		for i := range count {
			node.Name = fmt.Sprintf("%s-%d", node.Pool, i)
			nodes = append(nodes, node)
		}
	}
	master := NewNode{Pool: machineconfig.Master, Labels: role(machineconfig.Worker)}
	if t.Workers > 0 {
		master = NewNode{Pool: machineconfig.Master, Taints: []corev1.Taint{{Key: machineconfig.NodeRolePrefix + machineconfig.Master, Effect: corev1.TaintEffectNoSchedule}}}
	}
	add(t.Masters, master)
	add(t.Workers, NewNode{Pool: machineconfig.Worker})
	for _, pool := range t.Pools {
		add(pool.Nodes, NewNode{Pool: pool.Name, Labels: role(pool.Name), Annotations: map[string]string{poolLabelsAnnotation: ""}})
	}
	return nodes
}

func role(name string) map[string]string {
	return map[string]string{machineconfig.NodeRolePrefix + name: ""}
}

// NewPool returns a built-in pool, or a custom one in the form that OpenShift's manual gives.
func NewPool(name string) *mcfgv1.MachineConfigPool {
	pool := &mcfgv1.MachineConfigPool{ObjectMeta: named(name)}
	pool.Labels = map[string]string{"pools.operator.machineconfiguration.openshift.io/" + name: ""}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: role(name)}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: machineconfig.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{machineconfig.Worker, name}},
	}}
	if machineconfig.IsBuiltIn(name) {
		pool.Labels["machineconfiguration.openshift.io/mco-built-in"] = ""
		pool.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.RoleLabel: name}}
	}
	if name == machineconfig.Master {
		pool.Labels[requiredForUpgrade] = ""
	}
	return pool
}
