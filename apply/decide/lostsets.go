package decide

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

// StoredKeys returns the keys of the sets that a status needs.
func StoredKeys(status *v1alpha1.RolloutStatus) []string {
	var keys []string
	for _, good := range status.Good {
		keys = append(keys, good.Key)
	}
	if status.Run != nil {
		keys = append(keys, status.Run.Base, status.Run.Target.Key)
	}
	if status.Pin != nil {
		keys = append(keys, status.Pin.Set.Key)
	}
	return keys
}

// requireSets goes no further without the stored sets. It comes after the rescue, because sending a node back needs only the name of its rendered config.
func (d *decider) requireSets() state.Result {
	run := d.Status.Run
	if run == nil {
		if len(d.Status.Good) == 0 || d.HasSet(d.Status.Good[0].Key) {
			return state.Continue()
		}
		d.run.Discard()
		return state.Noticing(v1alpha1.ReasonSetMissing, "the Secrets of the last good set are gone; starting over from what is live").Then(state.Restart())
	}
	missing := slices.DeleteFunc([]string{run.Base, run.Target.Key}, d.HasSet)
	switch {
	case len(missing) == 0:
		return state.Continue()
	case !d.holdsForRun():
		d.discardRun()
		return state.Warning(v1alpha1.ReasonSetMissing, "the Secrets of stored set %s are gone; starting over from what is live", missing[0]).Then(state.Restart())
	}
	// A canary that fails a check is sent back too.
	if stage := d.ActiveStage(); stage != nil && run.StopReason == "" {
		if _, result := d.stages.WeighEvidence(stage); result.Failure != nil {
			return result
		}
	}
	d.run.NoteLatest()
	return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonSetMissing,
		"the Secrets of stored set %s are gone, so Perch only sends failed nodes back; restore them, or see %s",
		missing[0], byHand)
}

// discardRun forgets a run that cannot go on, once it holds no pool.
func (d *decider) discardRun() {
	d.run.Discard()
	d.nodes.Forget()
	d.Status.Stages = nil
}
