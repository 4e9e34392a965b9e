package view

import (
	"cmp"
	"fmt"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
)

// Rollouts returns a table with a row for each Rollout.
func Rollouts(rollouts []v1alpha1.Rollout, style Style) string {
	p := &page{Style: style}
	rows := [][]string{p.heading("ROLLOUT", "COMMIT", "PHASE", "UPDATED", "DETAIL")}
	for i := range rollouts {
		status := &rollouts[i].Status
		var updated string
		if stage := status.ActiveStage(); stage != nil {
			updated = fmt.Sprintf("%s %d/%d", stage.Pool, stage.Updated, stage.Nodes)
		}
		text, _, _ := strings.Cut(message(status), "\n")
		rows = append(rows, []string{rollouts[i].Name, fmt.Sprintf("%.7s", status.Revision), p.phase(cmp.Or(status.Phase, "New")), updated, printable.Cell(text)})
	}
	p.listing(rows)
	return p.String()
}
