package decide

import (
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// watchNewcomers takes on the nodes that have a candidate without Perch watching them: one that joined
// the pool and booted it, one that the MCO moved while the hold was lifted, and one that has fallen ill since.
func (p *planner) watchNewcomers() {
	if p.status.Run == nil {
		return
	}
	for i := range p.status.Stages {
		stage := &p.status.Stages[i]
		// Until a stage is applied, what the MCO gives the pool's nodes is none of its doing, even if the hash is the same.
		if stage.Applied && stage.Hash != "" && stage.Hash != machineconfig.Hash(stage.From) && (p.undoing() || stage == p.active()) {
			p.watchNewcomersOf(stage)
		}
	}
}

func (p *planner) watchNewcomersOf(stage *v1alpha1.StageStatus) {
	// Until other nodes move, each one that has the candidate is a canary.
	canary := p.forward() && !p.status.Run.PastCanary && stage.Strategy != v1alpha1.NoCanary
	for _, node := range p.members[stage.Pool] {
		if machineconfig.Hash(node.Annotations[machineconfig.DesiredConfig]) != stage.Hash || policy.Withdrawn(node) || p.moveOf(node.Name) != nil {
			continue
		}
		if canary {
			stage.Canaries = including(stage.Canaries, node.Name)
		}
		if canary || !policy.InService(node) {
			p.watch(node, stage.Pool, stage)
		}
	}
}

// watch follows a node that Perch did not send. With a stage, its config is on trial.
func (p *planner) watch(node *corev1.Node, pool string, stage *v1alpha1.StageStatus) {
	move := v1alpha1.Move{
		Node: node.Name, Pool: pool, To: node.Annotations[machineconfig.DesiredConfig],
		State: v1alpha1.MoveMoving, Message: "is being verified", BootID: node.Status.NodeInfo.BootID, Trial: stage != nil,
	}
	if stage != nil {
		move.Unready = stage.Unready
		if !render.InPlayground(node) {
			move.From = stage.From
		}
	}
	p.status.Moves = append(p.status.Moves, move)
}
