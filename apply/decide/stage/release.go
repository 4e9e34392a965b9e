package stage

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
)

// ReleasePools releases the pools that no stage needs: after a stage, after a rollback, and after a hand edit.
// It first brings their nodes onto the pool's target, one pool at a time, so that the release itself moves no node.
func (m *Manager) ReleasePools() state.Result {
	r := releaser{m}
	var writes []state.Write
	var behind []func() state.Result
	unrendered := state.Continue
	for _, pool := range m.ClusterPools {
		if !r.isConcerned(pool) {
			continue
		}
		if r.isGuarded(pool) {
			behind = append(behind, func() state.Result { return r.restoreGuarded(pool) })
			continue
		}
		switch rendering := m.pools.Rendering(pool); {
		case !rendering.Done():
			unrendered = func() state.Result { return m.pools.WaitForRender(pool.Name, rendering) }
		case r.keptCandidate(pool, rendering.Target):
			return state.Writing(writes...).Then(describeKeptCandidate(pool))
		case m.Holds(pool) && r.releasable(pool, rendering.Target):
			writes = append(writes, r.release(pool))
		case m.Upgrading() != "":
			writes = append(writes, r.returnCanaries(pool)...)
		case !r.awaitsStage(pool.Name):
			assignment := nodes.Assignment{Pool: pool, Target: rendering.Target, Rules: m.objects.DueRules(pool.Name)}
			behind = append(behind, func() state.Result { return r.updateNodes(assignment) })
		}
	}
	if len(writes) > 0 {
		return state.Writing(writes...)
	}
	var result state.Result
	for _, catchUp := range behind {
		if result = result.Then(catchUp()); !result.Continues() {
			return result
		}
	}
	return result.Then(unrendered())
}

// releaser has the methods that release pools.
type releaser struct{ *Manager }

// releaseBesideStage releases the pools that need not wait for the stage under way, which may take days: one that the run does not
// change, and one that holds up a cluster upgrade.
func (r releaser) releaseBesideStage() state.Result {
	var writes []state.Write
	for _, pool := range r.ClusterPools {
		if !r.Holds(pool) || r.Upgrading() == "" && slices.Contains(r.Status.Run.Pools, pool.Name) || r.isGuarded(pool) || !r.isConcerned(pool) {
			continue
		}
		if rendering := r.pools.Rendering(pool); rendering.Done() && (r.Upgrading() != "" || !r.appliedTo(pool.Name)) && r.releasable(pool, rendering.Target) {
			writes = append(writes, r.release(pool))
		}
	}
	return state.Writing(writes...)
}

func (r releaser) release(pool *mcfgv1.MachineConfigPool) state.Write {
	r.run.MarkReleased(pool.Name, r.nodeNotUpdated(pool) != nil && !pools.PausedInGit(pool))
	return r.pools.Release(pool)
}

func (r releaser) isConcerned(pool *mcfgv1.MachineConfigPool) bool {
	return !objects.Retired(pool) && !r.hasUntriedObjects(pool.Name) && (r.Holds(pool) || len(r.leftBehind(pool)) > 0)
}

// hasUntriedObjects reports whether a pool has objects of the run that its own canary has yet to try.
func (r releaser) hasUntriedObjects(pool string) bool {
	if !r.GoingForward() {
		return false
	}
	change, own := r.objects.Change(), r.Stage(pool)
	switch {
	case change.PoolAfter(pool) == nil:
		return r.appliedTo(pool) // The run removes the pool, and its nodes try the change in the pool that they go to.
	case own == nil || !isPending(*own):
		return own != nil && own == r.ActiveStage()
	}
	return (own.OneWay && r.Status.Run.Irreversible) ||
		slices.ContainsFunc(r.Status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Applied && change.ReachesStage(&stage, own) })
}

// appliedTo reports whether some of the run's objects have reached a pool.
func (r releaser) appliedTo(pool string) bool {
	change := r.objects.Change()
	if r.Status.Run.Final {
		return change.Reaches(nil, pool)
	}
	return slices.ContainsFunc(r.Status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Applied && change.Reaches(&stage, pool) })
}

// keptCandidate reports whether restoring a pool's objects has failed to restore its hash. Everything but a
// generated config is checked against its source, and the MCO can skip regenerating one that changes twice in a row.
func (r releaser) keptCandidate(pool *mcfgv1.MachineConfigPool, target machineconfig.Target) bool {
	stage := r.Stage(pool.Name)
	if r.RunState() != state.RollingBack || stage == nil || !stage.Applied || !stage.Tries(target) || target.SameContent(stage.Before()) {
		return false
	}
	change := r.objects.Change()
	return slices.ContainsFunc(change.Keys, func(key render.Key) bool {
		restored := objects.Edit{Live: change.Target[key], Next: change.Base[key]}
		return restored.Regenerates() && change.Touches(key, pool.Name) && r.Live[key] != nil && r.Live[key].GetGeneration() > 1
	})
}

