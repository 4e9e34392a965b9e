package build

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// loader reads everything that a path refers to, before kustomize runs. It finds all broken and forbidden references in
// one run, with their lines, and kustomize sees only the files that passed.
type loader struct {
	*inputs
	buildOptions

	problems render.Problems
	warnings []render.Problem

	// documents are the objects that need no kustomize, and layers are the kustomizations that do.
	documents []document
	layers    []*layer
	// files is what kustomize may read.
	files map[string][]byte
	// incomplete is set when a patch or the like is missing from files, so that kustomize's output would mislead.
	incomplete bool
	// needsSchema is set when the build has more than custom resources that Perch knows.
	needsSchema bool

	numbers    largeNumbers
	resources  map[string]resourceFile
	visited    map[string]*layer
	plugins    parseCache
	yamlSize   int
	inclusions int
}

func newLoader(tree fs.FS, options buildOptions) *loader {
	return &loader{
		inputs: newInputs(tree), buildOptions: options, numbers: largeNumbers{},
		files: map[string][]byte{}, resources: map[string]resourceFile{}, visited: map[string]*layer{}, plugins: parseCache{},
	}
}

// start loads a kustomization, a plain folder or a file.
func (s *loader) start(name string) {
	target, isFolder, err := s.resolve(name)
	switch {
	case err != nil:
		s.refuse(render.Problem{File: name}, err)
	case isFolder:
		if found := s.folder(target, target, map[string]bool{}); !found && len(s.problems) == 0 {
			s.refuse(render.Problem{File: name}, refusal{"the folder has no kustomization, and no YAML or JSON file with an object", "check the path"})
		}
	case isKustomization(target):
		s.root(s.layer(path.Dir(target), target))
	default:
		documents, ok := s.readObjects(target, manifest.Kubectl, false)
		if ok && len(documents) == 0 {
			s.refuse(render.Problem{File: name}, refusal{"the file has no object", "to build nothing, use a kustomization with resources: []"})
		}
		s.take(target, documents)
	}
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// root adds a kustomization that no other one includes.
func (s *loader) root(l *layer) {
	if l.transforms > 0 {
		s.keep(l)
		s.layers = append(s.layers, l)
		return
	}
	s.take(l.file, slices.DeleteFunc(slices.Clone(l.documents), func(d document) bool { return d.local }))
}

// take adds objects that need no kustomize.
func (s *loader) take(file string, documents []document) {
	if s.documents = append(s.documents, documents...); len(s.documents) > maxObjects {
		s.exceed(file, fmt.Sprintf("the build has more than %d objects", maxObjects))
	}
}

// refuse completes a problem from an error. A problem that has a cause already gets it as a prefix.
func (s *loader) refuse(problem render.Problem, err error) {
	why := refusal{cause: withoutPath(err).Error()} // A Git tree's errors say what to do.
	if known, ok := errors.AsType[refusal](err); ok {
		why = known
	} else if errors.Is(err, fs.ErrNotExist) {
		why = refusal{"there is no such file or folder", "check the spelling and the case, use forward slashes, and see that it is committed"}
	}
	problem.Cause, problem.Fix = problem.Cause+why.cause, why.fix
	s.problems = append(s.problems, problem)
}

// exceed stops the loading at a limit.
func (s *loader) exceed(file, cause string) {
	if !s.exhausted {
		s.problems = append(s.problems, render.Problem{File: file, Cause: cause, Fix: "build less at once"})
	}
	s.exhausted = true
}

// parse reads YAML that stands at a place, and reports whether all of it could be read.
func (s *loader) parse(at place) (manifest.File, bool) {
	if s.exhausted {
		return manifest.File{}, false
	}
	file, problems := manifest.Parse(at.text)
	s.report(at, problems)
	for _, parsed := range file.Documents {
		s.numbers.add(parsed.LargeNumbers())
	}
	if s.yamlSize += max(file.Size, len(at.text)); s.yamlSize > maxTotalSize {
		s.exceed(at.file, fmt.Sprintf("the build has more than %d MiB of YAML", maxTotalSize>>20))
	}
	return file, len(problems) == 0
}

func (s *loader) report(at place, problems render.Problems) {
	s.problems = append(s.problems, at.of(problems)...)
}

func (s *loader) warnAt(at place, warnings render.Problems) {
	s.warnings = append(s.warnings, at.of(warnings)...)
}

// of turns lines of a document's text into places in its file.
func (at place) of(problems render.Problems) (placed render.Problems) {
	for _, problem := range problems {
		problem.File, problem.Line = at.file, at.offset+problem.Line
		placed = append(placed, problem)
	}
	return placed
}
