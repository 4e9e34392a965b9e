package decide

import (
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// clearLeftovers removes the playgrounds that no stage needs, and the pools that have left Git.
func (p *planner) clearLeftovers() flow {
	for _, target := range p.playgroundTargets() {
		if stage := p.stage(target); stage == nil || !p.awaitsPlayground(stage) {
			p.clearPlayground(p.playground(target))
		}
	}
	for _, pool := range p.pools {
		if retired(pool) && p.owns(pool) && !p.needed(pool) {
			p.removePool(pool)
		}
	}
	return p.unlessWritten()
}

// clearMeanwhile removes the playground of a stage whose promotion waits, which can last for days.
// A playground's own machines stay to the end, because they are the canaries.
func (p *planner) clearMeanwhile(stage *v1alpha1.StageStatus) {
	if len(p.decision.Writes) == 0 && !p.usesMachines(stage) {
		p.clearPlayground(p.playground(stage.Pool))
	}
}

// awaitsPlayground reports whether a stage that has replaced another will use that one's playground, canaries and all.
func (p *planner) awaitsPlayground(stage *v1alpha1.StageStatus) bool {
	return p.forward() && !p.deleting() && p.Platform.Upgrading == "" &&
		stage.Step == v1alpha1.StepPending && stage.Strategy == v1alpha1.Playground
}

// playgroundTargets names the pools for which this Rollout has a playground, or a part of one.
func (p *planner) playgroundTargets() []string {
	var targets []string
	for _, live := range p.live {
		if p.marked(live) && render.InPlayground(live) {
			targets = including(targets, strings.TrimPrefix(live.GetLabels()[v1alpha1.PlaygroundLabel], mco.Playground{}.Name()))
		}
	}
	slices.Sort(targets)
	return targets
}

// clearPlayground removes the mirrors last. They show that there is something left to remove,
// and without them the pool would degrade, which blocks cluster upgrades.
func (p *planner) clearPlayground(playground mco.Playground) {
	contents := p.contentsOf(playground).Set()
	if pool := p.pool(playground.Name()); pool != nil && p.marked(pool) {
		if clone := p.Lookup.MachineSet(playground.Name()); clone != nil && p.marked(clone) {
			if clone.DeletionTimestamp == nil {
				p.remove(clone)
			}
			p.wakeAt(p.Now.Add(renderPatience))
			return
		}
		if p.needed(pool) {
			return
		}
		if len(generatorsOf(contents)) == 0 {
			p.removePool(pool)
		}
	}
	var edits []edit
	for _, generator := range generatorsOf(contents) {
		edits = append(edits, edit{live: generator})
	}
	if len(edits) == 0 {
		for _, mirror := range contents.MachineConfigs {
			edits = append(edits, edit{live: mirror})
		}
	}
	p.commit(edits)
}

// needed reports whether a node is in a pool or names one of its rendered configs, which would go with the pool.
func (p *planner) needed(pool *mcfgv1.MachineConfigPool) bool {
	rendered := func(config string) bool { return config == "rendered-"+pool.Name+"-"+machineconfig.Hash(config) }
	membership := mco.NewMembership([]*mcfgv1.MachineConfigPool{pool})
	return slices.ContainsFunc(p.status.Moves, func(move v1alpha1.Move) bool { return rendered(move.From) || rendered(move.To) }) ||
		slices.ContainsFunc(p.Cluster.Nodes, func(node *corev1.Node) bool {
			return membership.Pool(node) != "" || rendered(node.Annotations[machineconfig.CurrentConfig]) || rendered(node.Annotations[machineconfig.DesiredConfig])
		})
}

// removePool also removes the configs that the MCO generated for the pool, which nothing else would.
func (p *planner) removePool(pool *mcfgv1.MachineConfigPool) {
	for _, config := range p.Cluster.Live.MachineConfigs {
		_, generated := config.Annotations[machineconfig.GeneratedByAnnotation]
		shared := slices.ContainsFunc(p.pools, func(other *mcfgv1.MachineConfigPool) bool {
			return other != pool && config.Labels[machineconfig.RoleLabel] == pool.Name && mco.Touches(config, other, p.pools)
		})
		if generated && config.Labels[machineconfig.RoleLabel] == pool.Name && !shared {
			p.remove(config)
		}
	}
	p.remove(pool)
}
