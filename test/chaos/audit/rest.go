package audit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// AtRest checks a cluster in which nothing more will happen by itself, and in which nobody stands in Perch's way.
func (a *Auditor) AtRest() error {
	status := &a.rollout.Status
	switch {
	case status.Phase == v1alpha1.PhaseHalted:
		if !a.mayHalt && !a.OneWay() && !a.hasLostNode() {
			return broken(ErrUndone, "it is Halted although only canaries moved, and all of them can act")
		}
		return a.checkRescued()
	case !status.Phase.IsOutcome() && a.awaitsDeadNode():
		return nil
	case a.rollout.Name != "" && (!status.Phase.IsOutcome() || status.Run != nil):
		return broken(ErrUnrest, "it is stuck in phase %s", status.Phase)
	}
	for _, name := range slices.Sorted(maps.Keys(a.pools)) {
		if pool := a.pools[name]; pool.Spec.Paused || render.InPlayground(pool) || pool.Annotations[v1alpha1.HoldAnnotation] != "" {
			return broken(ErrUnrest, "pool %s is still held", name)
		}
	}
	return a.checkNodesAtRest()
}

// checkRescued finds a node that a halted run leaves on the change that broke it, although it could go back.
func (a *Auditor) checkRescued() error {
	for _, stage := range a.rollout.Status.Stages {
		for _, node := range a.members(stage.Pool) {
			content := a.contentOf(node.desired())
			if (!stage.OneWay || !a.OneWay()) && node.sent && !node.runsWell() && content.breaks() && !a.pools[stage.Pool].everGood[content] {
				return broken(ErrUndone, "it is Halted, and %s is still sent to [%s]", node.Name, content)
			}
		}
	}
	return nil
}

// hasLostNode reports whether a node that was given a change is down, and so cannot go back.
func (a *Auditor) hasLostNode() bool {
	for _, node := range a.nodes {
		if pool := a.pools[node.pool]; pool != nil && !node.up() && (pool.tried[node.Name] || node.extra) {
			return true
		}
	}
	return false
}

// awaitsDeadNode reports whether a node has not come back from a reboot, in a pool that Perch holds or that Git's change reaches.
func (a *Auditor) awaitsDeadNode() bool {
	for _, node := range a.nodes {
		pool := a.pools[node.pool]
		if pool == nil || node.ready() != corev1.ConditionUnknown || pool.tried[node.Name] {
			continue // A node that died of the run's own change must halt it.
		}
		if pool.Spec.Paused || a.change.reaches(pool.MachineConfigPool, a.ownPools()) {
			return true
		}
	}
	return false
}

func (a *Auditor) checkNodesAtRest() error {
	for _, name := range slices.Sorted(maps.Keys(a.nodes)) {
		node := a.nodes[name]
		if slices.ContainsFunc(slices.Collect(maps.Keys(node.Labels)), func(label string) bool { return strings.Contains(label, "/perch-") }) {
			return broken(ErrUnrest, "%s is still in a playground", name)
		}
		if node.doomed && !node.up() {
			continue
		}
		if pool := a.pools[node.pool]; pool == nil || node.current() != pool.Spec.Configuration.Name || !node.inService() {
			return broken(ErrUnrest, "%s is on %s, and not in service on the config of pool %q", name, node.current(), node.pool)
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
