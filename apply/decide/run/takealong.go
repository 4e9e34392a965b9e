package run

import (
	"cmp"
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

const takesOneWayChangeAlong = "the commit takes along a one-way change by others"

// Guards says what others have changed in the guarded pools.
type Guards interface {
	HasOneWayChange(pool string) bool
	// ChangeByOthers returns nil if there is no such change. Nothing is known while the pool has no current render.
	ChangeByOthers(pool string) (change *v1alpha1.PendingChange, known bool)
}

// TakeAlong enters in a commit's plan what others have changed in its guarded pools, since the commit's reboot brings that to the nodes.
// A one-way change among those makes the pool's stage one-way, and no node gets it until a person has approved that.
func (m *Machine) TakeAlong(guards Guards) (result state.Result) {
	run := m.Status.Run
	if run.Foreign {
		return result
	}
	for i := range m.Status.Stages {
		if stage := &m.Status.Stages[i]; m.Guard(stage.Pool) != nil && stage.Step != v1alpha1.StepDone {
			m.noteOneWay(stage, guards.HasOneWayChange(stage.Pool))
			result = result.Then(m.noteChange(stage.Pool, guards))
		}
	}
	m.Status.Plan.TakenAlong = describeTakenAlong(m.Status.Plan.Pools)
	if run.Approval == takesOneWayChangeAlong && !slices.ContainsFunc(m.Status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.OneWayByOthers }) {
		run.Approval = ""
	}
	// A stage that has yet to begin waits later, after the steps that release pools. An upgrade needs those, and moves the nodes itself.
	if stage := m.ActiveStage(); stage != nil && stage.OneWayByOthers && m.Upgrading() == "" {
		return result.Then(m.WaitForApproval())
	}
	return result
}

// noteOneWay lets a stage go back again if the one-way change is withdrawn before it has reached a node.
func (m *Machine) noteOneWay(stage *v1alpha1.StageStatus, oneWay bool) {
	switch run := m.Status.Run; {
	case oneWay && !stage.OneWayByOthers:
		stage.OneWay, stage.OneWayByOthers, run.Approval = true, true, cmp.Or(run.Approval, takesOneWayChangeAlong)
	case !oneWay && stage.OneWayByOthers && !run.Irreversible:
		stage.OneWay, stage.OneWayByOthers = cmp.Or(m.plannedPool(stage.Pool), &v1alpha1.PoolSummary{}).OneWay, false
	}
}

// noteChange makes a pool's plan say what its nodes go through for the commit and the change by others together, since the windows
// and every view go by the plan. The commit's own part is kept, because the others may take their change back.
func (m *Machine) noteChange(pool string, guards Guards) state.Result {
	planned := m.plannedPool(pool)
	change, known := guards.ChangeByOthers(pool)
	if planned == nil || !known {
		return state.Continue()
	}
	was := *planned
	if was.OwnDisruption != "" {
		planned.Disruption, planned.Cause = was.OwnDisruption, was.OwnCause
	}
	planned.OwnDisruption, planned.OwnCause, planned.Sources = "", "", nil
	if change != nil {
		planned.OwnDisruption, planned.OwnCause, planned.Sources = planned.Disruption, planned.Cause, slices.Clone(change.Sources)
		if change.Disruption.Severity() > planned.Disruption.Severity() {
			planned.Disruption, planned.Cause = change.Disruption, change.Cause
		}
	}
	switch {
	case planned.Disruption == was.Disruption && planned.OwnDisruption == was.OwnDisruption && slices.Equal(planned.Sources, was.Sources):
		return state.Continue()
	case change == nil:
		return state.Noticing(v1alpha1.ReasonForeignChange, "what others had changed in pool %s (%s) no longer goes with %s",
			pool, v1alpha1.DescribeSources(was.Sources), m.Status.Run)
	}
	return state.Noticing(v1alpha1.ReasonForeignChange, "others have changed pool %s (%s); that goes to the nodes together with %s, with disruption %s",
		pool, v1alpha1.DescribeSources(planned.Sources), m.Status.Run, planned.Disruption)
}

// describeTakenAlong returns "" if no pool has a change by others.
func describeTakenAlong(pools []v1alpha1.PoolSummary) string {
	if !slices.ContainsFunc(pools, func(pool v1alpha1.PoolSummary) bool { return pool.OwnDisruption != "" }) {
		return ""
	}
	var sources []v1alpha1.ChangedSource
	for _, pool := range pools {
		sources = append(sources, pool.Sources...)
	}
	return fmt.Sprintf("%.300s", v1alpha1.DescribeSources(render.FirstOfEach(sources, v1alpha1.ChangedSource.String)))
}
