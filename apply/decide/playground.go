package decide

import (
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

func (p *planner) playground(pool string) mco.Playground {
	return mco.Playground{Target: pool, Rollout: p.name, Release: p.Cluster.Release}
}

// inPlayground reports whether a node of the pool is on loan to this Rollout's playground.
func (p *planner) inPlayground(node *corev1.Node, pool string) bool {
	playground := p.playground(pool)
	if _, labelled := node.Labels[playground.NodeLabel()]; !labelled {
		return false
	}
	live := p.pool(playground.Name())
	return live == nil || p.marked(live)
}

// giveUpCanaries takes the workers out of the playground that one of the other pools selects: a node in two custom pools degrades.
func (p *planner) giveUpCanaries(pools []*mcfgv1.MachineConfigPool) {
	membership := mco.NewMembership(pools)
	for _, node := range p.Cluster.Nodes {
		if !render.InPlayground(node) && p.inPlayground(node, machineconfig.Worker) && membership.Pool(node) != machineconfig.Worker {
			p.leavePlayground(node, machineconfig.Worker)
		}
	}
}

func (p *planner) leavePlayground(node *corev1.Node, pool string) {
	returned := *node
	returned.Labels = without(node.Labels, p.playground(pool).NodeLabel())
	p.update(node, &returned)
}

// furnish makes the playground mirror the sources, and returns its rendered config once that reflects them.
func (p *planner) furnish(stage *v1alpha1.StageStatus, sources, reserve []*mcfgv1.MachineConfig, aimed render.Set) (string, flow) {
	playground := p.playground(stage.Pool)
	aimed.MachineConfigs = playground.Mirror(sources, reserve)
	want := aimed.Index()

	all := maps.Clone(want)
	maps.Copy(all, p.contentsOf(playground))
	var edits []edit
	for _, key := range all.Keys() {
		e := edit{p.live[key], want[key]}
		if e.live != nil && e.next != nil {
			e.next = edited(e.live, e.next)
		}
		if !same(e.live, e.next) || e.live.GetDeletionTimestamp() != nil {
			edits = append(edits, e)
		}
	}
	pool := p.pool(playground.Name())
	if pool == nil {
		// The pool comes after its configs, since an empty one degrades, and before the generators, which fail without it.
		edits = slices.DeleteFunc(edits, func(e edit) bool { return isGenerator(e.next) })
		edits = append(edits, edit{next: playground.Pool(named(p.runChange().after, stage.Pool))})
	}
	if len(edits) > 0 {
		p.commit(edits)
		if stage.Step == v1alpha1.StepRender {
			stage.Since = p.now()
		}
		return "", p.progress("preparing playground %s", playground.Name())
	}
	state := p.rendering(pool)
	if state.config == "" {
		return "", p.awaitRender(pool.Name, state)
	}
	return state.config, next
}

// contentsOf returns a playground's mirrors and generators.
func (p *planner) contentsOf(playground mco.Playground) render.Index {
	contents := render.Index{}
	for key, live := range p.live {
		if key.Kind != poolKind && live.GetLabels()[v1alpha1.PlaygroundLabel] == playground.Name() && p.marked(live) {
			contents[key] = live
		}
	}
	return contents
}
