package decide

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/noderules"
)

// dressNodes gives labels and taints to a node that has joined, and puts back those that someone removed.
// During a run, a node that already has some takes others only when it is moved.
func (p *planner) dressNodes() flow {
	if p.deleting() || (p.status.Run == nil && len(p.status.Good) == 0) {
		return next
	}
	for _, pool := range p.pools {
		rules := p.rules(pool.Name)
		for _, node := range p.members[pool.Name] {
			dressed, err := noderules.Apply(node, pool, rules, p.name)
			if err == nil && dressed != node && (p.status.Run == nil || p.bare(node, pool)) {
				p.update(node, dressed)
			}
		}
	}
	return p.unlessWritten()
}

// bare reports whether a node has none of this Rollout's labels and taints, and no run has taken them off.
func (p *planner) bare(node *corev1.Node, pool *mcfgv1.MachineConfigPool) bool {
	undressed, err := noderules.Apply(node, pool, nil, p.name)
	stage := p.stage(pool.Name)
	touched := stage != nil && (stage.From != "" || stage.Step != v1alpha1.StepPending) && (stage.Step != v1alpha1.StepDone || p.undoing())
	return err == nil && undressed == node && !touched
}
