package decide

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// gate decides which nodes may start on an errand now.
type gate struct {
	*planner
	errand errand
	// room is how many more nodes may go out of service, and out is one that already is.
	room int
	out  string
	// refusal says why the first node that was turned away may not start.
	refusal *outlook
	// shut is set once the answer is no for every update.
	shut bool
}

func (p *planner) newGate(e errand) *gate {
	g := &gate{planner: p, errand: e}
	g.room, g.out = p.room(e.pool)
	return g
}

// room returns how many more of a pool's nodes may go out of service, and one that already has.
func (p *planner) room(pool *mcfgv1.MachineConfigPool) (room int, out string) {
	members := p.members[pool.Name]
	if policy.RunsEtcd(pool.Name) {
		members = slices.Concat(p.members[machineconfig.Master], p.members[machineconfig.Arbiter])
	}
	room = min(policy.MaxUnavailable(pool.Name, pool.Spec.MaxUnavailable, len(members)), maxNodesUnderWay)
	for _, node := range members {
		move := p.moveOf(node.Name)
		if !policy.InService(node) || (move != nil && underWay(*move)) {
			room, out = room-1, node.Name
		}
	}
	return room, out
}

func (g *gate) admits(node *corev1.Node, change mco.Change) bool {
	switch {
	case render.InPlayground(node):
		return true // A playground's own machine serves no one.
	case g.shut && !change.Empty:
		return false
	}
	said := g.outlook
	flow := g.check(node, change)
	if flow != next && g.refusal == nil {
		g.refusal = g.outlook
	}
	g.outlook = said
	return flow == next
}

func (g *gate) check(node *corev1.Node, change mco.Change) flow {
	broken := !policy.InService(node)
	switch {
	case broken && !g.mends(node):
		// The daemon ends each update with an uncordon, so a node in maintenance is left alone.
		return g.wait(v1alpha1.ReasonPoolBusy, "node %s of pool %s is cordoned or unwell; waiting until it is back, or deleted", node.Name, g.errand.pool.Name)
	case change.Disruption == v1alpha1.DisruptionIrreconcilable:
		return g.inconclusive("node %s cannot go to %s: %s cannot be changed on a running node", node.Name, g.errand.config, change.Cause)
	case change.Empty && len(g.status.Moves) >= maxMoves+len(g.stageCanaries()):
		return stop
	case change.Empty:
		return next
	}
	if flow := g.checkPool(change, broken); flow != next {
		g.shut = !g.status.Run.IsIrreversible()
		return flow
	}
	if !broken {
		g.room, g.out = g.room-1, node.Name
	}
	return next
}

// checkPool is about what holds for all the pool's nodes alike.
func (g *gate) checkPool(change mco.Change, broken bool) flow {
	pool := g.errand.pool
	if g.blocked != "" || slices.ContainsFunc(g.status.Moves, g.ailing) {
		return stop
	}
	if flow := g.awaitCalm(pool); flow != next {
		return flow
	}
	var need time.Duration
	if change.Drains {
		need = policy.UpdateTime(g.status.Timings, pool.Name)
	}
	if flow := g.awaitWindow(need); flow != next || broken {
		return flow
	}
	if g.room <= 0 {
		return g.wait(v1alpha1.ReasonPoolBusy, "pool %s has no room within maxUnavailable, since node %s is out of service", pool.Name, g.out)
	}
	// Going back must not wait for an etcd that the change itself has upset, as long as it has its quorum.
	if etcd := g.Platform.Etcd; policy.RunsEtcd(pool.Name) && (!etcd.Available || (g.errand.stage != nil && !etcd.Steady)) {
		return g.wait(v1alpha1.ReasonPoolBusy, "ClusterOperator etcd is not healthy, so no node of pool %s may go", pool.Name)
	}
	return next
}

// ailing reports whether a node on trial looks as if it will fail. No other starts until it has, or has recovered.
func (p *planner) ailing(move v1alpha1.Move) bool {
	node := p.nodes[move.Node]
	return node != nil && p.onTrial(move) && move.State == v1alpha1.MoveMoving &&
		(policy.Degraded(node) || (policy.Idle(node) && !policy.Ready(node)) || move.RestartedAt != nil)
}

// mends reports whether the errand is the cure for a node that a one-way change has broken.
func (g *gate) mends(node *corev1.Node) bool {
	return g.status.Run.IsIrreversible() && !policy.Withdrawn(node) &&
		(slices.Contains(g.stageCanaries(), node.Name) || (g.errand.stage != nil && g.hasOneWay(node, g.errand.stage)))
}

func (g *gate) stageCanaries() []string {
	if g.errand.stage == nil {
		return nil
	}
	return g.errand.stage.Canaries
}
