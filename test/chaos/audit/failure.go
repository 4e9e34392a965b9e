package audit

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

// maxReplacements is how many healthy canaries a stage may replace, unless it has more than that.
const maxReplacements = 2

// candidate is what a run gives a pool's nodes: their bytes from Git, and their labels and taints.
type candidate struct {
	pool    string
	content content
	rules   string
}

// noteFailure remembers what the pools were getting when a run was stopped. A failure speaks only against the pool where it happened,
// and giving up a rollback says nothing against its set.
func (a *Auditor) noteFailure(r *rollout, gaveUpRollback bool) {
	stage := r.Status.ActiveStage()
	for _, pool := range a.poolsOf(r) {
		switch {
		case pool.candidate == nil, r.stop == aborted && gaveUpRollback:
		case r.stop == aborted:
			r.barred[*pool.candidate] = "was aborted"
		case r.stop == failed && stage != nil && stage.Pool == pool.Name:
			r.barred[*pool.candidate] = "has failed"
		}
	}
}

// noteRequests lets what was barred be tried again once Perch takes up a retry or a rollback.
func (r *rollout) noteRequests(before *v1alpha1.Rollout) {
	if before.Annotations[v1alpha1.RetryAnnotation] != "" || before.Annotations[v1alpha1.RollbackAnnotation] != "" {
		clear(r.barred)
		clear(r.replaced)
	}
}

// noteDeleted bars a change whose canary is deleted while it is unhealthy, or that has used up too many healthy ones.
func (a *Auditor) noteDeleted(n *node) {
	pool := a.pools[n.pool]
	if pool == nil || n.canaryOf != pool.Name || !pool.rollout.advances() || pool.candidate == nil || !a.isTarget(pool, n.desired()) {
		return
	}
	r, tried := pool.rollout, *pool.candidate
	if a.contentOf(n.desired()) != tried.content {
		return
	}
	if n.seenUnhealthy {
		r.barred[tried] = "lost canary " + n.Name + " while that was unhealthy"
	} else if !pool.hasPassed(tried.content) {
		canaries := slices.DeleteFunc(a.members(pool.Name), func(n *node) bool { return n.canaryOf == "" && !n.extra })
		if r.replaced[tried]++; r.replaced[tried] > max(maxReplacements, a.canaryCount(pool), len(canaries)) {
			r.barred[tried] = "has lost too many canaries"
		}
	}
}

// checkBarred keeps a node from a change that needs a retry, whichever commit brings it.
func (a *Auditor) checkBarred(n *node, pool *pool, next candidate) error {
	if pool.good[next.content] {
		return nil
	}
	if why := pool.rollout.barred[next]; why != "" {
		return broken(ErrUndone, "%s is sent to [%s], which %s, and nobody asked for a retry", n.Name, next.content, why)
	}
	pool.candidate = &next
	return nil
}
