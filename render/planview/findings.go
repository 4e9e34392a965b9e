package planview

import (
	"cmp"

	"nodeperch.dev/perch/render"
)

// Findings are a change's problems and warnings, for the formats that put them on the lines of a pull request.
// Their files are slash-separated paths from the repository's root.
type Findings struct {
	Problems, Warnings render.Problems
	// Path is what was built. It stands in where a format needs a file, and a finding has none.
	Path string
	// Version is that of Perch.
	Version string
}

// finding is a problem or a warning. Both formats use the same two words for its level.
type finding struct {
	render.Problem
	level string
}

// all returns the problems first, since GitHub shows only so many annotations.
func (f Findings) all() (all []finding) {
	for _, problem := range f.Problems {
		all = append(all, finding{problem, "error"})
	}
	for _, warning := range f.Warnings {
		all = append(all, finding{warning, "warning"})
	}
	return all
}

// rule is the name of the finding's check. Findings of checks that have no name share one rule for each level.
func (f finding) rule() string { return cmp.Or(f.Check, "perch-"+f.level) }
