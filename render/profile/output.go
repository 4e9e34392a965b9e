package profile

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"nodeperch.dev/perch/render"
)

// Output is what a NodeProfile or a Butane object compiles to.
type Output struct {
	Set      render.Set
	Warnings render.Problems

	source render.Key
	// butane is set for a Butane object.
	butane *butaneTrace
	// lacking has the problems that only say that a field lacks something.
	lacking render.Problems
	// origins maps a field of a compiled object to the place that its author wrote.
	origins map[string]origin
}

type origin struct {
	field string
	// verbatim is set if the fields below are the same on both sides.
	verbatim bool
	// file is the repository's file that the field names, if the contents come from one.
	file string
	// lineFields has the field behind each line of a generated file, where a line has one of its own.
	lineFields map[int]string
}

// originOf returns the origin of the contents that a source gives. If the source is a folder, below picks one of its files.
func originOf(field string, source Source, below string) origin {
	if source.Inline != nil {
		return origin{field: field + ".inline"}
	}
	return origin{field: field + ".from", file: path.Join(source.From, below)}
}

// Trace restates a problem with one of the compiled objects as one with the object that its author wrote.
// For a problem that lies in a .bu file or in a file of contents, it sets Line, and File as a path from the repository's root.
func (o *Output) Trace(problem render.Problem) render.Problem {
	problem.Object = o.source
	if o.butane != nil {
		if located, found := o.butane.locate(problem); found {
			return located
		}
	}
	for field := problem.Field; field != ""; field = field[:max(0, strings.LastIndexByte(field, '.'))] {
		if from, found := o.origins[field]; found {
			below := strings.TrimPrefix(problem.Field, field)
			if problem.Field = cmp.Or(from.lineFields[problem.ContentLine], from.field); from.verbatim {
				problem.Field += below
			}
			if from.file != "" && problem.ContentLine > 0 {
				problem.File, problem.Line = from.file, problem.ContentLine
			}
			break
		}
	}
	return problem
}

// FollowsFrom reports whether a problem of the compilation is only there because a value was refused and left out before it.
func (o *Output) FollowsFrom(problem, earlier render.Problem) bool {
	return strings.HasPrefix(problem.Field+".", earlier.Field+".") ||
		slices.Contains(o.lacking, problem) && strings.HasPrefix(earlier.Field, problem.Field)
}

// report collects all that is wrong with an object, so that one run tells it all.
type report struct {
	object   render.Key
	output   Output
	problems render.Problems
}

func (r *report) refuse(field, cause, fix string) {
	r.problems = append(r.problems, render.Problem{Object: r.object, Field: field, Cause: cause, Fix: fix})
}

// lack refuses a field for what is missing from it.
func (r *report) lack(field, cause, fix string) {
	r.refuse(field, cause, fix)
	r.output.lacking = append(r.output.lacking, r.problems[len(r.problems)-1])
}

func (r *report) warn(field, cause, fix string) {
	r.output.Warnings = append(r.output.Warnings, render.Problem{Object: r.object, Field: field, Cause: cause, Fix: fix})
}

// require takes the findings of one of Kubernetes' validators.
func (r *report) require(field string, findings []string) {
	if len(findings) > 0 {
		r.refuse(field, findings[0], "")
	}
}

func (r *report) trace(compiled string, from origin) {
	if r.output.origins == nil {
		r.output.origins = map[string]origin{}
	}
	r.output.origins[compiled] = from
}

func (r *report) result() (*Output, render.Problems) {
	r.output.source = r.object
	return &r.output, r.problems
}

// item is the field of a list's element.
func item(list string, i int) string { return list + "." + strconv.Itoa(i) }