func describeKeptCandidate(pool *mcfgv1.MachineConfigPool) state.Result {
	return state.Inconclusive("pool %s still renders the config that was given up, so the MCO has missed the restored "+
		"KubeletConfig or ContainerRuntimeConfig; delete that object, and Perch creates it again", pool.Name)
}

func (r releaser) awaitsStage(pool string) bool {
	stage := r.Stage(pool)
	return r.GoingForward() && !r.Deleting() && stage != nil && isPending(*stage)
}

// releasable reports whether lifting the hold moves no node, or moves nodes only for an upgrade. An upgrade cannot go on while the control
// plane is held. Any other pool waits for the new release's render, or its nodes would reboot now and again for the upgrade.
func (r releaser) releasable(pool *mcfgv1.MachineConfigPool, target machineconfig.Target) bool {
	if pools.PausedInGit(pool) {
		return true
	}
	if r.Upgrading() != "" && (policy.RunsEtcd(pool.Name) || r.Lookup.Release(target.Config) == r.Platform.Release) {
		return !slices.ContainsFunc(r.Members(pool.Name), r.mayNeedRescue)
	}
	return !slices.ContainsFunc(r.Members(pool.Name), func(node *corev1.Node) bool {
		leftToMCO := r.Deleting() && r.Status.Defers(node.Name) && policy.Deferral(node) != "" // The MCO updates the node when it returns.
		return !r.isOthersCanary(node, pool) && (!target.IsOn(node) && !leftToMCO || r.MoveOf(node.Name) != nil)
	})
}

// mayNeedRescue reports whether a node that Perch has moved is down, and has time left to recover. The MCO would not upgrade that
// node, and if the status were lost, only the hold would tell Perch to send it back.
func (r releaser) mayNeedRescue(node *corev1.Node) bool {
	move := r.MoveOf(node.Name)
	return move != nil && move.State != v1alpha1.MoveLost && move.Destination() == machineconfig.Desired(node) &&
		(!policy.Ready(node) || policy.Degraded(node)) && !policy.Draining(node) && !policy.Withdrawn(node)
}

// isOthersCanary reports whether a node is in another Rollout's playground. Undoing a hand edit in its pool must leave it there.
func (r releaser) isOthersCanary(node *corev1.Node, pool *mcfgv1.MachineConfigPool) bool {
	_, labelled := node.Labels[r.Playground(pool.Name).NodeLabel()]
	return labelled && !r.InPlayground(node, pool.Name)
}

// leftBehind returns the nodes of a pool that Perch must move even if it does not hold the pool:
// canaries that are still in a playground, and nodes with the labels and taints of a run that was given up.
func (r releaser) leftBehind(pool *mcfgv1.MachineConfigPool) []*corev1.Node {
	rules := r.objects.DueRules(pool.Name)
	return slices.DeleteFunc(slices.Clone(r.Members(pool.Name)), func(node *corev1.Node) bool {
		switch {
		case r.InPlayground(node, pool.Name):
			return false
		case r.Status.Run == nil || !r.DueTarget(pool).IsOn(node):
			return true
		}
		updated, err := noderules.Apply(node, pool, rules, r.Name)
		return err != nil || updated == node
	})
}

// returnCanaries leaves a playground's nodes to the MCO, which is about to reboot them for an upgrade.
func (r releaser) returnCanaries(pool *mcfgv1.MachineConfigPool) (writes []state.Write) {
	for _, node := range r.Members(pool.Name) {
		if r.InPlayground(node, pool.Name) {
			writes = append(writes, r.pools.ReturnCanary(node, pool.Name))
		}
	}
	return writes
}

func (r releaser) updateNodes(a nodes.Assignment) state.Result {
	pool := a.Pool
	if !r.Holds(pool) {
		return r.nodes.Update(r.leftBehind(pool), a)
	}
	members := slices.DeleteFunc(slices.Clone(r.Members(pool.Name)), func(node *corev1.Node) bool { return r.isOthersCanary(node, pool) })
	if !r.GoingForward() {
		return r.nodes.Update(members, a)
	}
	// A node that a later stage takes into another pool goes straight there.
	future := mco.NewMembership(r.objects.Change().PoolsAfter)
	members = slices.DeleteFunc(members, func(node *corev1.Node) bool { return r.awaitsStage(future.Pool(node)) })
	// The plan can be out of date, since the cluster changes while a run waits. A pool that it missed gets a stage too.
	if !r.Deleting() && r.Stage(pool.Name) == nil && r.appliedTo(pool.Name) &&
		slices.ContainsFunc(members, func(node *corev1.Node) bool {
			return r.nodes.Changes(node, a) && !r.Status.Defers(node.Name) && !r.nodes.IsLeftOut(node, pool.Name, nil)
		}) {
		r.run.AddStage(pool.Name)
		return state.Restart()
	}
	return r.nodes.Update(members, a)
}
