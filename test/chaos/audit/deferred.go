package audit

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

func (n *node) skipped() bool {
	_, has := n.Labels[v1alpha1.SkipLabel]
	return has
}

// noteSkip follows the skip label. The node is still as it was before the write.
func (n *node) noteSkip(after *corev1.Node, now time.Time) {
	_, has := after.Labels[v1alpha1.SkipLabel]
	if has != n.skipped() {
		n.skipChanged = now
	}
	n.skippedSinceSend = n.skippedSinceSend || has
}

func (a *Auditor) noteOut(n *node) {
	if pool := a.pools[n.pool]; pool != nil {
		n.wasOut = n.skipped() || !n.inService() || n.wasOut && n.current() != pool.Spec.Configuration.Name
	}
}

// countsForRoom reports whether a node that is out of service uses a place within maxUnavailable.
func (a *Auditor) countsForRoom(n *node) bool {
	return n.pool == machineconfig.Master || !n.skipped() && !n.skipChanged.Equal(a.now)
}

// checkSkip keeps Perch from a node that a person has skipped, unless the run has put its change there.
func (a *Auditor) checkSkip(n *node, pool *pool) error {
	if n.skipped() && !n.skipChanged.Equal(a.now) && !pool.tried[n.Name] && !n.extra {
		return broken(ErrForeignObject, "Perch moves %s, which is skipped", n.Name)
	}
	return nil
}

// isDeferred reports whether a Rollout tells people that a node is deferred, and the node has given it cause.
func (a *Auditor) isDeferred(n *node) bool {
	for _, r := range a.rollouts {
		if r.Status.Defers(n.Name) && n.wasOut {
			return true
		}
	}
	return false
}

// checkNamed finds a node that a completed run leaves behind without saying so.
func (a *Auditor) checkNamed(r *rollout) error {
	for _, n := range a.nodesOf(r) {
		pool := a.pools[n.pool]
		if len(pool.tried) > 0 && !pool.tampered && !pool.upgraded && !n.joined && !a.isDeferred(n) &&
			a.contentOf(n.desired()) != a.contentOf(pool.Spec.Configuration.Name) {
			return broken(ErrNotAtRest, "the run is complete, and nothing says that %s still has [%s]", n.Name, a.contentOf(n.desired()))
		}
	}
	return nil
}

// isHeldForDeferred reports whether a pool has a deferred node that is still out of service.
func (a *Auditor) isHeldForDeferred(pool *pool) bool {
	for _, n := range a.members(pool.Name) {
		if a.isDeferred(n) && (n.skipped() || !n.inService()) {
			return true
		}
	}
	return false
}
