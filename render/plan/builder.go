package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// builder holds the work of one plan.
type builder struct {
	migrations
	cluster       *mco.Cluster
	from, to      render.Index
	before, after *clusterView
	changes       map[render.Key]ObjectChange
	plan          Plan
	problems      render.Problems
	// policy is the one under which the nodes take the change. With policyLast, the due policy is written after that.
	policy     operatorv1.NodeDisruptionPolicyClusterStatus
	policyLast bool
	// pastUnknown is set when nothing says which objects are new.
	pastUnknown bool
	// pastProblems are the problems of the earlier state.
	pastProblems render.Problems
}

func newBuilder(c *mco.Cluster, from, to render.Set) *builder {
	c, from, to = withDuePolicy(c, from, to), c.AsWritten(from), c.AsWritten(to)
	p := &builder{cluster: c, from: from.Index(), to: to.Index(), policy: c.Policy()}
	for _, pool := range from.Pools {
		if machineconfig.IsBuiltIn(pool.Name) && p.to[render.KeyOf(pool)] == nil {
			to.Pools = append(to.Pools, pool)
			delete(p.from, render.KeyOf(pool))
		}
	}
	for _, pool := range to.Pools {
		if live := render.Named(c.Live.Pools, pool.Name); live != nil && machineconfig.IsBuiltIn(pool.Name) && render.Named(from.Pools, pool.Name) == nil {
			from.Pools = append(slices.Clip(from.Pools), live)
			p.from[render.KeyOf(live)] = live
		}
	}
	managed := from.Index()
	maps.Copy(managed, p.to)

	merger := &mco.Merger{OnPlatform: true}
	p.before, p.after = newClusterView(c, merger, managed, from), newClusterView(c, merger, managed, to)
	// A real generated config and a predicted one cannot be compared, so both sides are predicted.
	generated := p.before.generated()
	maps.Copy(generated, p.after.generated())
	p.before.predictGenerated(generated)
	p.after.predictGenerated(generated)
	p.changes = objectChanges(p.from, p.to)
	p.plan.Objects = slices.SortedFunc(maps.Values(p.changes), ObjectChange.compare)
	p.planMirrors(to)
	p.computeMigrations()
	return p
}

func (p *builder) run(relabel func(*Pool, *mcfgv1.MachineConfigPool)) (*Plan, error) {
	p.problems = append(p.problems, p.after.problems...)
	p.checkObjects()
	p.checkContents()
	for _, pool := range slices.SortedFunc(slices.Values(p.after.Pools), render.ByName) {
		plan := p.planPool(pool)
		relabel(&plan, pool)
		if plan.Empty {
			continue
		}
		p.plan.Pools = append(p.plan.Pools, plan)
	}
	p.notePolicy()
	p.noteUnmatched()
	p.plan.Warnings = render.FirstOfEach(p.plan.Warnings, render.Problem.String)
	p.plan.Notes = render.FirstOfEach(p.plan.Notes, func(note string) string { return note })
	return &p.plan, asError(p.problems)
}

// asError returns the problems, each once, or nil.
func asError(problems render.Problems) error {
	if len(problems) == 0 {
		return nil
	}
	return render.Problems(render.FirstOfEach(problems, render.Problem.String))
}

