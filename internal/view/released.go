package view

import (
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Released returns a line for each pool whose nodes are still to move, and one for whatever keeps them from it. If a request
// was limited to some pools, it counts the nodes of those only.
func Released(rollout *v1alpha1.Rollout, only []string) (lines []string) {
	status := &rollout.Status
	for _, pool := range status.Plan.Pools {
		switch nodes := nodesToMove(status, pool); {
		case nodes <= 0:
		case len(only) > 0 && !slices.Contains(only, pool.Name):
			lines = append(lines, fmt.Sprintf("  pool %s keeps to its windows", pool.Name))
		case pool.Disruption == v1alpha1.DisruptionReboot:
			lines = append(lines, fmt.Sprintf("  pool %s: %s", pool.Name, count(nodes, "reboot")))
		case pool.Disruption == v1alpha1.DisruptionIrreconcilable:
			lines = append(lines, fmt.Sprintf("  pool %s: running nodes cannot take the change to %s", pool.Name, pool.Cause))
		default:
			lines = append(lines, fmt.Sprintf("  pool %s: %s, no reboot", pool.Name, count(nodes, "node")))
		}
	}
	if len(lines) > 0 && status.Plan.TakenAlong != "" {
		lines = append(lines, "  that includes what others have changed: "+status.Plan.TakenAlong)
	}
	ready := apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition)
	switch {
	case ready == nil || ready.Reason == v1alpha1.ReasonProgressing:
		return lines
	case status.Phase.IsOutcome():
		return append(lines, fmt.Sprintf("It is %s: %s", status.Phase, ready.Message))
	}
	return append(lines, "It still waits: "+ready.Message)
}

func nodesToMove(status *v1alpha1.RolloutStatus, pool v1alpha1.PoolSummary) int32 {
	i := slices.IndexFunc(status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Pool == pool.Name })
	switch {
	case status.Run == nil || i < 0:
		return 0
	case status.Run.RollingBack:
		return status.Stages[i].Updated - status.Stages[i].LeftOut
	case status.Stages[i].Step == v1alpha1.StepDone:
		return 0
	}
	return pool.Nodes - status.Stages[i].Updated - status.Stages[i].LeftOut
}

func count(n int32, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
