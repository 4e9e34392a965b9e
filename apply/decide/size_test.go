package decide

import (
	"fmt"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/policy"
)

func TestTheLargestStatusFitsIntoEtcd(t *testing.T) {
	node := func(i int) string { return fmt.Sprintf("ip-10-0-%03d-100.eu-central-1.compute.internal", i) }
	stage := func(step v1alpha1.Step) v1alpha1.StageStatus {
		stage := v1alpha1.StageStatus{Pool: "worker", Step: step}
		for i := range policy.MaxCanaries * 32 {
			stage.Evidence.Checks = append(stage.Evidence.Checks, v1alpha1.CheckResult{
				Name: strings.Repeat("c", 63), Node: node(i / 32), Verdict: v1alpha1.Inconclusive, Message: strings.Repeat("m", 300),
			})
		}
		return stage
	}
	status := v1alpha1.RolloutStatus{Run: &v1alpha1.Run{}}
	status.Stages = []v1alpha1.StageStatus{stage(v1alpha1.StepDone), stage(v1alpha1.StepSoak)}
	for i := range nodes.MaxUnderWay + policy.MaxCanaries {
		status.Moves = append(status.Moves, v1alpha1.Move{Node: node(i), From: strings.Repeat("f", 48), To: strings.Repeat("t", 48), Message: strings.Repeat("m", 220)})
	}
	for i := range unreportedKept {
		status.History = append(status.History, v1alpha1.Transition{Sequence: int64(i), Message: strings.Repeat("m", 4000)})
	}
	status.History[0].Summary = &v1alpha1.Summary{Stages: []v1alpha1.StageStatus{stage(v1alpha1.StepDone)}}

	fitStatus(&status)
	if size := sizeOf(status); size > maxStatusBytes {
		t.Errorf("the status has %d bytes, over the limit of %d", size, maxStatusBytes)
	}
	if newest := status.History[len(status.History)-1]; newest.Sequence != unreportedKept-1 ||
		len(status.Moves) != nodes.MaxUnderWay+policy.MaxCanaries || len(status.ActiveStage().Evidence.Checks) != policy.MaxCanaries*32 {
		t.Error("the newest transition, a move or a verdict was dropped")
	}
}
