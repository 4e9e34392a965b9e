package view

import (
	"fmt"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/source/ledger"
)

// Fleet returns a table of what each cluster last reported, with times in a zone.
func Fleet(records []ledger.Record, zone *time.Location, style Style) string {
	const layout = "2006-01-02 15:04 MST"
	p := &page{Style: style}
	rows := [][]string{p.heading("CLUSTER", "ROLLOUT", "COMMIT", "PHASE", "SINCE", "DETAIL")}
	for _, record := range records {
		text := fmt.Sprintf("%.160s", record.Message)
		if record.Until != nil {
			text += " (until " + record.Until.In(zone).Format(layout) + ")"
		}
		rows = append(rows, []string{
			printable.Cell(record.Cluster), printable.Cell(record.Rollout), fmt.Sprintf("%.7s", printable.Cell(record.Revision)),
			p.phase(v1alpha1.Phase(printable.Cell(string(record.Phase)))), record.Time.In(zone).Format(layout), printable.Cell(text),
		})
	}
	p.table(rows)
	return p.String()
}
