package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
)

// noteTurn gives a pool, or a playground's pool, to the Rollout for which Perch works on it, unless another's run has a change there.
// The pool is still as it was before the write.
func (a *Auditor) noteTurn(name string, w Write) {
	pool := a.pools[strings.TrimPrefix(name, playgroundPrefix)]
	if w.By != Perch || pool == nil {
		return
	}
	r := a.rollout(w.For)
	if pool.taken && pool.rollout != r && (a.isUntouched(pool) || (r.baseLost || len(r.edited) > 0 || !pool.rollout.Status.WorksOn(pool.Name)) && a.isFinished(pool)) {
		a.endTurn(pool)
	}
	if !pool.taken {
		pool.rollout, pool.taken = r, r.Status.Run != nil && r.Status.Run.StartedAt != nil
	}
}

// isUntouched reports whether a pool is free and has its last good content, as when a run that replaced another has put it back.
func (a *Auditor) isUntouched(pool *pool) bool {
	return !pool.Spec.Paused && a.playgroundOf(pool) == nil && a.contentOf(pool.Spec.Configuration.Name) == pool.last
}

// isFinished reports whether a pool is free, and all its nodes run what has passed. After a lost status two Rollouts may each
// hold a pool that the other needs, so one of them must take such a pool before the other's run has ended. Undoing a person's edit
// cannot wait for that either.
func (a *Auditor) isFinished(pool *pool) bool {
	content := a.contentOf(pool.Spec.Configuration.Name)
	return !pool.Spec.Paused && a.playgroundOf(pool) == nil && pool.good[content] && a.allRun(pool.Name, content)
}

// endTurn forgets what a run has done in a pool.
func (a *Auditor) endTurn(pool *pool) {
	for _, node := range a.nodes {
		if node.pool == pool.Name {
			node.canaryOf, node.extra, node.unplanned, node.advancedTo = "", false, false, ""
			node.displaced = node.displaced && !a.sameBytes(node.desired(), pool.Spec.Configuration.Name)
		}
	}
	clear(pool.passed)
	clear(pool.tried)
	pool.leftToUpgrade, pool.candidate, pool.taken, pool.largest, pool.firstChanged = nil, nil, false, 0, time.Time{}
}

// checkTurn keeps one Rollout from moving a node that has another's change on trial, or into a change of its own meanwhile.
func (a *Auditor) checkTurn(n *node, pool *pool, to string, w Write) error {
	if pool.rollout != a.rollout(w.For) && (n.canaryOf != "" || !pool.good[a.contentOf(to)]) {
		return broken(ErrForeignObject, "Rollout %s moves %s, while Rollout %s is at work on pool %s", w.For, n.Name, pool.rollout.Name, pool.Name)
	}
	return nil
}

// poolsOf returns the pools that no other Rollout's run has taken, by name.
func (a *Auditor) poolsOf(r *rollout) (pools []*pool) {
	for _, name := range slices.Sorted(maps.Keys(a.pools)) {
		if pool := a.pools[name]; !pool.taken || pool.rollout == r {
			pools = append(pools, pool)
		}
	}
	return pools
}

// nodesOf returns the nodes of those pools, by name.
func (a *Auditor) nodesOf(r *rollout) (nodes []*node) {
	pools := a.poolsOf(r)
	for _, name := range slices.Sorted(maps.Keys(a.nodes)) {
		if node := a.nodes[name]; slices.Contains(pools, a.pools[node.pool]) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// awaitsTurn reports whether a Rollout needs a pool that another one, which cannot go on, holds or has yet to change.
// In an upgrade that is also the control plane's, since no run starts until the upgrade has ended.
func (a *Auditor) awaitsTurn(r, other *rollout) bool {
	pools := a.ownPools()
	for _, pool := range a.pools {
		needed := len(r.edited) > 0 || a.upgrading && pool.Name == machineconfig.Master || r.change.reaches(pool.MachineConfigPool, pools)
		if needed && (pool.pausedBy == author{Perch, other.Name} && pool.Spec.Paused || other.change.reaches(pool.MachineConfigPool, pools)) {
			return true
		}
	}
	return false
}
