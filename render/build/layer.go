package build

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// layer is a kustomization that has been loaded.
//
// Most kustomizations only list resources, and each costs kustomize about a millisecond. Such a layer
// is replaced by what it lists, and a build that has no other kind needs no kustomize at all.
type layer struct {
	folder, file  string
	kustomization types.Kustomization
	// lines maps each key and value of the kustomization to its line. It is set only while the layer is being loaded.
	lines map[string]int

	contents
	// edits are the layer's patches and renames, which are kept to trace a field to the line that set it.
	edits     []edit
	onlyLists bool
}

// contents is what a file or a layer brings to the layer that includes it.
type contents struct {
	// resources are paths from the tree's root, with layers that only list replaced by their lists.
	resources []string
	// documents are the objects as they were written, under the names that they have by now.
	documents []document
	// transforms counts the layers that kustomize has to run, each as often as it is included.
	transforms int
}

func (l *layer) isComponent() bool { return l.kustomization.Kind == types.ComponentKind }

// layer loads a kustomization, or returns the layer that was loaded before.
func (s *loader) layer(folder, file string) *layer {
	if l, found := s.visited[folder]; found {
		return l
	}
	l := &layer{folder: folder, file: file, onlyLists: true}
	s.visited[folder] = l
	if !s.load(l) {
		return l
	}
	defer func() { l.lines = nil }()
	k := &l.kustomization
	l.onlyLists = !l.isComponent() && reflect.DeepEqual(*k, types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources})

	for _, reference := range k.Resources {
		s.add(l, s.include(l, reference))
	}
	if l.onlyLists {
		return l
	}
	l.transforms++
	known := len(s.problems)
	s.addComponents(l)
	s.addPatches(l)
	s.addPlugins(l)
	s.addOtherFiles(l)
	s.incomplete = s.incomplete || len(s.problems) > known
	if k.NamePrefix+k.NameSuffix != "" {
		s.apply(l, edit{prefix: k.NamePrefix, suffix: k.NameSuffix})
	}
	return l
}

func (s *loader) add(l *layer, more contents) {
	l.resources = append(l.resources, more.resources...)
	l.documents = append(l.documents, more.documents...)
	l.transforms += more.transforms
	s.count(l, len(more.resources)+len(more.documents))
}

// count reports whether the build is still within its limits. If each base includes the next one twice, the work doubles
// with each level.
func (s *loader) count(l *layer, inclusions int) bool {
	if s.inclusions += inclusions; s.inclusions > maxInclusions || max(len(l.documents), l.transforms) > maxObjects {
		s.exceed(l.file, fmt.Sprintf("the build has more than %d objects or kustomizations, or includes things more than %d times", maxObjects, maxInclusions))
	}
	if len(s.problems) > maxProblems {
		s.exceed(l.file, fmt.Sprintf("the build has more than %d problems", maxProblems))
	}
	return !s.exhausted
}

func (s *loader) load(l *layer) bool {
	data, err := s.read(l.file)
	if err != nil {
		s.refuse(render.Problem{File: l.file}, err)
		return false
	}
	file, ok := s.parse(place{file: l.file, text: data})
	if !ok {
		return false
	}
	k := &l.kustomization
	if err := k.Unmarshal(file.Text); err != nil {
		s.problems = append(s.problems, malformed(l.file, file, err))
		return false
	}
	if k.FixKustomization(); k.CheckEmpty() != nil || len(file.Documents) == 0 {
		s.refuse(render.Problem{File: l.file}, refusal{"the kustomization is empty", "write resources: [] if it is meant to build nothing"})
		return false
	}
	if flaws := k.EnforceFields(); len(flaws) > 0 {
		s.refuse(render.Problem{File: l.file, Line: file.Documents[0].Line()}, refusal{strings.Join(flaws, ", and "), "correct it, or leave it out"})
		return false
	}
	l.lines = file.Documents[0].Lines()
	_, repeats := file.Documents[0].Value(manifest.Kustomize)
	for _, repeat := range repeats {
		repeat.File = l.file
		s.warnings = append(s.warnings, repeat)
	}
	return true
}

func malformed(name string, file manifest.File, err error) render.Problem {
	problem := render.Problem{File: name, Cause: "this is not a valid kustomization", Fix: "run kustomize build for the details"}
	key := ""
	if unknown := regexp.MustCompile(`unknown field "([^"]{1,64})"`).FindStringSubmatch(err.Error()); unknown != nil {
		key, problem.Cause, problem.Fix = unknown[1], fmt.Sprintf("kustomize knows no key %q here", unknown[1]), "check its spelling and its indentation"
	} else if wrong := regexp.MustCompile(`unmarshal (\w+) .*field Kustomization\.(\w+)`).FindStringSubmatch(err.Error()); wrong != nil {
		key, problem.Cause = wrong[2], fmt.Sprintf("kustomize expects no %s in %s", wrong[1], wrong[2])
		problem.Fix = "check the dashes and the quotes; under patches, a file is written as - path: FILE"
	}
	if len(file.Documents) > 0 {
		problem.Line = file.Documents[0].Lines()[key]
	}
	return problem
}

// keep hands a layer to kustomize. Its references are rewritten to go past symbolic links and layers that only list.
func (s *loader) keep(l *layer) {
	name := path.Join(l.folder, konfig.DefaultKustomizationFileName())
	if _, kept := s.files[name]; kept {
		return
	}
	k := l.kustomization
	k.MetaData = &types.ObjectMeta{} // Without this, kustomize would refuse a layer that has no resources left as empty.
	k.Resources = slices.Clone(l.resources)
	for i, resource := range k.Resources {
		k.Resources[i] = l.refer(resource)
	}
	var err error
	if s.files[name], err = json.Marshal(k); err != nil {
		s.refuse(render.Problem{File: l.file}, err)
	}
}

// refer returns a reference that starts with a dot, so that kustomize never takes it for a host's name.
func (l *layer) refer(name string) string {
	relative, _ := filepath.Rel(filepath.FromSlash("/"+l.folder), filepath.FromSlash("/"+name))
	return "./" + filepath.ToSlash(relative)
}
