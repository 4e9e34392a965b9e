package decide

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// The MCO regenerates a config at once and renders it 5 s later. A render that has not changed by now will not.
const regenerationTime = 30 * time.Second

// write holds each pool that the edits touch, and then makes them.
func (p *planner) write(edits []edit) flow {
	touched := p.touchedBy(edits)
	for _, pool := range touched {
		if flow := p.awaitHoldable(pool); flow != next {
			return flow
		}
	}
	for _, pool := range touched {
		if !p.holds(pool) {
			p.hold(pool)
		}
	}
	// Pools go first and alone, since they decide what the other objects touch.
	ofPools := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.key().Kind != poolKind })
	if len(ofPools) > 0 {
		p.giveUpCanaries(p.poolsAfter(ofPools))
	}
	switch {
	case len(ofPools) > 0 && len(p.decision.Writes) > 0:
		return stop
	case len(ofPools) > 0:
		edits = ofPools
	}

	p.commit(edits)
	if slices.ContainsFunc(edits, regenerates) {
		p.distrust(touched)
	}
	if stage := p.active(); stage != nil && stage.Step == v1alpha1.StepRender {
		stage.Since = p.now()
	}
	if p.advancing() || p.undoing() {
		p.progress("writing the objects")
	}
	return stop
}

// commit makes edits, but creates no generator while another is going: its finalizer may delete what the new one generates.
func (p *planner) commit(edits []edit) {
	going := func(e edit) bool { return e.live != nil && (e.next == nil || e.live.GetDeletionTimestamp() != nil) }
	clearing := slices.ContainsFunc(edits, func(e edit) bool { return going(e) && isGenerator(e.live) })
	for _, e := range edits {
		switch {
		case e.live == nil && clearing && isGenerator(e.next):
		case e.live == nil:
			p.create(e.next)
		case e.live.GetDeletionTimestamp() != nil:
		case e.next == nil || p.changesRole(e):
			p.remove(e.live)
		default:
			p.update(e.live, e.next)
		}
	}
}

// changesRole reports whether an edit moves one of this Rollout's MachineConfigs to other pools. The MCO does not notice
// an edit to labels alone, and never tells the pool that loses the config, so Perch deletes it and then creates it again.
func (p *planner) changesRole(e edit) bool {
	_, isConfig := e.live.(*mcfgv1.MachineConfig)
	return isConfig && p.owns(e.live) && e.live.GetLabels()[machineconfig.RoleLabel] != e.next.GetLabels()[machineconfig.RoleLabel]
}

// touchedBy returns the pools whose sources or nodes the edits change.
func (p *planner) touchedBy(edits []edit) []*mcfgv1.MachineConfigPool {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return harmless(e.live, e.next) })
	moved := map[string]bool{}
	if slices.ContainsFunc(edits, func(e edit) bool { return e.key().Kind == poolKind }) {
		for way := range p.migrations(p.pools, p.poolsAfter(edits)) {
			moved[way.from], moved[way.to] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.pools), func(pool *mcfgv1.MachineConfigPool) bool {
		return !moved[pool.Name] && !slices.ContainsFunc(edits, func(e edit) bool {
			return feeds(e.live, pool.Name, p.pools) || feeds(e.next, pool.Name, p.pools)
		})
	})
}

// poolsAfter returns the cluster's pools as the edits leave them.
func (p *planner) poolsAfter(edits []edit) []*mcfgv1.MachineConfigPool {
	reshaped := render.Index{}
	for _, e := range edits {
		if e.key().Kind == poolKind {
			reshaped[e.key()] = e.next
		}
	}
	return p.poolsWith(reshaped, nil)
}

func regenerates(e edit) bool {
	return e.live != nil && e.next != nil && isGenerator(e.live) && !sameSpec(e.live, e.next)
}

// distrust notes the pools' present renders. The MCO can report a generator done before
// it has rewritten the generated config, and until then those renders look current.
func (p *planner) distrust(pools []*mcfgv1.MachineConfigPool) {
	outdated := &v1alpha1.Outdated{Until: metav1.NewTime(p.now().Add(regenerationTime))}
	for _, pool := range pools {
		outdated.Configs = append(outdated.Configs, pool.Spec.Configuration.Name)
	}
	p.status.Outdated = outdated
}
