package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/mco"
	"nodeperch.dev/perch/api/v1alpha1"
)

// Plan says what going from one set to another does to a cluster.
type Plan struct {
	// Pools are the affected pools, by name.
	Pools []PoolPlan
	// Objects are all that differ, whether or not a node notices.
	Objects []ObjectChange
	// Notes are warnings.
	Notes []string
}

// PoolPlan says what the nodes of one pool go through.
type PoolPlan struct {
	Change
	Name string
	// Nodes is how many it has afterwards, and Joining how many of them come from another pool.
	Nodes, Joining int
	// OneWay is set when the change cannot be undone.
	OneWay bool
	// Objects are the changed objects that reach the pool.
	Objects []ObjectChange

	// before and after are the two ends of the worst passage into the pool.
	before, after *poolRender
	merger        *Merger
	pastProblems  Problems
}

// Between compares the cluster with from in force to the cluster with to in force. Both sets are resolved.
// The error is Problems. The plan is never nil, so that it can show what a refused change would do.
func Between(c *Cluster, from, to Set) (*Plan, error) {
	p := newPlanner(c, from, to)
	return p.run(func(plan *PoolPlan, pool *mcfgv1.MachineConfigPool) {
		p.planRules(plan, pool, from, to)
	})
}

// AgainstLive is Between from what is live: the objects of the named Rollout, and the namesakes of those in the set.
func AgainstLive(c *Cluster, rollout string, to Set) (*Plan, error) {
	wanted := to.Index()
	from := c.Live.Filter(func(live Object) bool {
		return Owns(rollout, live) && !InPlayground(live) || wanted[KeyOf(live)] != nil
	})
	var notes []string
	for live := range from.All() {
		if manager := Manager(live, rollout); manager != "" {
			notes = append(notes, fmt.Sprintf("%s is managed by %s, and is refused until it is handed over; see perch adopt", KeyOf(live), manager))
		}
	}
	p := newPlanner(c, from, to)
	p.plan.Notes = notes
	return p.run(func(plan *PoolPlan, pool *mcfgv1.MachineConfigPool) {
		before, after := p.dressMembers(pool, to.Nodes, rollout)
		p.planMarks(plan, before, after)
	})
}

// planner holds the work of one plan.
type planner struct {
	moves
	cluster       *Cluster
	from, to      Index
	before, after *scene
	changes       map[Key]ObjectChange
	plan          Plan
	problems      Problems
	// pastUnknown is set when nothing says which objects are new.
	pastUnknown bool
	// pastProblems are those for which the earlier state is refused.
	pastProblems Problems
}

func newPlanner(c *Cluster, from, to Set) *planner {
	from, to = c.asWritten(from), c.asWritten(to)
	p := &planner{cluster: c, from: from.Index(), to: to.Index()}
	for _, pool := range from.Pools {
		if mco.IsBuiltIn(pool.Name) && p.to[KeyOf(pool)] == nil {
			to.Pools = append(to.Pools, pool)
			delete(p.from, KeyOf(pool))
		}
	}
	for _, pool := range to.Pools {
		if live := Named(c.Live.Pools, pool.Name); live != nil && mco.IsBuiltIn(pool.Name) && Named(from.Pools, pool.Name) == nil {
			from.Pools = append(slices.Clip(from.Pools), live)
			p.from[KeyOf(live)] = live
		}
	}
	managed := from.Index()
	maps.Copy(managed, p.to)

	merger := &Merger{onPlatform: true}
	p.before, p.after = newScene(c, merger, managed, from), newScene(c, merger, managed, to)
	// A real generated config and a predicted one cannot be compared, so both sides are predicted.
	generated := p.before.generated()
	maps.Copy(generated, p.after.generated())
	p.before.predictGenerated(generated)
	p.after.predictGenerated(generated)
	p.changes = objectChanges(p.from, p.to)
	p.plan.Objects = slices.SortedFunc(maps.Values(p.changes), ObjectChange.compare)
	p.followNodes()
	return p
}

func (p *planner) run(relabel func(*PoolPlan, *mcfgv1.MachineConfigPool)) (*Plan, error) {
	p.problems = append(p.problems, p.after.problems...)
	p.checkObjects()
	for _, pool := range slices.SortedFunc(slices.Values(p.after.Pools), ByName) {
		plan := p.planPool(pool)
		relabel(&plan, pool)
		if plan.Empty {
			continue
		}
		if slices.Contains(p.cluster.Layered, pool.Name) {
			p.problems = append(p.problems, Problem{
				Object: KeyOf(pool), Cause: "this pool is layered (it has a MachineOSConfig), and Perch cannot stage a change to it",
				Fix: "keep the change to other pools",
			})
		}
		p.plan.Pools = append(p.plan.Pools, plan)
	}
	p.noteUnmatched()
	p.plan.Notes = firstOfEach(p.plan.Notes, func(note string) string { return note })
	return &p.plan, asError(p.problems)
}

