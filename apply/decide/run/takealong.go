package run

import (
	"cmp"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

const takesOneWayChangeAlong = "the commit takes along a one-way change by others"

// TakeAlong enters in a commit's plan what others have changed in its guarded pools, since the commit's reboot brings that to the nodes.
// A one-way change among those makes the pool's stage one-way, and no node gets it until a person has approved that.
func (m *Machine) TakeAlong(isOneWay func(pool string) bool) (result state.Result) {
	run := m.Status.Run
	if run.Foreign {
		return result
	}
	for i := range m.Status.Stages {
		if stage := &m.Status.Stages[i]; m.Guard(stage.Pool) != nil && stage.Step != v1alpha1.StepDone {
			m.noteOneWay(stage, isOneWay(stage.Pool))
			result = result.Then(m.noteSources(stage))
		}
	}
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

func (m *Machine) noteSources(stage *v1alpha1.StageStatus) state.Result {
	planned, pending := m.plannedPool(stage.Pool), cmp.Or(m.Guard(stage.Pool).Pending, &v1alpha1.PendingChange{})
	if planned == nil || slices.Equal(planned.Sources, pending.Sources) {
		return state.Continue()
	}
	if planned.Sources = slices.Clone(pending.Sources); len(planned.Sources) == 0 {
		return state.Continue()
	}
	return state.Noticing(v1alpha1.ReasonForeignChange, "others have changed pool %s (%s), with disruption %s; that goes to the nodes together with %s",
		stage.Pool, v1alpha1.DescribeSources(planned.Sources), pending.Disruption, m.Status.Run)
}
