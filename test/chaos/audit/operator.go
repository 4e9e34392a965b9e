package audit

import (
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
)

// operatorGrace is how long an operator must be Degraded to fail canaries that were healthy. A status keeps whole seconds.
const operatorGrace = 5*time.Minute - time.Second

func (a *Auditor) seeOperator(w Write) {
	operator, exists := w.After.(*configv1.ClusterOperator)
	// The MCO's own operator degrades over any held master, which says nothing about a node.
	if !exists || operator.Name == "machine-config" {
		return
	}
	degraded := slices.ContainsFunc(operator.Status.Conditions, func(condition configv1.ClusterOperatorStatusCondition) bool {
		return condition.Type == configv1.OperatorDegraded && condition.Status == configv1.ConditionTrue
	})
	if _, was := a.degraded[operator.Name]; !degraded {
		delete(a.degraded, operator.Name)
	} else if !was {
		a.degraded[operator.Name] = a.now
	}
}

// noteSuspects marks the nodes that a Degraded operator fails, so that sending them back is a rescue.
func (a *Auditor) noteSuspects() {
	for _, since := range a.degraded {
		for _, node := range a.nodes {
			node.wasUnhealthy = node.wasUnhealthy || a.isSuspect(node, since)
		}
	}
}

// isSuspect reports whether a node may be why an operator has been Degraded since some time. It must have the change, and the operator
// must have been well when the first node got it. Then it is one of the last nodes sent, or a canary while only canaries have moved.
func (a *Auditor) isSuspect(n *node, since time.Time) bool {
	pool := a.pools[n.pool]
	if pool == nil || pool.rollout.stop != failed || (!pool.tried[n.Name] && !n.extra) || since.Before(pool.firstChanged) {
		return false
	}
	return n.arrived.IsZero() || !n.arrived.Before(pool.lastSent) || (!a.hasSpread(pool) && a.now.Sub(since) >= operatorGrace)
}

// hasSpread reports whether Perch has given the change to more of a pool's present nodes than the stage has canaries.
func (a *Auditor) hasSpread(pool *pool) bool {
	sent := slices.DeleteFunc(a.members(pool.Name), func(n *node) bool { return !pool.tried[n.Name] || n.extra })
	return len(sent) > a.canaryCount(pool)
}