func (p *builder) planPool(pool *mcfgv1.MachineConfigPool) Pool {
	plan := Pool{
		Change: mco.Change{Disruption: v1alpha1.DisruptionNone, Empty: true},
		Name:   pool.Name, Nodes: len(p.members[pool.Name]), Objects: p.changesAffecting(pool), merger: p.after.merger, pastProblems: p.pastProblems,
		Members: p.members[pool.Name], MaxUnavailable: pool.Spec.MaxUnavailable,
	}
	// A change to any pool's labels, selectors or image stream may affect this pool.
	poolsChange := slices.ContainsFunc(p.plan.Objects, func(change ObjectChange) bool { return change.Kind == render.KeyOf(pool).Kind })
	if len(plan.Objects) == 0 && !poolsChange {
		return plan
	}
	problems := p.after.check(pool)
	p.problems = append(p.problems, problems...)
	p.noteOverrides(pool.Name)
	p.warnOfLostKubeletSettings(pool.Name)
	p.checkInheritedCompression(p.after.render(pool.Name))
	if len(p.after.render(pool.Name).problems) > 0 {
		return plan
	}
	if render.Named(p.before.Pools, pool.Name) != nil {
		p.addTransition(&plan, pool.Name)
	}
	for _, source := range slices.Sorted(maps.Keys(p.arrivals[pool.Name])) {
		plan.Joining += p.arrivals[pool.Name][source]
		p.addTransition(&plan, source)
	}
	plan.OneWay = plan.OneWay || slices.ContainsFunc(plan.Objects, func(change ObjectChange) bool {
		return render.IsIrreversible(p.from[change.Key]) || render.IsIrreversible(p.to[change.Key])
	})
	p.noteMirrors(&plan)
	if !plan.Empty {
		p.noteImage(pool.Name)
		p.noteLayering(&plan)
		p.noteRepairs(&plan)
	}
	return plan
}

// addTransition judges what happens to a node that is in the source pool before, and in the plan's pool after.
func (p *builder) addTransition(plan *Pool, source string) {
	before, after := p.before.render(source), p.after.render(plan.Name)
	if len(before.problems) > 0 {
		p.warn(render.Problem{Cause: "pool " + source + " does not render as things stand, so its nodes may run an older config than this plan starts from"})
	}
	change, err := mco.DisruptUnchecked(before.NodeConfig, after.NodeConfig, p.policy)
	if p.getsNewImage(source, plan.Name, change) {
		change, plan.newImage = change.WithNewImage(), true
	}
	p.noteOlderDisruption(plan.Name, change, before, after)
	p.checkHashes(before, after)
	obstacles := p.obstacles(before, after)
	switch {
	case len(obstacles) > 0 && source != plan.Name && len(p.cluster.Nodes) == 0:
		p.warn(render.Problem{
			Object: render.PoolKey(plan.Name), Cause: fmt.Sprintf("no running node can move from pool %s to %s: %s", source, plan.Name, obstacles[0].Cause),
		})
	case len(obstacles) > 0:
		change = mco.Change{Disruption: v1alpha1.DisruptionIrreconcilable, Cause: obstacles[0].String()}
		p.refuseObstacles(obstacles, before, after, source, plan.Name)
	case err != nil:
		problem := p.after.blameFile(after, mco.RegistriesConf)
		problem.Cause, problem.Fix = err.Error(), "keep it valid and uncompressed"
		p.problems = append(p.problems, problem)
	default:
		plan.OneWay = plan.OneWay || !change.Empty && len(p.obstacles(after, before)) > 0
	}
	if !change.Empty && (plan.Empty || change.Disruption.Severity() > plan.Disruption.Severity()) {
		plan.Change, plan.before, plan.after = change, before, after
	}
}

// changesAffecting returns the changed objects that are, or were, among a pool's sources.
func (p *builder) changesAffecting(pool *mcfgv1.MachineConfigPool) []ObjectChange {
	earlier := cmp.Or(render.Named(p.before.Pools, pool.Name), render.Named(p.before.Pools, machineconfig.Worker), pool)
	var changes []ObjectChange
	for _, change := range p.plan.Objects {
		old, current := p.from[change.Key], p.to[change.Key]
		_, sendsNodes := p.arrivals[pool.Name][change.Name]
		if _, isPool := cmp.Or(old, current).(*mcfgv1.MachineConfigPool); isPool {
			if change.Name == pool.Name || sendsNodes {
				changes = append(changes, change)
			}
		} else if old != nil && mco.Touches(old, earlier, p.before.Pools) || current != nil && mco.Touches(current, pool, p.after.Pools) {
			changes = append(changes, change)
		}
	}
	return changes
}

func (p *builder) warn(warnings ...render.Problem) {
	p.plan.Warnings = append(p.plan.Warnings, warnings...)
}

func (p *builder) note(format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(format, args...))
}
