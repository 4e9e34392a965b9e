package planview

import (
	"fmt"
	"io"
	"strings"

	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

// Limits that keep a plan within the 65,536 characters of a comment on GitHub.
const (
	maxListed        = 30
	maxListBytes     = 10_000
	maxWarningBytes  = 8_000
	maxNoteBytes     = 4_000
	maxForecastBytes = 3_000
	maxDiffBytes     = 34_000
)

// Markdown prints the view as a pull-request comment. All that users wrote is inside code, so it stays text.
func (v View) Markdown(out io.Writer) error {
	_, err := io.WriteString(out, markdownTitle+v.markdown(1))
	return err
}

const markdownTitle = "## Perch plan\n\n"

// markdown returns all but the title. It divides the limits among so many plans that share one comment.
func (v View) markdown(shares int) string {
	m := markdown{listBudget: maxListBytes / shares, diffBudget: maxDiffBytes / shares}
	m.printf("%s\n", v.summary())
	if v.Rollout != "" {
		m.printf("\nCompared with Rollout %s.\n", code(v.Rollout))
	}
	list(&m, v.Problems, problemItem)
	if len(v.Warnings) > 0 {
		m.printf("\n### Warnings\n")
		m.listBudget += maxWarningBytes / shares
		list(&m, v.Warnings, problemItem)
	}
	for _, pool := range v.Pools {
		m.printf("\n### Pool %s%s\n\n**%s:** %s %s\n", code(pool.Name), pool.size(), pool.Disruption, pool.effect(), code(pool.Cause))
		if pool.OneWay {
			m.printf("\n**%s**\n", oneWayWarning)
		}
		list(&m, pool.Objects, objectItem)
		m.diffs(pool.Changes)
	}
	if rest := v.otherObjects(); len(rest) > 0 {
		m.printf("\n### Other objects\n")
		list(&m, rest, objectItem)
	}
	if len(v.Notes) > 0 {
		m.printf("\n### Notes\n")
		m.listBudget += maxNoteBytes / shares
		list(&m, v.Notes, code)
	}
	if v.Forecast != nil {
		m.printf("\n### Forecast\n")
		m.listBudget += maxForecastBytes / shares
		list(&m, append([]string{v.Forecast.Summary}, v.Forecast.Details...), code)
	}
	return m.String()
}

type markdown struct {
	strings.Builder
	listBudget, diffBudget int
}

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func (m *markdown) diffs(diffs []plan.Diff) {
	omitted := 0
	for _, diff := range diffs {
		text := fmt.Sprintf("\n%s %s %s\n", diff.Action, diff.Kind, code(diff.Name+remarks(diff)))
		if body := strings.Join(diffLines(diff), "\n"); body != "" {
			fence := fenceFor(body, 3)
			text += "\n" + fence + "diff\n" + body + "\n" + fence + "\n"
		}
		if len(text) > m.diffBudget {
			omitted++
			continue
		}
		m.diffBudget -= len(text)
		m.WriteString(text)
	}
	if omitted > 0 {
		m.printf("\n**Too long for a comment: %s.** Run `perch plan` to see all.\n", count(omitted, "more change"))
	}
}

func list[T any](m *markdown, items []T, text func(T) string) {
	if len(items) > 0 {
		m.printf("\n")
	}
	more := len(items)
	for _, item := range items[:min(len(items), maxListed)] {
		if line := "- " + text(item) + "\n"; len(line) <= m.listBudget {
			m.listBudget -= len(line)
			m.WriteString(line)
			more--
		}
	}
	if more > 0 {
		m.printf("- and %d more\n", more)
	}
}

func problemItem(problem render.Problem) string { return code(problem.String()) }

func objectItem(object plan.ObjectChange) string {
	return string(object.Action) + " " + object.Kind + " " + code(object.Name)
}

func code(text string) string {
	text = printable.Escape(text)
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// fenceFor returns more backticks than the text has in a row.
func fenceFor(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
