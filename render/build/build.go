// Package build turns a file tree into a checked set of node objects. It never leaves the tree.
package build

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// Run builds a kustomization, a plain folder or a file. The error is render.Problems
// when the tree is at fault. Any other error is transient, and worth a retry.
// Objects of the optional kinds are skipped unless their kind is included.
func Run(ctx context.Context, tree fs.FS, name string, include ...v1alpha1.IncludedKind) (*Result, error) {
	result, err := run(ctx, tree, path.Join(".", name), buildOptions{display: path.Clean, include: include})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// buildOptions holds what differs between builds of one path, such as one on a person's machine and one in the controller.
type buildOptions struct {
	include []v1alpha1.IncludedKind
	// unbounded is set when the repository's root is unknown. A file must then lie in the folder of the kustomization that names it.
	unbounded bool
	// display turns a path in the tree into the one that people are shown.
	display func(string) string
}

func run(ctx context.Context, tree fs.FS, name string, options buildOptions) (*Result, error) {
	s := newLoader(tree, options)
	if s.start(name); s.exhausted {
		return &Result{}, options.sortProblems(s.problems)
	}

	transformed, err := s.transform(ctx)
	if err != nil {
		return nil, err
	}
	documents := s.withoutEncrypted(slices.Concat(s.documents, transformed))

	result := &Result{Include: options.include, Warnings: s.warnings, origins: map[render.Key]origin{}, readDigests: s.readDigests, display: options.display}
	known := len(s.problems)
	documents = s.compile(documents, name, result)
	// A refused profile's objects are checked too, for what else is wrong with them.
	found := withoutRepeats(slices.Concat(result.check(documents), result.checkProfiles()), s.problems[known:])
	result.Warnings = options.sortProblems(withoutRepeats(result.Warnings, s.problems[known:]))
	if problems := slices.Concat(s.problems, found); len(problems) > 0 {
		return result, options.sortProblems(s.nameUnfinished(problems))
	}
	return result, nil
}

// sortProblems puts problems in the order of their files, and drops repeats.
func (options buildOptions) sortProblems(problems render.Problems) render.Problems {
	seen := map[render.Problem]bool{}
	var tidied render.Problems
	for _, problem := range problems {
		if problem.File != "" {
			problem.File = options.display(problem.File)
		}
		if !seen[problem] {
			seen[problem], tidied = true, append(tidied, problem)
		}
	}
	slices.SortStableFunc(tidied, func(a, b render.Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return tidied
}
