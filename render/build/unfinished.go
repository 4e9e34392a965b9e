package build

import (
	"bytes"
	"slices"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// withoutEncrypted refuses each object that Perch builds and that has the section which SOPS adds, from its own file or from a
// patch. The object's other problems would only be symptoms.
func (s *loader) withoutEncrypted(documents []document) []document {
	files := parseCache{}
	return slices.DeleteFunc(documents, func(d document) bool {
		if _, encrypted := d.body["sops"].(map[string]any); !encrypted || !s.isBuilt(d) {
			return false
		}
		at := files.locate(render.Problem{Field: "sops"}, d.origin)
		problem := manifest.Encrypted(at.Line)
		if problem.File = at.File; !manifest.IsEncrypted(d.key.Name) {
			problem.Object = d.key
		}
		s.problems = append(s.problems, problem)
		return true
	})
}

// nameUnfinished restates each problem with a value that Helm or SOPS was meant to replace.
func (s *loader) nameUnfinished(problems render.Problems) render.Problems {
	lines := map[string][][]byte{}
	for i, problem := range problems {
		if problem.Field == "" || problem.Line == 0 {
			continue
		}
		if lines[problem.File] == nil {
			lines[problem.File] = bytes.Split(s.files[problem.File], []byte("\n"))
		}
		if text := lines[problem.File]; problem.Line <= len(text) {
			if actual, found := manifest.Unfinished(text[problem.Line-1], problem.Line); found {
				problems[i].Cause, problems[i].Fix = actual.Cause, actual.Fix
			}
		}
	}
	return problems
}
