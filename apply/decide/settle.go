package decide

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
)

// settlePools frees the pools that no stage needs: after a stage, after going back, and after a hand edit.
// Pools settle side by side, but nodes move in one at a time.
func (p *planner) settlePools() flow {
	var unrendered *mcfgv1.MachineConfigPool
	var unsettled []errand
	for _, pool := range p.pools {
		if !p.needsSettling(pool) {
			continue
		}
		config := p.rendering(pool).config
		switch {
		case config == "":
			unrendered = pool
		case p.keptCandidate(pool, config):
			return p.inconclusive("pool %s still renders the config that was given up, so the MCO has missed the restored "+
				"KubeletConfig or ContainerRuntimeConfig; delete that object, and Perch creates it again", pool.Name)
		case p.holds(pool) && p.releasable(pool, config):
			p.leaveToUpgrade(pool)
			p.release(pool)
		case p.Platform.Upgrading != "":
			p.returnCanaries(pool)
		case !p.awaitsStage(pool.Name):
			unsettled = append(unsettled, errand{pool: pool, config: config, rules: p.rules(pool.Name)})
		}
	}
	if flow := p.unlessWritten(); flow != next {
		return flow
	}
	for _, e := range unsettled {
		if flow := p.settle(e); flow != next {
			return flow
		}
	}
	if unrendered != nil {
		return p.awaitRender(unrendered.Name, p.rendering(unrendered))
	}
	return next
}

func (p *planner) needsSettling(pool *mcfgv1.MachineConfigPool) bool {
	return !retired(pool) && !p.untried(pool.Name) && (p.holds(pool) || len(p.strays(pool)) > 0)
}

// keptCandidate reports whether restoring a pool's objects has failed to restore its hash. Everything but a
// generated config is checked against its source, and the MCO can skip regenerating one that changes twice in a row.
func (p *planner) keptCandidate(pool *mcfgv1.MachineConfigPool, config string) bool {
	stage := p.stage(pool.Name)
	if !p.undoing() || stage == nil || !stage.Applied || machineconfig.Hash(config) != stage.Hash || stage.Hash == machineconfig.Hash(stage.From) {
		return false
	}
	c := p.runChange()
	return slices.ContainsFunc(c.keys, func(key render.Key) bool {
		return regenerates(edit{c.target[key], c.base[key]}) && c.touches(key, pool.Name) && p.live[key] != nil && p.live[key].GetGeneration() > 1
	})
}

func (p *planner) awaitsStage(pool string) bool {
	stage := p.stage(pool)
	return p.forward() && !p.deleting() && stage != nil && stage.Step == v1alpha1.StepPending
}

// releasable reports whether lifting the hold moves no node, or only for an upgrade. That cannot go on while the control
// plane is held. Another pool waits for the new release's render, or its nodes would reboot now and again for the upgrade.
func (p *planner) releasable(pool *mcfgv1.MachineConfigPool, config string) bool {
	if pausedInGit(pool) || (p.Platform.Upgrading != "" && (policy.RunsEtcd(pool.Name) || p.Lookup.Release(config) == p.Platform.Release)) {
		return true
	}
	return !slices.ContainsFunc(p.members[pool.Name], func(node *corev1.Node) bool {
		return !p.isOthersCanary(node, pool) && (!policy.On(node, config) || p.moveOf(node.Name) != nil)
	})
}

// isOthersCanary reports whether a node is in another Rollout's playground. Undoing a hand edit in its pool must leave it there.
func (p *planner) isOthersCanary(node *corev1.Node, pool *mcfgv1.MachineConfigPool) bool {
	_, labelled := node.Labels[p.playground(pool.Name).NodeLabel()]
	return labelled && !p.inPlayground(node, pool.Name)
}

// strays returns the nodes of a pool that Perch must move although it does not hold the pool:
// canaries that are still in a playground, and nodes with the labels and taints of a run that was given up.
func (p *planner) strays(pool *mcfgv1.MachineConfigPool) []*corev1.Node {
	var strays []*corev1.Node
	rules := p.rules(pool.Name)
	for _, node := range p.members[pool.Name] {
		stray := p.inPlayground(node, pool.Name)
		if !stray && p.status.Run != nil && policy.On(node, pool.Spec.Configuration.Name) {
			dressed, err := noderules.Apply(node, pool, rules, p.name)
			stray = err == nil && dressed != node
		}
		if stray {
			strays = append(strays, node)
		}
	}
	return strays
}

// returnCanaries leaves a playground's nodes to the MCO, which is about to reboot them for an upgrade.
func (p *planner) returnCanaries(pool *mcfgv1.MachineConfigPool) {
	for _, node := range p.members[pool.Name] {
		if p.inPlayground(node, pool.Name) {
			p.leavePlayground(node, pool.Name)
		}
	}
}

func (p *planner) settle(e errand) flow {
	if !p.holds(e.pool) {
		return p.send(p.strays(e.pool), e)
	}
	members := slices.DeleteFunc(slices.Clone(p.staying(e.pool)), func(node *corev1.Node) bool { return p.isOthersCanary(node, e.pool) })
	// The plan can be out of date, since the cluster changes while a run waits. What it missed gets a stage too.
	if p.forward() && !p.deleting() && p.stage(e.pool.Name) == nil && p.appliedTo(e.pool.Name) &&
		slices.ContainsFunc(members, func(node *corev1.Node) bool { return p.changes(node, e) }) {
		p.addStage(e.pool.Name)
		p.status.Run.Final = false
		return again
	}
	return p.send(members, e)
}

// staying returns a pool's nodes, without those that a stage still to come takes into another. They go straight there.
func (p *planner) staying(pool *mcfgv1.MachineConfigPool) []*corev1.Node {
	if !p.forward() {
		return p.members[pool.Name]
	}
	future := mco.NewMembership(p.runChange().after)
	return slices.DeleteFunc(slices.Clone(p.members[pool.Name]), func(node *corev1.Node) bool { return p.awaitsStage(future.Pool(node)) })
}

// appliedTo reports whether some of the run's objects have reached a pool.
func (p *planner) appliedTo(pool string) bool {
	c := p.runChange()
	if p.status.Run.Final {
		return c.reaches(nil, pool)
	}
	return slices.ContainsFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Applied && c.reaches(&stage, pool) })
}
