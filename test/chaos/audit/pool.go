package audit

import (
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const playgroundPrefix = "perch-"

type pool struct {
	*mcfgv1.MachineConfigPool
	pausedBy author
	// rollout is the last for which Perch worked on the pool. Taken is set from then until that Rollout's run ends.
	rollout *rollout
	taken   bool
	// passed holds the hashes that a canary has run for the whole soak, in this run.
	passed map[string]content
	// leftToUpgrade is the held pool's content, if it had passed when an upgrade began. That adds the new release with no canary.
	leftToUpgrade *content
	// good holds the last good content, and what all the pool's nodes have taken since.
	good map[content]bool
	last content
	// lastConfig is the rendered config that had the last good content.
	lastConfig string
	// everGood holds all that a run has ended with, and what the pool was released with while it had no nodes.
	everGood map[content]bool
	// tried names the nodes that this run has sent to other bytes.
	tried map[string]bool
	// candidate is what Perch last sent a node to for the run's present target, if that is not good yet.
	candidate *candidate
	// largest is the most nodes that it had when this run sent one.
	largest int
	// firstSent and lastSent are when the first and the latest of them were sent.
	firstSent, lastSent time.Time
	// firstChanged is when this run first gave a node anything, even if only labels or taints.
	firstChanged time.Time
	// Until Perch next holds it, the pool is the MCO's: after a person's edit, and in an upgrade.
	tampered, upgraded bool
}

func newPool(object *mcfgv1.MachineConfigPool) *pool {
	return &pool{
		MachineConfigPool: object, rollout: newRollout(),
		passed: map[string]content{}, good: map[content]bool{}, everGood: map[content]bool{}, tried: map[string]bool{},
	}
}

func (a *Auditor) seePool(w Write) {
	before, after := sides[*mcfgv1.MachineConfigPool](w)
	name := w.Object().GetName()
	if before == nil {
		a.noteTurn(name, w) // A playground takes its pool's turn before it is there.
		a.pools[name] = newPool(after)
	}
	if after == nil {
		delete(a.pools, name)
	} else {
		a.noteTurn(name, w)
		a.pools[name].MachineConfigPool = after
		a.seePause(a.pools[name], before != nil && before.Spec.Paused, w)
	}
	a.membership = mco.NewMembership(a.ownPools())
	for _, node := range a.nodes {
		was := node.pool
		// The plan could not send it straight to its new pool, so it takes the change once in each.
		if node.pool = a.poolOf(node.Node); node.pool != was && node.unplanned {
			node.advancedTo = ""
		}
	}
}

// ownPools returns the cluster's pools without the playgrounds.
func (a *Auditor) ownPools() (own []*mcfgv1.MachineConfigPool) {
	for _, pool := range a.pools {
		if !render.InPlayground(pool) {
			own = append(own, pool.MachineConfigPool)
		}
	}
	return own
}

func (a *Auditor) seePause(p *pool, was bool, w Write) {
	switch {
	case p.Spec.Paused == was:
		// A pool that stays held only for deferred nodes goes to the next Rollout that needs it. Taking any other hold gives no right to lift it.
		if holder := a.rollouts[p.pausedBy.rollout]; was && w.By == Perch && p.Annotations[v1alpha1.HoldAnnotation] == w.For && holder != nil && holder.Status.HoldsAtRest(p.Name) {
			p.pausedBy = w.author()
		}
	case p.Spec.Paused:
		if p.pausedBy = w.author(); w.By == Perch {
			p.tampered, p.upgraded = false, false
		}
	case w.By == Person && p.pausedBy.by == Perch:
		a.tamper(func(other *pool) bool { return other == p })
	default:
		p.leftToUpgrade = nil
		p.upgraded = p.upgraded || a.upgrading
		// With no node to try it, whatever the pool has is all that there is.
		if len(a.members(p.Name)) == 0 {
			content := a.contentOf(p.Spec.Configuration.Name)
			p.good[content], p.everGood[content] = true, true
		}
	}
}

// tamper notes that a person went round Perch. Its reaction may lose the race with the MCO.
func (a *Auditor) tamper(reaches func(*pool) bool) {
	for _, pool := range a.pools {
		pool.tampered = pool.tampered || (reaches(pool) && (!pool.Spec.Paused || pool.pausedBy.by != Perch))
	}
	for _, r := range a.rollouts {
		r.mayHalt = true
	}
}

func (a *Auditor) playgroundOf(pool *pool) *pool { return a.pools[playgroundPrefix+pool.Name] }

func (a *Auditor) isTampered(pool *pool) bool {
	playground := a.playgroundOf(pool)
	return pool.tampered || (playground != nil && playground.tampered)
}

func (a *Auditor) members(pool string) (members []*node) {
	for _, node := range a.nodes {
		if node.pool == pool && !render.InPlayground(node) {
			members = append(members, node)
		}
	}
	return members
}

// noteProgress records what the canaries have passed by now, and what whole pools have taken.
func (a *Auditor) noteProgress() {
	for _, node := range a.nodes {
		pool := a.pools[node.pool]
		if pool == nil || pool.rollout.Status.Run == nil || !node.runsWell() {
			continue
		}
		content := a.contentOf(node.current())
		// A status keeps whole seconds, so a soak may end up to one early.
		if soaked := a.now.Sub(node.arrived)+time.Second >= pool.soak(); soaked && (!content.failsCheck() || pool.skipsCanary()) {
			pool.passed[machineconfig.Hash(node.current())] = content
			if !pool.good[content] && a.allRun(pool.Name, content) {
				pool.good[content] = true
			}
		}
	}
}

func (a *Auditor) allRun(pool string, c content) bool {
	for _, node := range a.members(pool) {
		if a.contentOf(node.current()) != c {
			return false
		}
	}
	return true
}

func (p *pool) hasPassed(c content) bool {
	for _, passed := range p.passed {
		if passed == c {
			return true
		}
	}
	return false
}

func (p *pool) stage() v1alpha1.Stage {
	for _, stage := range p.rollout.Spec.Stages {
		if stage.Pool == p.Name {
			return stage
		}
	}
	return v1alpha1.Stage{}
}

func (a *Auditor) canaryCount(pool *pool) int {
	return a.scaled(pool.stage().Canary.Nodes, pool.Name, true)
}

func (p *pool) skipsCanary() bool { return p.stage().Canary.Strategy == v1alpha1.NoCanary }

func (p *pool) soak() time.Duration {
	switch soak := p.stage().Canary.Soak; {
	case p.skipsCanary():
		return 0
	case soak == "":
		return 10 * time.Minute
	default:
		return soak.Value()
	}
}

// scaled reads a number or a percentage of a pool's nodes, which is 1 at least.
func (a *Auditor) scaled(value *intstr.IntOrString, pool string, roundUp bool) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(value, len(a.members(pool)), roundUp)
	return max(count, 1)
}
