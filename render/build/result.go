package build

import (
	"io/fs"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/fields"
	"nodeperch.dev/perch/render/lint"
)

// Result is a build that passed every check. It does not refer to the tree, and is safe for concurrent use.
type Result struct {
	Set render.Set
	// Include is the optional kinds that the build took.
	Include  []v1alpha1.IncludedKind
	Skipped  []Skipped
	Warnings render.Problems
	// SkippedNodeConfig is for the SkippedChanges of a later build.
	SkippedNodeConfig SkippedNodeConfig

	origins     map[render.Key]origin
	readDigests readDigests
	// checkout is set by RunLocal.
	checkout checkout
	// display turns a path in the tree into the one that people are shown.
	display func(string) string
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
	// The objects that a profile yields for its roles have the same problems.
	return render.FirstOfEach(located, render.Problem.String)
}

// Extend adds to a refused build's problems those that a plan then found in its objects, unless they only repeat one.
func (r *Result) Extend(own, further render.Problems) render.Problems {
	further = slices.DeleteFunc(further, func(found render.Problem) bool {
		_, ours := r.origins[found.Object]
		return !ours
	})
	return slices.Concat(own, withoutRepeats(r.Locate(further), own))
}

// withoutRepeats drops each problem that follows from a known one of its object: most do if they lie at, above or below its field.
func withoutRepeats(problems, known render.Problems) render.Problems {
	byObject := map[render.Key]render.Problems{}
	for _, problem := range known {
		byObject[problem.Object] = append(byObject[problem.Object], problem)
	}
	return slices.DeleteFunc(problems, func(found render.Problem) bool {
		return slices.ContainsFunc(byObject[found.Object], func(known render.Problem) bool {
			return known.Cause == found.Cause || fields.Overlap(known.Field, found.Field) || lint.ExplainsMissingSource(known, found)
		})
	})
}

// Readable returns a refused build's set without the objects of refused profiles. Those may lack the mode that keeps a
// file private.
func (r *Result) Readable() render.Set {
	return r.Set.Filter(func(object render.Object) bool { return !r.origins[render.KeyOf(object)].incomplete })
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
