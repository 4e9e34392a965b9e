package build

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
)

// Result is a build that passed every check. It does not refer to the tree, and is safe for concurrent use.
type Result struct {
	Set      render.Set
	Skipped  []Skipped
	Warnings render.Problems

	origins     map[render.Key]origin
	readDigests readDigests
	// display turns a path in the tree into the one that people are shown.
	display func(string) string
}

// Skipped is an object that is no node configuration, which Perch leaves to other tools.
type Skipped struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Reboots is set for a kind whose own operator reboots nodes, past Perch's canary and windows.
	Reboots bool `json:"reboots,omitempty"`
}

// Locate returns the problems with File and Line filled in, for those that name an object of this build.
func (r *Result) Locate(problems render.Problems) render.Problems {
	located, files := slices.Clone(problems), parseCache{}
	for i, problem := range located {
		if from, ours := r.origins[problem.Object]; ours && problem.File == "" {
			located[i] = files.locate(problem, from)
			located[i].File = r.display(located[i].File)
		}
	}
	return located
}

// Extend adds to a refused build's problems those that a plan then found in its objects, unless they only repeat one.
func (r *Result) Extend(own, further render.Problems) render.Problems {
	further = slices.DeleteFunc(r.Locate(further), func(found render.Problem) bool {
		_, ours := r.origins[found.Object]
		return !ours || slices.ContainsFunc(own, func(known render.Problem) bool {
			return known.Object == found.Object && (known.Cause == found.Cause ||
				strings.HasPrefix(known.Field+".", found.Field+".") || strings.HasPrefix(found.Field+".", known.Field+"."))
		})
	})
	return slices.Concat(own, further)
}

// Notes returns the skipped kinds, one line each.
func (r *Result) Notes() []string {
	var notes []string
	for rest := r.Skipped; len(rest) > 0; {
		kind := 1
		for kind < len(rest) && rest[kind].Kind == rest[0].Kind {
			kind++
		}
		notes, rest = append(notes, skippedNote(rest[:kind])), rest[kind:]
	}
	return notes
}

func skippedNote(objects []Skipped) string {
	const named = 10
	note := "skipped " + objects[0].Kind + " " + objects[0].Name
	for _, object := range objects[1:min(named, len(objects))] {
		note += ", " + object.Name
	}
	if len(objects) > named {
		note += fmt.Sprintf(" and %d more", len(objects)-named)
	}
	if slices.ContainsFunc(objects, func(object Skipped) bool { return object.Reboots }) {
		return note + ": this kind reboots nodes by itself, with no canary or window"
	}
	return note + ": not node configuration"
}

// Current reports whether a build of this tree would read exactly what this build read, and so give the same result.
func (r *Result) Current(tree fs.FS) bool {
	for q, answer := range r.readDigests {
		if digest(q.ask(tree)) != answer {
			return false
		}
	}
	return len(r.readDigests) > 0
}
