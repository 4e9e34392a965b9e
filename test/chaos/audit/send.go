package audit

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// checkSend judges a write that points a node at other bytes. The node is still as it was before.
func (a *Auditor) checkSend(n *node, to string, w Write) error {
	pool := a.pools[n.pool]
	switch {
	case pool == nil || !a.begun || w.By == Person || render.InPlayground(n):
		return nil // A playground's own machine serves no one.
	case w.By == MCO:
		return a.checkTargeting(n, pool, to)
	}
	if n.sent = true; a.sameBytes(n.desired(), to) {
		return nil
	}
	if err := a.checkTurn(n, pool, to, w); err != nil {
		return err
	}
	outOfTurn := errors.Join(a.checkSkip(n, pool), a.checkWaves(n, pool, to))
	a.noteTried(n, pool)
	// A node that is turned round on its way stays on what it has.
	err := a.checkRoom(n, pool)
	if !a.rescues(n, pool, to) && machineconfig.Hash(to) != machineconfig.Hash(n.current()) {
		r, next := a.rollout(w.For), candidate{pool.Name, a.contentOf(to), w.After.GetAnnotations()[v1alpha1.NodeRulesAnnotation]}
		err = errors.Join(err, outOfTurn, r.checkPrepared(n), r.checkPerson(n), a.checkBarred(n, pool, next), a.checkTried(n, pool, to), a.checkCalendar(n, r))
	}
	if pool.good[a.contentOf(to)] {
		n.canaryOf = ""
	}
	return err
}

// noteTried lets a run halt once it has moved more nodes than its canaries.
func (a *Auditor) noteTried(n *node, pool *pool) {
	if pool.rollout.advances() {
		if len(pool.tried) == 0 {
			pool.firstSent = a.now
		}
		pool.tried[n.Name], pool.lastSent, pool.firstChanged = true, a.now, cmp.Or(pool.firstChanged, a.now)
	}
	pool.rollout.mayHalt = pool.rollout.mayHalt || pool.skipsCanary() || len(pool.tried) > a.canaryCount(pool)
}

// noteRelabelled counts a node that takes new labels and no other bytes as one more that has the change.
func (a *Auditor) noteRelabelled(r *rollout, n *node, after *corev1.Node) {
	if r.Status.Run != nil && machineconfig.Hash(after.Annotations[machineconfig.DesiredConfig]) == machineconfig.Hash(n.desired()) {
		r.mayHalt = true
		if pool := a.pools[n.pool]; pool != nil && r.advances() {
			pool.firstChanged = cmp.Or(pool.firstChanged, a.now)
		}
	}
}

// rescues reports whether a failed node goes back to what it ran. It may go to anything if it joined with the candidate,
// or if the status that knew its way back is lost. That must be good, or an earlier candidate that had passed.
func (a *Auditor) rescues(n *node, pool *pool, to string) bool {
	earlier := pool.hasPassed(a.contentOf(to)) && !a.isTarget(pool, to)
	return (a.isGood(to, pool) || earlier) && (n.ran[machineconfig.Hash(to)] || n.extra || pool.rollout.baseLost) && a.failed(n)
}

// isGood reports whether a config is good in a node's pool, or in the one that rendered it, from which the node has come.
func (a *Auditor) isGood(config string, in *pool) bool {
	own := a.pools[machineconfig.RenderedFor(config)]
	return slices.ContainsFunc([]*pool{in, own}, func(pool *pool) bool { return pool != nil && pool.good[a.contentOf(config)] })
}

func (a *Auditor) failed(n *node) bool {
	return n.wasUnhealthy || n.ready() != corev1.ConditionTrue || a.contentOf(n.current()).failsCheck()
}

