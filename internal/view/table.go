package view

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// page collects the text of a view.
type page struct {
	strings.Builder
	Style
}

// listing prints a table whose first row is a heading. It prints nothing without further rows, and leaves out empty columns.
func (p *page) listing(rows [][]string) {
	if len(rows) < 2 {
		return
	}
	for column := len(rows[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	// If the last column is printed below its rows, its heading moves with it.
	if last := len(rows[0]) - 1; p.cramped(rows) {
		for _, row := range rows[1:] {
			if row[last] != "" {
				row[last] = strings.ToLower(rows[0][last]) + ": " + row[last]
			}
		}
		rows[0][last] = ""
	}
	p.table(rows)
}

// table aligns columns. text/tabwriter would count the colour codes as text.
func (p *page) table(rows [][]string) {
	if len(rows) == 0 {
		return
	}
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	widths, last, cramped := widthsOf(rows), len(rows[0])-1, p.cramped(rows)
	for _, row := range rows {
		var start strings.Builder
		for i, cell := range row[:last] {
			start.WriteString(cell + strings.Repeat(" ", widths[i]-width(cell)+gap))
		}
		if cramped && row[last] != "" {
			p.fold(start.String(), "")
			p.fold("  ", row[last])
		} else {
			p.fold(start.String(), row[last])
		}
	}
}

const gap = 2

func widthsOf(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	return widths
}

// cramped reports whether the other columns leave the last one too little room to be read.
func (p *page) cramped(rows [][]string) bool {
	const narrowest = 22
	widths, room := widthsOf(rows), p.Width
	for _, taken := range widths[:len(widths)-1] {
		room -= taken + gap
	}
	return p.Width > 0 && room < min(widths[len(widths)-1], narrowest)
}

// fold ends a line with a text. What does not fit is broken between words, and goes on in the same column.
func (p *page) fold(line, text string) {
	indent := strings.Repeat(" ", width(line))
	for word := range strings.SplitSeq(text, " ") {
		if p.Width > 0 && width(line) > len(indent) && width(line+word) > p.Width {
			p.WriteString(strings.TrimRight(line, " ") + "\n")
			line = indent
		}
		line += word + " "
	}
	p.WriteString(strings.TrimRight(line, " ") + "\n")
}

// Fit returns as much of a page as a terminal with so many rows shows without scrolling.
func (s Style) Fit(page string, rows int) string {
	var shown strings.Builder
	for line := range strings.Lines(page) {
		// The last two rows are for the note and the cursor.
		if rows -= 1 + max(width(line)-2, 0)/max(s.Width, 1); rows < 2 {
			return shown.String() + s.faint("(more in `perch status`)") + "\n"
		}
		shown.WriteString(line)
	}
	return page
}

var escapes = regexp.MustCompile("\x1b\\[[0-9]+m")

func width(text string) int { return utf8.RuneCountInString(escapes.ReplaceAllString(text, "")) }
