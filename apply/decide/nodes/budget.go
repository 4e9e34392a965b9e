package nodes

import (
	"math"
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

// budget decides which nodes may start on an assignment now, and collects the writes that start them.
type budget struct {
	*Manager
	assignment Assignment
	// slots is how many more nodes may go out of service, and unavailable names one that already is.
	slots       int
	unavailable string
	// left is how many more nodes may get the assignment within its limit.
	left int
	// blocked says what keeps a node that has moved waiting, through no fault of the commit.
	blocked string
	// refusal says why the first node that was turned away may not start.
	refusal state.Result
	// drifted says why the first node that was passed over may not start, and preparing what the first node that has a slot waits for.
	drifted, preparing state.Result
	// exhausted is set once the answer is no for every node that would change.
	exhausted bool
	// allowed is nil until a node could start. The nodes in undrainable have let others go first, and lastResort starts all the same.
	allowed     *policy.Drains
	undrainable []*corev1.Node
	lastResort  *corev1.Node

	writes    []state.Write
	deadlines []time.Time
}

func (m *Manager) newBudget(a Assignment) *budget {
	b := &budget{Manager: m, assignment: a, blocked: verifier{m}.blocked(), left: math.MaxInt}
	b.slots, b.unavailable = m.availableSlots(a.Pool)
	// A node keeps its place until its AfterNode checks have passed. A rescue does not wait for those, so only this count has them.
	for _, task := range m.Status.Tasks {
		if move, node := m.MoveOf(task.Node), m.Node(task.Node); task.Action == v1alpha1.ActionAfterNode && task.Verdict != v1alpha1.Pass &&
			(move == nil || !underWay(*move)) && (node == nil || policy.InService(node)) {
			b.slots--
		}
	}
	if a.Limit > 0 {
		b.left = a.Limit
		for _, node := range m.Members(a.Pool.Name) {
			// A node may have the change already under another hash, if others have changed the pool without changing a byte.
			if machineconfig.Desired(node).SameContent(a.Target) && m.MoveOf(node.Name) != nil || !m.Changes(node, a) {
				b.left--
			}
		}
	}
	return b
}

// result starts a node whose drain will wait if there is no other, and says what the nodes that have not started wait for.
func (b *budget) result() state.Result {
	if node := b.chooseLastResort(); node != nil {
		b.start(node)
	} else if len(b.undrainable) > 0 {
		b.deadlines = append(b.deadlines, b.Now.Add(budgetInterval))
	}
	return state.Writing(b.writes...).Then(b.drifted).Then(b.refusal).Then(b.preparing).WakeAt(b.deadlines...)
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
		// etcd's quorum depends on a member whether it is skipped or not.
		counts := !policy.Skipped(node) || policy.RunsEtcd(pool.Name)
		if counts && !policy.InService(node) || (move != nil && underWay(*move)) {
			slots, unavailable = slots-1, node.Name
		}
	}
	return slots, unavailable
}

// start sends a node if it may go now. It reports whether the assignment has to wait for the node.
func (b *budget) start(node *corev1.Node) (awaited bool) {
	change := b.changeFor(node, b.assignment)
	if !change.Empty && b.left <= 0 && b.MoveOf(node.Name) == nil {
		return false
	}
	if result := b.passOverIfDrifted(node, b.assignment); !result.Continues() {
		b.drifted = result.Then(b.drifted)
		return true
	}
	if result := b.checkNode(node, change); !result.Continues() {
		// A node that has returned may need a window or a place that the others did not, and stays deferred until it has them.
		if b.Status.Defers(node.Name) && !slices.Contains(b.assignment.canaries(), node.Name) {
			b.deadlines = append(b.deadlines, result.Deadlines...)
			return false
		}
		b.refusal = result.Then(b.refusal) // The first refusal's report stands.
		return true
	}
	if !b.take(node, change) {
		return true
	}
	if result := b.prepare(node, b.assignment); !result.Continues() {
		b.preparing = result.Then(b.preparing)
		return true
	}
	updated, _ := b.assigned(node, b.assignment) // The caller has seen any error.
	b.recordMove(node, b.assignment, change)
	// A later write to remove the taint would race with those of the node's daemon.
	b.writes = append(b.writes, state.Update(node, withoutPendingTaint(updated)))
	return true
}

// take counts a node against the budget, unless its drain would wait while another's might not.
func (b *budget) take(node *corev1.Node, change mco.Change) bool {
	if change.Empty || render.InPlayground(node) || !policy.InService(node) {
		return true
	}
	if change.Drains && b.wouldWaitToDrain(node) {
		return false
	}
	b.slots, b.left, b.unavailable = b.slots-1, b.left-1, node.Name
	return true
}

