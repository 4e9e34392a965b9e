package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
)

// History returns a table of transitions, newest first, with times in a zone.
func History(transitions []v1alpha1.Transition, zone *time.Location, style Style) string {
	p := &page{Style: style}
	rows := [][]string{p.heading("TIME", "COMMIT", "DIGEST", "PHASE", "REBOOTS", "DETAIL")}
	for _, transition := range slices.Backward(transitions) {
		text, _, _ := strings.Cut(transition.Message, "\n")
		var reboots string
		revision := transition.Revision
		if summary := transition.Summary; summary != nil {
			reboots = fmt.Sprint(summary.Reboots)
			if transition.Phase == v1alpha1.PhaseComplete {
				text = cmp.Or(summary.Origin.Subject, summary.Subject, text)
				if along := summary.Plan.TakenAlong; along != "" {
					text += ", with what others had changed: " + along
				}
			}
			// The reboots belong to the commit that made the change, and not to a later one that left it alone.
			if origin := summary.Origin.Revision; origin != "" && origin != revision {
				revision, text = origin, fmt.Sprintf("%s (as of %.7s)", text, revision)
			}
		}
		phase := p.phase(transition.Phase)
		if transition.Request != nil {
			phase = "" // The phase from before the request would read as its result.
		}
		rows = append(rows, []string{
			transition.Time.In(zone).Format("2006-01-02 15:04 MST"), fmt.Sprintf("%.7s", revision), transition.Digest,
			phase, reboots, printable.Cell(text),
		})
	}
	p.table(rows)
	return p.String()
}
