package decide

import (
	"encoding/json"
	"fmt"

	"nodeperch.dev/perch/api/v1alpha1"
)

// etcd refuses an object over 1.5 MiB, and a status that cannot be saved would keep failed nodes from being sent back.
// The parts that Perch acts on have limits of their own. The parts that only inform give way to them.
const maxStatusBytes = 1 << 20

// fitStatus drops what only informs, the least useful first, until the status is small enough.
func fitStatus(status *v1alpha1.RolloutStatus) {
	dropWorkingState(status)
	excess := sizeOf(status) - maxStatusBytes
	for i := 0; excess > 0 && i < len(status.History); i++ {
		if summary := status.History[i].Summary; summary != nil {
			excess -= sizeOf(status.History[i])
			summary.Stages, summary.Plan.Notes, status.History[i].Deferred = nil, nil, nil
			excess += sizeOf(status.History[i])
		}
	}
	for excess > 0 && len(status.History) > 1 {
		excess -= sizeOf(status.History[0])
		status.History = status.History[1:]
	}
	for i := 0; excess > 0 && i < len(status.Stages); i++ {
		if stage := &status.Stages[i]; stage.Step == v1alpha1.StepDone || status.Run == nil {
			excess -= sizeOf(stage.Evidence)
			stage.Evidence = v1alpha1.Evidence{}
		}
	}
	if stage := status.ActiveStage(); excess > 0 && stage != nil {
		for i := range stage.Evidence.Checks {
			result := &stage.Evidence.Checks[i]
			result.Message = fmt.Sprintf("%.40s", result.Message)
		}
	}
}

// dropWorkingState leaves the stages of a run that has ended with their results only. A baseline alone lists every service of a canary.
func dropWorkingState(status *v1alpha1.RolloutStatus) {
	if status.Run != nil || len(status.Moves) > 0 {
		return
	}
	for i := range status.Stages {
		stage := &status.Stages[i]
		stage.Evidence = v1alpha1.Evidence{Checks: stage.Evidence.Checks, Files: stage.Evidence.Files}
		stage.Trial, stage.Unready = "", nil
	}
}

func sizeOf[T any](value T) int {
	encoded, _ := json.Marshal(value) // The API's types always encode.
	return len(encoded)
}
