package stage

import (
	"cmp"
	"fmt"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// updateWave makes the stage's wave fit the spec and the pool as they are now. A stage without waves, or without nodes to watch, has none in its status.
func (t trial) updateWave() {
	stage, spec := t.stage, policy.Stage(t.Spec.Stages, t.stage.Pool)
	if len(spec.Waves) == 0 || len(t.Members(stage.Pool)) == 0 {
		stage.Wave = nil
		return
	}
	if stage.Wave == nil {
		stage.Wave = &v1alpha1.WaveStatus{Number: 1, Since: *t.Timestamp()}
	}
	wave := stage.Wave
	wave.Of = int32(len(spec.Waves) + 1)
	if wave.Number = min(wave.Number, wave.Of); !wave.HasMore() {
		wave.SoakingSince = nil
	}
	wave.Nodes = int32(policy.WaveTotal(policy.Wave(spec, wave.Number), len(t.Members(stage.Pool))))
}

// waitForVerdict waits for a check during promotion. A query needs a moment each time that a wave changes its $nodes.
func (t trial) waitForVerdict(undecided string) state.Result {
	wave := t.stage.Wave
	if wave == nil {
		return state.Inconclusive("%s", undecided)
	}
	return t.waitForChecks(cmp.Or(wave.SoakingSince, &wave.Since).Time, undecided+describeWave(wave))
}

// describeWave ends a message about a stage. It is "" if the stage has no waves.
func describeWave(wave *v1alpha1.WaveStatus) string {
	if wave == nil {
		return ""
	}
	return fmt.Sprintf(" (wave %d of %d)", wave.Number, wave.Of)
}

// endWave runs once the wave's nodes are all updated and healthy. It watches them, and then starts the next wave.
func (t trial) endWave() state.Result {
	stage, wave := t.stage, t.stage.Wave
	spec := policy.Wave(policy.Stage(t.Spec.Stages, stage.Pool), wave.Number)
	name := fmt.Sprintf("wave %d of %d", wave.Number, wave.Of)
	if !wave.IsSoaking() {
		wave.SoakingSince = t.Timestamp()
		return state.Restart() // The checks now cover all the updated nodes.
	}
	t.CountNodes(stage)
	switch end := wave.SoakingSince.Add(spec.Soak.Value()); {
	case t.Now.Before(end):
		return state.Progressing("pool %s: %s: watching %d nodes until %s", stage.Pool, name, stage.Updated, state.DescribeTime(end)).Until(end)
	case !wave.Soaked:
		if wave.Soaked = true; spec.Soak.Value() > 0 {
			t.nodes.InspectAgain(stage)
		}
		return state.Restart()
	case policy.AwaitsApproval(t.Spec.Stages, stage):
		return state.Waiting(v1alpha1.ReasonAwaitingApproval, "pool %s has passed %s, with %d of %d nodes, and waits for `perch promote`", stage.Pool, name, stage.Updated, stage.Nodes)
	}
	stage.Wave = &v1alpha1.WaveStatus{Number: wave.Number + 1, Since: *t.Timestamp()}
	t.updateWave()
	return state.Restart()
}

// restartSoak makes a wave's soak begin again once all its nodes are healthy.
func restartSoak(wave *v1alpha1.WaveStatus) {
	if wave != nil {
		wave.SoakingSince, wave.Soaked = nil, false
	}
}
