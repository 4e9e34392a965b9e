package decide

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// marked reports whether a pool or a playground's object bears this Rollout's hold mark.
func (p *planner) marked(object metav1.Object) bool {
	return object.GetAnnotations()[v1alpha1.HoldAnnotation] == p.name
}

// holds reports whether the MCO leaves the pool's nodes to this Rollout.
func (p *planner) holds(pool *mcfgv1.MachineConfigPool) bool {
	return pool.Spec.Paused && p.marked(pool)
}

// holdings names the pools that this Rollout holds, playgrounds included.
func (p *planner) holdings() []string {
	var names []string
	for _, pool := range p.Cluster.Live.Pools {
		if p.holds(pool) {
			names = append(names, pool.Name)
		}
	}
	slices.Sort(names)
	return names
}

func pausedInGit(pool *mcfgv1.MachineConfigPool) bool {
	_, ok := pool.Annotations[v1alpha1.GitPauseAnnotation]
	return ok
}

func (p *planner) hold(pool *mcfgv1.MachineConfigPool) {
	held := pool.DeepCopy()
	held.Spec.Paused = true
	metav1.SetMetaDataAnnotation(&held.ObjectMeta, v1alpha1.HoldAnnotation, p.name)
	p.update(pool, held)
}

func (p *planner) release(pool *mcfgv1.MachineConfigPool) {
	released := pool.DeepCopy()
	released.Spec.Paused = pausedInGit(pool)
	delete(released.Annotations, v1alpha1.HoldAnnotation)
	p.update(pool, released)
	p.status.Held = excluding(p.status.Held, pool.Name)
}

// keepHolds pauses a pool again that someone else unpaused. The status knows of
// the hold too, because whatever lifts it may also remove its mark.
func (p *planner) keepHolds() flow {
	var held []string
	for _, pool := range p.Cluster.Live.Pools {
		lifted := !pool.Spec.Paused && (p.marked(pool) || slices.Contains(p.status.Held, pool.Name))
		if lifted {
			p.announce(v1alpha1.ReasonHoldLifted, "someone unpaused pool %s; Perch holds it again", pool.Name)
			p.hold(pool)
		}
		if lifted || p.holds(pool) {
			held = append(held, pool.Name)
		}
	}
	slices.Sort(held)
	p.status.Held = held
	p.giveUpCanaries(p.pools)
	return p.unlessWritten()
}

// awaitHoldable waits for a pool that someone else has paused.
func (p *planner) awaitHoldable(pool *mcfgv1.MachineConfigPool) flow {
	holder := pool.Annotations[v1alpha1.HoldAnnotation]
	switch {
	case !pool.Spec.Paused || holder == p.name:
		return next
	case holder != "":
		return p.wait(v1alpha1.ReasonAwaitingTurn, "pool %s is held by Rollout %s", pool.Name, holder)
	case pausedInGit(pool) && pool.Labels[v1alpha1.OwnerLabel] == p.name:
		return next
	}
	return p.wait(v1alpha1.ReasonPoolPaused, "someone else paused pool %s; waiting until they unpause it", pool.Name)
}

// awaitCalm waits for a pool that is paused by someone else, degraded, or being updated by the MCO.
func (p *planner) awaitCalm(pool *mcfgv1.MachineConfigPool) flow {
	if p.holds(pool) {
		return next
	}
	if flow := p.awaitHoldable(pool); flow != next || pool.Spec.Paused {
		return flow
	}
	// A pool whose render cannot be trusted could be held, but never released.
	if state := p.rendering(pool); state.failure != "" {
		return p.wait(v1alpha1.ReasonPoolBusy, "pool %s is already degraded: %s", pool.Name, state.failure)
	} else if state.config == "" {
		return p.wait(v1alpha1.ReasonPoolBusy, "the MCO has yet to render pool %s as its sources stand", pool.Name)
	}
	for _, node := range p.members[pool.Name] {
		switch {
		case p.inPlayground(node, pool.Name) || p.moveOf(node.Name) != nil:
		case policy.Degraded(node):
			return p.wait(v1alpha1.ReasonPoolBusy, "pool %s is already degraded: node %s is %s", pool.Name, node.Name, node.Annotations[machineconfig.State])
		case !policy.On(node, pool.Spec.Configuration.Name) || !policy.Idle(node):
			return p.wait(v1alpha1.ReasonPoolBusy, "the MCO is still updating pool %s", pool.Name)
		}
	}
	return next
}
