package planview

import (
	"fmt"
	"io"
	"strings"
)

const (
	// maxCommentBytes leaves some of GitHub's 65,536 characters for the lines that count what was left out, and for a CI job's own.
	maxCommentBytes = 63_000
	maxTableBytes   = 20_000
	// maxShares is how far the limits of each plan shrink before whole plans are left out.
	maxShares = 16
)

// Markdown prints a pull-request comment: a table of the clusters, and then their plans. It always fits in a comment on GitHub.
func (clusters Clusters) Markdown(out io.Writer) error {
	text, sections := markdownTitle+clusters.markdownTable(), clusters.sections()
	var (
		plans   string
		omitted int
	)
	for shares := 1; shares <= maxShares; shares *= 2 {
		if plans, omitted = markdownSections(sections, shares, maxCommentBytes-len(text)); omitted == 0 {
			break
		}
	}
	if text += plans; omitted > 0 {
		text += fmt.Sprintf("\n**Too long for a comment: the plans of %s.** Run `perch plan` to see all.\n", count(omitted, "more cluster"))
	}
	_, err := io.WriteString(out, text)
	return err
}

func (clusters Clusters) markdownTable() string {
	var table strings.Builder
	table.WriteString("| Cluster | Pools | Disruption | Warnings |\n|---|---|---|---|\n")
	for i, cluster := range clusters.byAttention() {
		// A pipe ends a cell even inside code.
		cells := cluster.row(func(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) })
		row := "| " + strings.Join(cells, " | ") + " |\n"
		if table.Len()+len(row) > maxTableBytes {
			fmt.Fprintf(&table, "| and %d more | | | |\n", len(clusters)-i)
			break
		}
		table.WriteString(row)
	}
	return table.String()
}

// markdownSections returns the sections that fit in so many bytes, and counts the clusters of the others.
func markdownSections(sections []section, shares, room int) (_ string, omitted int) {
	var all strings.Builder
	for _, section := range sections {
		if text := "\n## " + enumerate(section.paths, code) + "\n\n" + section.markdown(shares); all.Len()+len(text) <= room {
			all.WriteString(text)
		} else {
			omitted += len(section.paths)
		}
	}
	return all.String(), omitted
}
