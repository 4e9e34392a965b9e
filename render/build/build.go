// Package build turns a file tree into a checked set of node objects. It never leaves the tree.
package build

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"nodeperch.dev/perch/render"
)

// Run builds a kustomization, a plain folder or a file. The error is render.Problems
// when the tree is at fault. Any other error is passing, and worth another try.
func Run(ctx context.Context, tree fs.FS, name string) (*Result, error) {
	result, err := run(ctx, tree, path.Join(".", name), setting{display: path.Clean})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// setting is how a build on a person's machine differs from the controller's.
type setting struct {
	// unbounded is set where nothing says where the repository ends. Files must then lie in the folder that names them.
	unbounded bool
	// display turns a path in the tree into the one that people are shown.
	display func(string) string
}

func run(ctx context.Context, tree fs.FS, name string, where setting) (*Result, error) {
	s := newSurvey(tree, where)
	if s.start(name); s.exhausted {
		return &Result{}, where.tidy(s.problems)
	}

	transformed, err := s.transform(ctx)
	if err != nil {
		return nil, err
	}
	documents := slices.Concat(s.documents, transformed)

	result := &Result{Warnings: s.warnings, origins: map[render.Key]origin{}, answers: s.answers, display: where.display}
	documents = s.compile(documents, name, result)
	if problems := slices.Concat(s.problems, result.check(documents), result.checkProfiles()); len(problems) > 0 {
		return result, where.tidy(problems)
	}
	result.Warnings = where.tidy(result.Warnings)
	return result, nil
}

// tidy puts problems in the order of their files, and drops repeats.
func (where setting) tidy(problems render.Problems) render.Problems {
	seen := map[render.Problem]bool{}
	var tidied render.Problems
	for _, problem := range problems {
		if problem.File != "" {
			problem.File = where.display(problem.File)
		}
		if !seen[problem] {
			seen[problem], tidied = true, append(tidied, problem)
		}
	}
	slices.SortStableFunc(tidied, func(a, b render.Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return tidied
}
