package view

import (
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Released returns a line for each pool whose nodes are still to move, and one for whatever keeps them from it.
func Released(rollout *v1alpha1.Rollout) (lines []string) {
	status := &rollout.Status
	for _, pool := range status.Plan.Pools {
		i := slices.IndexFunc(status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Pool == pool.Name })
		if status.Run == nil || i < 0 {
			continue
		}
		nodes := pool.Nodes - status.Stages[i].Updated
		if status.Run.RollingBack {
			nodes = status.Stages[i].Updated
		}
		switch {
		case nodes <= 0:
		case pool.Disruption == v1alpha1.DisruptionReboot:
			lines = append(lines, fmt.Sprintf("  pool %s: %s", pool.Name, count(nodes, "reboot")))
		default:
			lines = append(lines, fmt.Sprintf("  pool %s: %s, no reboot", pool.Name, count(nodes, "node")))
		}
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

func count(n int32, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
