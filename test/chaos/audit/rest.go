package audit

import (
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// AtRest checks a cluster in which nothing more will happen by itself, and in which nobody stands in Perch's way.
func (a *Auditor) AtRest() (err error) {
	tidy := true
	for _, name := range slices.Sorted(maps.Keys(a.rollouts)) {
		r := a.rollouts[name]
		switch {
		case r.Status.Phase == v1alpha1.PhaseHalted:
			err = errors.Join(err, a.checkHalt(r))
		case r.Name == "" || (r.Status.Phase.IsOutcome() && r.Status.Run == nil):
			err = errors.Join(err, r.checkNothingOwed())
			continue
		case !a.isBlocked(r):
			err = errors.Join(err, broken(ErrNotAtRest, "Rollout %s is stuck in phase %s", name, r.Status.Phase))
		}
		tidy = false
	}
	if !tidy {
		return err
	}
	return errors.Join(err, a.checkTidy())
}

// isBlocked reports whether something that Perch cannot repair is in a Rollout's way.
func (a *Auditor) isBlocked(r *rollout) bool {
	for _, other := range a.rollouts {
		if other != r && (other.Status.Phase == v1alpha1.PhaseHalted || a.awaitsDeadNode(other)) && a.awaitsTurn(r, other) {
			return true
		}
	}
	return a.awaitsDeadNode(r)
}

func (a *Auditor) checkHalt(r *rollout) error {
	if !r.mayHalt && !r.cannotGoBack() && !a.hasLostNode(r) {
		return broken(ErrUndone, "Rollout %s is Halted although only canaries moved, and all of them can act", r.Name)
	}
	return a.checkRescued(r)
}

func (a *Auditor) checkTidy() error {
	for _, name := range slices.Sorted(maps.Keys(a.pools)) {
		if pool := a.pools[name]; (pool.Spec.Paused || render.InPlayground(pool) || pool.Annotations[v1alpha1.HoldAnnotation] != "") && !a.isHeldForDeferred(pool) {
			return broken(ErrNotAtRest, "pool %s is still held", name)
		}
		if rollout := a.pools[name].Annotations[v1alpha1.RenderPendingAnnotation]; rollout != "" {
			return broken(ErrNotAtRest, "Rollout %s has left its annotation on pool %s", rollout, name)
		}
	}
	return a.checkNodesAtRest()
}

// checkRescued finds a node that a halted run leaves on the change that broke it, although it could go back.
func (a *Auditor) checkRescued(r *rollout) error {
	for _, stage := range r.Status.Stages {
		for _, node := range a.members(stage.Pool) {
			content := a.contentOf(node.desired())
			// Once all of a pool's nodes have taken a change, only the status knew what they had before.
			if r.baseLost && a.contentOf(a.pools[stage.Pool].Status.Configuration.Name) == content {
				continue
			}
			if (!stage.OneWay || !r.change.isOneWay()) && node.sent && !node.runsWell() && content.breaks() && !a.pools[stage.Pool].everGood[content] {
				return broken(ErrUndone, "it is Halted, and %s is still sent to [%s]", node.Name, content)
			}
		}
	}
	return nil
}

// hasLostNode reports whether a node that was given a change is down, and so cannot go back.
func (a *Auditor) hasLostNode(r *rollout) bool {
	return slices.ContainsFunc(a.nodesOf(r), func(n *node) bool { return !n.up() && (a.pools[n.pool].tried[n.Name] || n.extra) })
}

// awaitsDeadNode reports whether a node has not come back from a reboot, in a pool that Perch holds or that Git's change reaches.
func (a *Auditor) awaitsDeadNode(r *rollout) bool {
	for _, node := range a.nodes {
		pool := a.pools[node.pool]
		if pool == nil || node.ready() != corev1.ConditionUnknown || pool.tried[node.Name] {
			continue // A node that died of the run's own change must halt it.
		}
		if (pool.Spec.Paused && pool.rollout == r) || r.change.reaches(pool.MachineConfigPool, a.ownPools()) {
			return true
		}
	}
	return false
}

func (a *Auditor) checkNodesAtRest() error {
	for _, name := range slices.Sorted(maps.Keys(a.nodes)) {
		node := a.nodes[name]
		if slices.ContainsFunc(slices.Collect(maps.Keys(node.Labels)), func(label string) bool { return strings.Contains(label, "/perch-") }) {
			return broken(ErrNotAtRest, "%s is still in a playground", name)
		}
		if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.UpdatePendingTaint }) {
			return broken(ErrNotAtRest, "%s still has Perch's taint", name)
		}
		if a.IsDoomed(name) || a.isDeferred(node) && (node.skipped() || !node.inService()) {
			continue
		}
		if pool := a.pools[node.pool]; pool == nil || node.current() != pool.Spec.Configuration.Name || !node.inService() {
			return broken(ErrNotAtRest, "%s is on %s, and not in service on the config of pool %q", name, node.current(), node.pool)
		}
		if err := a.checkDisk(node); err != nil {
			return err
		}
	}
	return nil
}

// Holds reports whether any pool's last good content has a text in it.
func (a *Auditor) Holds(text string) bool {
	for _, pool := range a.pools {
		for content := range pool.good {
			if strings.Contains(string(content), text) {
				return true
			}
		}
	}
	return false
}

// IsDoomed reports whether a node joined with a flaw that no node was there to try, and is still down.
func (a *Auditor) IsDoomed(name string) bool { return a.nodes[name].doomed && !a.nodes[name].up() }