// checkTried lets a node go to what is good, or has passed and is approved. Any other send makes it a canary, and those are few.
func (a *Auditor) checkTried(n *node, pool *pool, to string) error {
	_, passed := pool.passed[machineconfig.Hash(to)]
	switch {
	case pool.good[a.contentOf(to)]:
		pool.rollout.mayHalt = pool.rollout.mayHalt || passed
		return nil
	case !pool.awaitsApproval() && (passed || pool.skipsCanary()), pool.leftToUpgrade != nil && *pool.leftToUpgrade == a.contentOf(to):
		pool.rollout.mayHalt = true
		return nil
	case n.canaryOf == pool.Name || n.extra:
		return nil
	}
	var canaries []string
	for _, other := range a.members(pool.Name) {
		// A person who skips a canary has another node take its place.
		if other.canaryOf == pool.Name && !other.skippedSinceSend {
			canaries = append(canaries, other.Name)
		}
	}
	if len(canaries) < a.canaryCount(pool) {
		n.canaryOf = pool.Name
		return nil
	}
	slices.Sort(canaries)
	return broken(ErrUntried, "%s is sent to %s [%s], and the canaries are %v", n.Name, to, a.contentOf(to), canaries)
}

func (a *Auditor) checkCalendar(n *node, r *rollout) error {
	urgency := r.urgent[r.Status.Digest]
	for _, freeze := range r.Spec.Freezes {
		if !a.now.Before(freeze.From.Time) && a.now.Before(freeze.To.Time) && urgency != v1alpha1.ForceAnnotation {
			return broken(ErrWindow, "%s, in a freeze", n.Name)
		}
	}
	if a.InWindow != nil && !a.InWindow(a.now) && urgency == "" {
		return broken(ErrWindow, "%s", n.Name)
	}
	return nil
}

func (a *Auditor) checkRoom(n *node, pool *pool) error {
	if !n.inService() {
		return nil
	}
	out := []string{n.Name}
	for _, other := range a.members(pool.Name) {
		// No controller can know of a node that fails between its last look and its write.
		down := !other.inService() && a.countsForRoom(other) && !other.fell.Equal(a.now) && (!other.updating() || !a.sameBytes(other.current(), other.desired()))
		// The nodes that a change has broken cannot wait for each other to get its fix.
		if down || (other != n && (!n.crashing || !other.crashing) && a.countsForRoom(other) && a.isUnverified(other, pool)) {
			out = append(out, other.Name)
		}
	}
	limit := a.scaled(pool.Spec.MaxUnavailable, pool.Name, false)
	if pool.Name == machineconfig.Master {
		limit = 1
	}
	if slices.Sort(out); len(out) > limit {
		return broken(ErrCapacity, "with %s they are %v, and the limit is %d", n.Name, out, limit)
	}
	return nil
}

// isUnverified reports whether a node has yet to run a change well, and so keeps its place within maxUnavailable.
// In a stage without canaries, nothing else keeps a flaw from spreading.
func (a *Auditor) isUnverified(n *node, pool *pool) bool {
	return pool.rollout.advances() && pool.leftToUpgrade == nil && pool.tried[n.Name] && n.unverified && !pool.good[a.contentOf(n.desired())]
}

// checkTargeting lets the MCO roll out foreign changes. It may change what a node has
// from Git only for a newcomer, and in an upgrade, and then only to what is verified.
func (a *Auditor) checkTargeting(n *node, pool *pool, to string) error {
	from, content := a.contentOf(n.desired()), a.contentOf(to)
	if pool.good[content] {
		n.canaryOf = ""
	}
	switch {
	case content == from:
	case a.isTampered(pool):
		n.extra = true
	case pool.good[content] && ((n.joined && !n.sent) || pool.upgraded):
	case pool.good[content] && n.wasOut && pool.rollout.Name == "": // A deleted Rollout leaves its deferred nodes to the MCO.
	case pool.upgraded && pool.hasPassed(content):
		pool.good[content] = true
	default:
		return broken(ErrUnheldChange, "%s goes from [%s] to %s [%s]", n.Name, from, to, content)
	}
	return nil
}
