package build

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/lint"
)

// check adds the node objects among the documents to the result, and lists the rest as skipped.
func (r *Result) check(documents []document) render.Problems {
	var problems render.Problems
	var objects, skipped []document
	files := parseCache{}
	for _, d := range documents {
		if slip, found := lint.Misspelt(d.apiVersion, d.key.Kind, r.Include...); found {
			slip.Object = d.key
			problems = append(problems, files.locate(slip, d.origin))
		} else if lint.IsNodeObject(d.apiVersion, d.key.Kind, r.Include...) {
			objects = append(objects, d)
		} else {
			skipped = append(skipped, d)
		}
	}
	r.skip(skipped)

	objects, duplicates := distinct(objects, r.display)
	slices.SortStableFunc(objects, func(a, b document) int { return cmp.Compare(a.key.Name, b.key.Name) })
	for i, report := range lintAll(objects) {
		from := objects[i].origin
		problems = append(problems, render.AsProblems(r.Set.Add(report.Object))...)
		r.origins[objects[i].key] = from
		for _, problem := range report.Problems {
			problems = append(problems, files.locate(problem, from))
		}
		for _, warning := range report.Warnings {
			r.Warnings = append(r.Warnings, files.locate(warning, from))
		}
	}
	for _, problem := range lint.CheckTogether(r.Set.MachineConfigs) {
		problems = append(problems, files.locate(problem, r.origins[problem.Object]))
	}
	return append(problems, duplicates...)
}

func lintAll(objects []document) []lint.Report {
	var checker lint.Checker
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // Each may hold a decompressed file.
	reports := make([]lint.Report, len(objects))
	for i, object := range objects {
		group.Go(func() error {
			reports[i] = checker.Check(object.body)
			return nil
		})
	}
	_ = group.Wait()
	return reports
}

// distinct keeps the first document of each kind and name.
func distinct(documents []document, display func(string) string) (kept []document, duplicates render.Problems) {
	first := make(map[render.Key]origin, len(documents))
	files := parseCache{}
	for _, d := range documents {
		earlier, repeated := first[d.key]
		if !repeated || d.key.Name == "" {
			first[d.key] = d.origin
			kept = append(kept, d)
			continue
		}
		name := render.Problem{Object: d.key, Field: "metadata.name"}
		duplicate, other := files.locate(name, d.origin), files.locate(name, earlier)
		duplicate.Cause, duplicate.Fix = fmt.Sprintf("%s:%d has the same name", display(other.File), other.Line), "rename one of the two, or make it a patch"
		if d.key.Kind == "KubeletConfig" {
			duplicate.Fix = "if both are for one pool, merge their settings or make one a patch, since the MCO does not combine two; otherwise rename one"
		}
		if other.File == duplicate.File && other.Line == duplicate.Line {
			duplicate.Cause, duplicate.Fix = "the build includes this object twice", "list it once, or build one overlay at a time"
		}
		duplicates = append(duplicates, duplicate)
	}
	return kept, duplicates
}
