package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// Perch watches no disruption budgets, so it looks again this often while one keeps a node from a free place.
const budgetInterval = 10 * time.Second

// drains returns what the disruption budgets allow, beside the drains that have begun.
func (m *Manager) drains() *policy.Drains {
	budgets := m.Lookup.Budgets()
	drains := policy.NewDrains(budgets, m.Lookup.PodsOf)
	for _, move := range m.Status.Moves {
		// A node that is down has no pod left to evict, and a node that is back has new ones.
		node := m.Node(move.Node)
		if len(budgets) > 0 && node != nil && underWay(move) && move.StartedAt != nil && machineconfig.Current(node) != move.Destination() {
			drains.Claim(m.Pods(move.Node))
		}
	}
	return drains
}

// BlockedNodes names those of the nodes whose drain a disruption budget would hold up now, the longest wait last.
func (m *Manager) BlockedNodes(nodes []*corev1.Node) (names []string) {
	drains := m.drains()
	for _, longest := range []policy.DrainWait{policy.WaitsForPods, policy.WaitsForOwner} {
		for _, node := range nodes {
			if wait, _ := drains.Wait(node.Name); wait == longest {
				names = append(names, node.Name)
			}
		}
	}
	return names
}

// wouldWaitToDrain reports whether a node should let another go first. One whose BeforeNode Jobs have begun keeps its turn.
func (b *budget) wouldWaitToDrain(node *corev1.Node) bool {
	if b.allowed == nil {
		b.allowed = b.drains()
	}
	wait, _ := b.allowed.Wait(node.Name)
	if wait != policy.DrainsNow && node != b.lastResort && b.taskOf(node.Name, v1alpha1.ActionBeforeNode) == nil {
		b.undrainable = append(b.undrainable, node)
		return true
	}
	if b.slots > 1 && len(b.Lookup.Budgets()) > 0 {
		b.allowed.Claim(b.Lookup.Pods(node.Name))
	}
	return false
}

// chooseLastResort returns the node to start although its drain will wait, or nil. Some operators move their pods only once
// they see a cordon, so one such node starts when nothing else is under way.
func (b *budget) chooseLastResort() *corev1.Node {
	if len(b.undrainable) == 0 || !b.preparing.Continues() || slices.ContainsFunc(b.Status.Moves, underWay) {
		return nil
	}
	b.lastResort = slices.MinFunc(b.undrainable, func(x, y *corev1.Node) int {
		waitX, _ := b.allowed.Wait(x.Name)
		waitY, _ := b.allowed.Wait(y.Name)
		return int(waitX - waitY)
	})
	return b.lastResort
}