// asError returns the problems, each once, or nil.
func asError(problems Problems) error {
	if len(problems) == 0 {
		return nil
	}
	return Problems(firstOfEach(problems, Problem.String))
}

func (p *planner) planPool(pool *mcfgv1.MachineConfigPool) PoolPlan {
	plan := PoolPlan{
		Change: Change{Disruption: v1alpha1.DisruptionNone, Empty: true},
		Name:   pool.Name, Nodes: len(p.members[pool.Name]), Objects: p.reaching(pool), merger: p.after.merger, pastProblems: p.pastProblems,
	}
	// Any pool's labels, selectors or stream may bear on this one.
	poolsChange := slices.ContainsFunc(p.plan.Objects, func(change ObjectChange) bool { return change.Kind == KeyOf(pool).Kind })
	if len(plan.Objects) == 0 && !poolsChange {
		return plan
	}
	problems := p.after.check(pool)
	p.problems = append(p.problems, problems...)
	p.noteOverrides(pool.Name)
	p.checkInheritedCompression(p.after.render(pool.Name))
	if len(p.after.render(pool.Name).problems) > 0 {
		return plan
	}
	if Named(p.before.Pools, pool.Name) != nil {
		p.addPassage(&plan, pool.Name)
	}
	for _, source := range slices.Sorted(maps.Keys(p.arrivals[pool.Name])) {
		plan.Joining += p.arrivals[pool.Name][source]
		p.addPassage(&plan, source)
	}
	plan.OneWay = plan.OneWay || slices.ContainsFunc(plan.Objects, func(change ObjectChange) bool {
		return isIrreversible(p.from[change.Key]) || isIrreversible(p.to[change.Key])
	})
	if !plan.Empty {
		p.noteImage(pool.Name)
	}
	return plan
}

// addPassage judges what happens to a node that is in the source pool before, and in the plan's pool after.
func (p *planner) addPassage(plan *PoolPlan, source string) {
	before, after := p.before.render(source), p.after.render(plan.Name)
	if len(before.problems) > 0 {
		p.note("pool %s does not render as things stand, so its nodes may run an older config than this plan starts from", source)
	}
	change, err := disrupt(before.nodeConfig, after.nodeConfig, p.cluster.Policy())
	p.noteOlderDisruption(plan.Name, change, before, after)
	p.checkHashes(before, after)
	obstacles := p.obstacles(before, after)
	switch {
	case len(obstacles) > 0 && source != plan.Name && len(p.cluster.Nodes) == 0:
		p.note("no running node can move from pool %s to %s: %s", source, plan.Name, obstacles[0].cause)
	case len(obstacles) > 0:
		change = Change{Disruption: v1alpha1.DisruptionIrreconcilable, Cause: obstacles[0].String()}
		p.refuseObstacles(obstacles, before, after, source, plan.Name)
	case err != nil:
		problem := p.after.blameFile(after, registriesConf)
		problem.Cause, problem.Fix = err.Error(), "keep it valid and uncompressed"
		p.problems = append(p.problems, problem)
	default:
		plan.OneWay = plan.OneWay || !change.Empty && len(p.obstacles(after, before)) > 0
	}
	if !change.Empty && (plan.Empty || severity(change.Disruption) > severity(plan.Disruption)) {
		plan.Change, plan.before, plan.after = change, before, after
	}
}

// reaching returns the changed objects that are, or were, among a pool's sources.
func (p *planner) reaching(pool *mcfgv1.MachineConfigPool) []ObjectChange {
	earlier := cmp.Or(Named(p.before.Pools, pool.Name), Named(p.before.Pools, mco.Worker), pool)
	var changes []ObjectChange
	for _, change := range p.plan.Objects {
		old, current := p.from[change.Key], p.to[change.Key]
		_, sendsNodes := p.arrivals[pool.Name][change.Name]
		if _, isPool := cmp.Or(old, current).(*mcfgv1.MachineConfigPool); isPool {
			if change.Name == pool.Name || sendsNodes {
				changes = append(changes, change)
			}
		} else if old != nil && Touches(old, earlier, p.before.Pools) || current != nil && Touches(current, pool, p.after.Pools) {
			changes = append(changes, change)
		}
	}
	return changes
}

func (p *planner) note(format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(format, args...))
}
