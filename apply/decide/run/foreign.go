package run

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// ReconcileForeignChanges opens a run for what others have changed in the guarded pools, and keeps that run in step with their renders.
func (p Planner) ReconcileForeignChanges() state.Result {
	run, changes := p.Status.Run, p.foreignChanges()
	switch {
	case !run.IsForeign():
		if len(changes) == 0 || p.Upgrading() != "" || run != nil && !p.commitGivesWay(changes) {
			return state.Continue()
		}
		return p.openForeign(changes)
	case run.RollingBack || run.Final:
		return state.Continue()
	case p.Upgrading() != "":
		return p.dropForeign("a cluster upgrade has begun, and ends the rollout of the change by others")
	case p.ActiveStage() != nil:
		return p.reviewActiveStage(changes)
	}
	return p.reviewPendingStages(changes)
}

// foreignChanges returns the guarded pools whose pending change is to be tried, in the order of their stages.
func (p Planner) foreignChanges() (changes []*v1alpha1.GuardedPool) {
	for i := range p.Status.Guarded {
		if guard := &p.Status.Guarded[i]; guard.HasPending() && !guard.HasFailed() && !p.goesWithAnothersCommit(guard) {
			changes = append(changes, guard)
		}
	}
	order := policy.StageOrder(p.Spec.Stages)
	slices.SortFunc(changes, func(a, b *v1alpha1.GuardedPool) int { return order(a.Name, b.Name) })
	return changes
}

// goesWithAnothersCommit reports whether another Rollout is at work on a pool, or is about to reboot its nodes anyway.
func (p Planner) goesWithAnothersCommit(guard *v1alpha1.GuardedPool) bool {
	if stage := p.Stage(guard.Name); stage != nil && stage.From != "" {
		return false
	}
	return slices.ContainsFunc(p.Others(), func(other *v1alpha1.Rollout) bool {
		status := &other.Status
		isDue := state.RunStateOf(status.Run) == state.Running && !other.Spec.Suspend && !apimeta.IsStatusConditionTrue(status.Conditions, meta.StalledCondition) &&
			slices.ContainsFunc(status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Pool == guard.Name })
		return status.WorksOn(guard.Name) || isDue && guard.Pending.Disruption.Drains() && !p.HasLeaked(guard)
	})
}

// reviewActiveStage plans anew once the pool under way has settled on another render. What other pools get waits for the stage's end.
func (p Planner) reviewActiveStage(changes []*v1alpha1.GuardedPool) state.Result {
	pool := p.ActiveStage().Pool
	switch guard := p.Status.GuardedPool(pool); {
	case !guard.IsInForce():
		return p.dropForeign("pool " + pool + " is no longer held")
	case guard.Render == p.PlannedRender(pool) || p.Now.Before(p.SettlesAt(guard)):
		return state.Continue()
	case slices.Contains(changes, guard):
		return p.openForeign(changes)
	case guard.HasFailed():
		p.RollBack("pool " + pool + " has a render again that has failed before")
	default:
		// Whoever takes a one-way change back has decided that the nodes can follow.
		p.Status.Run.Irreversible = false
		p.RollBack("the change to pool " + pool + " was taken back")
	}
	return state.Restart()
}

// reviewPendingStages runs before the first stage, and between two stages.
func (p Planner) reviewPendingStages(changes []*v1alpha1.GuardedPool) state.Result {
	pending := slices.DeleteFunc(slices.Clone(p.Status.Stages), func(stage v1alpha1.StageStatus) bool { return stage.Step == v1alpha1.StepDone })
	if !slices.ContainsFunc(pending, func(stage v1alpha1.StageStatus) bool { return stage.From != "" }) {
		// No object ties the pools together, so a pool that is done keeps its change, and the next canary can still go back.
		p.Status.Run.PastCanary, p.Status.Run.Irreversible = false, false
	}
	isPlanned := func(guard *v1alpha1.GuardedPool) bool {
		return guard.Render == p.PlannedRender(guard.Name)
	}
	switch {
	case len(pending) == 0, len(pending) == len(changes) && !slices.ContainsFunc(changes, func(guard *v1alpha1.GuardedPool) bool { return !isPlanned(guard) }):
		return state.Continue()
	case len(changes) > 0:
		return p.openForeign(changes)
	case !p.Status.HasBegun():
		return p.dropForeign("")
	}
	p.RollBack("the change to pool " + pending[0].Pool + " is no longer due")
	return state.Restart()
}

