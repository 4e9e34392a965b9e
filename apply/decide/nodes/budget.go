package nodes

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// These limits keep the list of moves small enough for the status, whatever maxUnavailable allows.
const (
	// MaxUnderWay bounds the moves that change a node.
	MaxUnderWay = 250
	// maxEmptyMoves bounds the moves that change no byte, which need no place within maxUnavailable.
	maxEmptyMoves = 100
)

// budget decides which nodes may start on an assignment now.
type budget struct {
	*Manager
	assignment Assignment
	// slots is how many more nodes may go out of service, and unavailable names one that already is.
	slots       int
	unavailable string
	// blocked says what keeps a node that has moved waiting, through no fault of the commit.
	blocked string
	// refusal says why the first node that was turned away may not start.
	refusal state.Result
	// drifted says why the first node that was passed over may not start, and preparing what the first node that has a slot waits for.
	drifted, preparing state.Result
	// exhausted is set once the answer is no for every node that would change.
	exhausted bool
}

func (m *Manager) newBudget(a Assignment) *budget {
	b := &budget{Manager: m, assignment: a, blocked: verifier{m}.blocked()}
	b.slots, b.unavailable = m.availableSlots(a.Pool)
	return b
}

// availableSlots returns how many more of a pool's nodes may go out of service, and one that already has.
func (m *Manager) availableSlots(pool *mcfgv1.MachineConfigPool) (slots int, unavailable string) {
	members := m.Members(pool.Name)
	if policy.RunsEtcd(pool.Name) {
		members = slices.Concat(m.Members(machineconfig.Master), m.Members(machineconfig.Arbiter))
	}
	slots = min(policy.MaxUnavailable(pool.Name, pool.Spec.MaxUnavailable, len(members)), MaxUnderWay)
	for _, node := range members {
		move := m.MoveOf(node.Name)
		if !policy.InService(node) || (move != nil && underWay(*move)) {
			slots, unavailable = slots-1, node.Name
		}
	}
	return slots, unavailable
}

// start records a node's move, and reports whether the node is to be sent now.
func (b *budget) start(node *corev1.Node) bool {
	if result := b.passOverIfDrifted(node, b.assignment); !result.Continues() {
		b.drifted = result.Then(b.drifted)
		return false
	}
	change := b.changeFor(node, b.assignment)
	if !b.take(node, change) {
		return false
	}
	if result := b.prepare(node, b.assignment); !result.Continues() {
		b.preparing = result.Then(b.preparing)
		return false
	}
	b.recordMove(node, b.assignment, change)
	return true
}

// take reports whether a node may start, and if so, counts it against the budget.
func (b *budget) take(node *corev1.Node, change mco.Change) bool {
	switch {
	case render.InPlayground(node):
		return true // A playground's own machine runs no workloads.
	case b.exhausted && !change.Empty:
		return false
	}
	result := b.checkNode(node, change)
	if !result.Continues() {
		b.refusal = result.Then(b.refusal) // The first refusal's report stands.
	}
	return result.Continues()
}

func (b *budget) checkNode(node *corev1.Node, change mco.Change) state.Result {
	outOfService := !policy.InService(node)
	switch {
	case outOfService && !b.mayRepair(node):
		// The daemon ends each update with an uncordon, so a node in maintenance is left alone.
		return state.Waiting(v1alpha1.ReasonPoolBusy, "node %s of pool %s is %s; waiting until it is back in service, or deleted",
			node.Name, b.assignment.Pool.Name, policy.WhyOutOfService(node))
	case change.Disruption == v1alpha1.DisruptionIrreconcilable:
		return state.Inconclusive("node %s cannot go to %s: %s cannot be changed on a running node; push a commit without that change, or replace the node",
			node.Name, b.assignment.Target.Config, change.Cause)
	case change.Empty && len(b.Status.Moves) >= maxEmptyMoves+len(b.assignment.canaries()):
		return state.Stop()
	case change.Empty:
		return state.Continue()
	}
	if result := b.checkPool(change, outOfService); !result.Continues() {
		// After a one-way change, a later node may be one to repair, which needs no slot.
		b.exhausted = !b.Status.Run.IsIrreversible()
		return result
	}
	if !outOfService {
		b.slots, b.unavailable = b.slots-1, node.Name
	}
	return state.Continue()
}

// checkPool checks what holds for all the pool's nodes alike.
func (b *budget) checkPool(change mco.Change, outOfService bool) state.Result {
	pool := b.assignment.Pool
	if b.blocked != "" || slices.ContainsFunc(b.Status.Moves, b.looksUnhealthy) {
		return state.Stop()
	}
	if result := b.pools.WaitUntilIdle(pool); !result.Continues() {
		return result
	}
	var need time.Duration
	if change.Drains {
		need = policy.UpdateTime(b.Status.Timings, pool.Name)
	}
	if result := b.WaitForWindow(need); !result.Continues() || outOfService {
		return result
	}
	if b.slots <= 0 {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "pool %s is at its maxUnavailable, since node %s is out of service", pool.Name, b.unavailable)
	}
	// Going back must not wait for an etcd that the change itself has upset, as long as etcd has its quorum.
	if etcd := b.Platform.Etcd; policy.RunsEtcd(pool.Name) && (!etcd.Available || (b.assignment.Stage != nil && !etcd.Steady)) {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "ClusterOperator etcd is not healthy, so no node of pool %s may be updated", pool.Name)
	}
	return state.Continue()
}

// looksUnhealthy reports whether a node on trial looks as if it will fail. No other node starts until it has failed or recovered.
func (b *budget) looksUnhealthy(move v1alpha1.Move) bool {
	node := b.Node(move.Node)
	return node != nil && b.onTrial(move) && move.State == v1alpha1.MoveMoving &&
		(policy.Degraded(node) || (policy.Idle(node) && !policy.Ready(node)) || move.RestartedAt != nil)
}

// mayRepair reports whether the assignment may be the fix for a node that a one-way change has broken.
func (b *budget) mayRepair(node *corev1.Node) bool {
	stage := b.assignment.Stage
	return stage != nil && b.Status.Run.IsIrreversible() && !policy.Withdrawn(node) &&
		(slices.Contains(stage.Canaries, node.Name) || b.hasOneWayChange(node, stage))
}
