package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// grantReboot lets a node reboot once for a send, if the send changes its bytes and has a reason. Nothing else grants a reboot.
func (a *Auditor) grantReboot(n *node, to string, w Write) {
	if a.sameBytes(n.desired(), to) {
		return
	}
	if pool := a.pools[n.pool]; pool == nil || !a.begun || w.By == Person || a.useReason(n, pool, to, w) {
		n.reboots++
	}
}

// useReason reports whether a node has a reason to go to other bytes. A reason that is good for one send only is then used up.
func (a *Auditor) useReason(n *node, pool *pool, to string, w Write) bool {
	sender := pool.rollout
	if w.By == Perch {
		sender = a.rollout(w.For)
	}
	switch {
	case w.By == MCO && a.isTampered(pool):
		n.displaced = true
	case a.rescues(n, pool, to) || (sender.goesBack() && a.isLastGood(to, pool)):
		// These need no count, because a node that has gone back needs another reason to leave again.
	case !a.isTarget(pool, to):
		return false
	case a.bringsOnlyForeignChange(n.desired(), to):
	case n.displaced:
		n.displaced, n.advancedTo = false, ""
	default:
		return (w.By == MCO || sender.advances()) && a.useAdvance(n, to)
	}
	return true
}

// useAdvance lets a node go to a run's change once, and again if a foreign change has made other bytes of it since.
func (a *Auditor) useAdvance(n *node, to string) bool {
	if n.advancedTo != "" && !a.bringsOnlyForeignChange(n.advancedTo, to) {
		return false
	}
	n.advancedTo = to
	return true
}

// isLastGood reports whether a config has the last good content of a node's pool, or of the one from which the node has come.
func (a *Auditor) isLastGood(config string, in *pool) bool {
	own := a.pools[machineconfig.RenderedFor(config)]
	return a.contentOf(config) == in.last || (own != nil && a.contentOf(config) == own.last)
}

// isTarget reports whether the MCO renders a config for a pool or its playground at this moment.
func (a *Auditor) isTarget(pool *pool, config string) bool {
	playground := a.playgroundOf(pool)
	return pool.Spec.Configuration.Name == config || (playground != nil && playground.Spec.Configuration.Name == config)
}

// bringsOnlyForeignChange reports whether two configs agree in what comes from Git, and a foreign config or an upgrade lies between them.
func (a *Auditor) bringsOnlyForeignChange(from, to string) bool {
	before, after := a.configs[from], a.configs[to]
	return before != nil && after != nil && a.contentOf(from) == a.contentOf(to) &&
		(after.foreignChanges > before.foreignChanges || after.Spec.OSImageURL != before.Spec.OSImageURL)
}

// allowAdvance lets each node go once to what is rendered for its pool. A node that has those bytes already gains nothing.
func (a *Auditor) allowAdvance(r *rollout) {
	for _, node := range a.nodesOf(r) {
		node.advancedTo = ""
	}
}

// allowStageReset lets the nodes that have a run's change give it up for an upgrade, and take it again afterwards.
func (a *Auditor) allowStageReset() {
	for _, node := range a.nodes {
		if pool := a.pools[node.pool]; pool != nil && !a.sameBytes(node.desired(), pool.lastConfig) {
			node.displaced = true
		}
	}
}

// checkBoot charges a node for a reboot. The node is still as it was before the write.
func (n *node) checkBoot(after *corev1.Node) error {
	if after.Status.NodeInfo.BootID != n.Status.NodeInfo.BootID {
		if n.reboots--; n.reboots < 0 {
			return broken(ErrReboots, "%s, into %s", n.Name, n.desired())
		}
	}
	// A change that needed no reboot leaves none to spare.
	if marks := after.Annotations; marks[machineconfig.State] == machineconfig.Done && marks[machineconfig.CurrentConfig] == marks[machineconfig.DesiredConfig] {
		n.reboots = 0
	}
	return nil
}

// SeeDiskEdit takes in that a person has changed a file of a node. In the middle of an update, only a forced reboot mends that.
// A node's way back lasts until its disk is verified, because until then the edit may be that of a unit which the failed change has left.
func (a *Auditor) SeeDiskEdit(name string) {
	if n := a.nodes[name]; n != nil && (n.updating() || a.isRescuing(n)) {
		n.reboots++
	}
}

func (a *Auditor) isRescuing(n *node) bool {
	pool := a.pools[n.pool]
	return pool != nil && slices.ContainsFunc(pool.rollout.Status.Moves, func(move v1alpha1.Move) bool {
		return move.Node == n.Name && move.State == v1alpha1.MoveRescuing
	})
}