// PlannedRender returns the render that a foreign run is to give a pool.
func (m *Machine) PlannedRender(pool string) string {
	return cmp.Or(m.plannedPool(pool), &v1alpha1.PoolSummary{}).Render
}

func (m *Machine) plannedPool(pool string) *v1alpha1.PoolSummary {
	if i := slices.IndexFunc(m.Status.Plan.Pools, func(planned v1alpha1.PoolSummary) bool { return planned.Name == pool }); i >= 0 {
		return &m.Status.Plan.Pools[i]
	}
	return nil
}

// dropForeign ends a foreign run without an outcome, and gives the reason, if there is one, as a notice.
func (p Planner) dropForeign(why string) state.Result {
	p.transition(discarded, func() { p.Status.Run, p.Status.Summary, p.Status.WindowOverride = nil, v1alpha1.Summary{}, nil })
	if why == "" {
		return state.Restart()
	}
	return state.Noticing(v1alpha1.ReasonSuperseded, "%s", why).Then(state.Restart())
}

// openForeign opens a run whose base and target are the same set, so that it only moves nodes.
func (p Planner) openForeign(changes []*v1alpha1.GuardedPool) state.Result {
	if p.StoreFailure != "" && len(p.Status.Good) == 0 {
		return state.Continue()
	}
	run := &v1alpha1.Run{Foreign: true}
	if len(p.Status.Good) > 0 {
		run.Base = p.Status.Good[0].Key
	} else {
		run.Base = p.AddSet(p.objects.BaseFor(render.Set{}))
	}
	var summary v1alpha1.PlanSummary
	var sources []v1alpha1.ChangedSource
	digest := sha256.New()
	for _, guard := range changes {
		fmt.Fprintln(digest, guard.Name, guard.Render)
		summary.Pools, summary.Notes = append(summary.Pools, p.summarize(guard)), append(summary.Notes, notesOn(guard)...)
		sources = append(sources, guard.Pending.Sources...)
		if guard.Pending.OneWay {
			run.Approval = "the change is one-way"
		}
	}
	subject := v1alpha1.DescribeSources(render.FirstOfEach(sources, v1alpha1.ChangedSource.String))
	run.Target = v1alpha1.StoredSet{Key: run.Base, Digest: hex.EncodeToString(digest.Sum(nil)[:8]), Subject: fmt.Sprintf("%.300s", subject)}
	if old := p.Status.Run; old != nil && !old.Foreign && old.Approval == "" {
		p.Status.Approved = old.Target.Digest
	}
	return p.replace(run, summary).Then(state.Restart())
}

func (p Planner) summarize(guard *v1alpha1.GuardedPool) v1alpha1.PoolSummary {
	pending := guard.Pending
	counts := map[string]int32{}
	for _, source := range pending.Sources {
		counts[source.Action]++
	}
	return v1alpha1.PoolSummary{
		Name: guard.Name, Nodes: int32(len(p.Members(guard.Name))), Disruption: pending.Disruption, Cause: pending.Cause, OneWay: pending.OneWay,
		Added: counts["added"], Changed: counts["changed"], Removed: counts["removed"], Sources: pending.Sources, Render: guard.Render,
	}
}

// notesOn says what the hold costs, and what it cannot stop.
func notesOn(guard *v1alpha1.GuardedPool) (notes []string) {
	if policy.RunsEtcd(guard.Name) {
		notes = append(notes, "the ClusterOperator machine-config is Degraded until pool "+guard.Name+" has the change")
	}
	if slices.ContainsFunc(guard.Pending.Sources, func(source v1alpha1.ChangedSource) bool {
		return source.Manager == render.NodeTuningOperator || strings.HasPrefix(source.Manager, "PerformanceProfile ")
	}) {
		notes = append(notes, "TuneD has applied its sysctls and other live settings to all of pool "+guard.Name+" already, since no hold stops that")
	}
	return notes
}

// foreignFailure lists the pools of a foreign run that are not done, the failed one first.
func (m *Machine) foreignFailure(failed []string) (pools []v1alpha1.PoolDigest) {
	for _, stage := range m.Status.Stages {
		switch given := (v1alpha1.PoolDigest{Pool: stage.Pool, Digest: m.PlannedRender(stage.Pool)}); {
		case stage.Step == v1alpha1.StepDone:
		case len(failed) > 0 && stage.Pool == failed[0]:
			pools = slices.Insert(pools, 0, given)
		default:
			pools = append(pools, given)
		}
	}
	return pools
}