// checkNode continues if a node may start.
func (b *budget) checkNode(node *corev1.Node, change mco.Change) state.Result {
	switch {
	case render.InPlayground(node):
		return state.Continue() // A playground's own machine runs no workloads.
	case b.exhausted && !change.Empty && !b.Status.Defers(node.Name):
		return state.Stop()
	case !policy.InService(node) && !b.mayRepair(node, b.assignment.Stage):
		// The daemon ends each update with an uncordon, so a node in maintenance is left alone.
		return state.Waiting(v1alpha1.ReasonPoolBusy, "node %s of pool %s is %s; waiting until it is back in service, or deleted%s",
			node.Name, b.assignment.Pool.Name, policy.WhyOutOfService(node), b.suggestSkip(node.Name))
	case change.Disruption == v1alpha1.DisruptionIrreconcilable:
		return state.Inconclusive("node %s cannot go to %s: %s cannot be changed on a running node; push a commit without that change, or replace the node",
			node.Name, b.assignment.Target.Config, change.Cause)
	case change.Empty && b.countUnderWay() >= maxEmptyMoves+len(b.assignment.canaries()):
		return state.Stop()
	case change.Empty:
		return state.Continue()
	}
	result := b.checkPool(node, change)
	// After a one-way change, a later node may be one to repair, which needs no slot. A deferred node's change may differ from the others'.
	b.exhausted = b.exhausted || !result.Continues() && !b.Status.Run.IsIrreversible() && !b.Status.Defers(node.Name)
	return result
}

func (b *budget) countUnderWay() (count int) {
	for _, move := range b.Status.Moves {
		if underWay(move) {
			count++
		}
	}
	return count
}

// checkPool checks whether the pool can do without a node now.
func (b *budget) checkPool(node *corev1.Node, change mco.Change) state.Result {
	pool := b.assignment.Pool
	if b.blocked != "" || slices.ContainsFunc(b.Status.Moves, b.looksUnhealthy) {
		return state.Stop()
	}
	if result := b.pools.WaitUntilIdle(pool); !result.Continues() {
		return result
	}
	if result := state.WaitForWindow(b.permit(change)); !result.Continues() || !policy.InService(node) {
		return result
	}
	if b.slots <= 0 {
		if result := b.waitForAfterNode(); !result.Continues() {
			return result
		}
		return state.Waiting(v1alpha1.ReasonPoolBusy, "pool %s is at its maxUnavailable, since node %s is out of service%s", pool.Name, b.unavailable, b.suggestSkip(b.unavailable))
	}
	if policy.RunsEtcd(pool.Name) && !b.etcdAllows(node) {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "ClusterOperator etcd is not healthy, so no node of pool %s may be updated", pool.Name)
	}
	return state.Continue()
}

// etcdAllows lets a node go back, or take its fix, while an etcd that the change itself has upset still has its quorum.
func (b *budget) etcdAllows(node *corev1.Node) bool {
	a, etcd := b.assignment, b.Platform.Etcd
	forward := a.Stage != nil && !a.fixes(node.Name) || a.Stage == nil && b.RunState() != state.RollingBack && b.Status.DefersIn(a.Pool.Name)
	return etcd.Available && (etcd.Steady || !forward)
}

// permit also goes by the plan, which knows of a taint that evicts pods while no byte changes.
func (b *budget) permit(change mco.Change) policy.Permit {
	pool, disruption := b.assignment.Pool.Name, change.Disruption
	if planned := policy.PlannedDisruption(b.Status, pool); b.Stage(pool) != nil && planned.Severity() > disruption.Severity() {
		disruption = planned
	}
	var need time.Duration
	if change.Drains {
		need = policy.UpdateTime(b.Status.Timings, pool)
	}
	return b.Permit(pool, disruption, need)
}

// suggestSkip says how to go on without a node that someone else has taken out of service, where that is possible.
func (b *budget) suggestSkip(name string) string {
	pool := b.assignment.Pool.Name
	switch node := b.Node(name); {
	case node == nil || b.MoveOf(name) != nil || b.InPlayground(node, pool):
		return ""
	case policy.RunsEtcd(pool):
		return "; etcd's quorum depends on that node, so the pool cannot go on without it"
	}
	return "; to go on without it, run `perch skip " + name + "`"
}

// looksUnhealthy reports whether a node on trial looks as if it will fail. No other node starts until it has failed or recovered.
func (b *budget) looksUnhealthy(move v1alpha1.Move) bool {
	node := b.Node(move.Node)
	return node != nil && b.onTrial(move) && move.State == v1alpha1.MoveMoving &&
		(policy.Degraded(node) || (policy.Idle(node) && !policy.Ready(node)) || move.RestartedAt != nil)
}
