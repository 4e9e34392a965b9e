package build

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// resourceFile is a file of objects that a kustomization lists.
type resourceFile struct {
	documents []document
	ok        bool
}

// follow resolves a reference in a kustomization, or reports why not.
func (s *loader) follow(l *layer, reference string) (target string, isFolder, ok bool) {
	if !s.count(l, 1) {
		return "", false, false
	}
	remote := refusal{"it is remote, and Perch builds only what is in the repository", "copy it in, and refer to that copy"}
	var err error
	switch {
	case strings.Contains(reference, "://"):
		err = remote
	case path.IsAbs(reference):
		err = refusal{"an absolute path leads out of the repository", "write it relative to the kustomization"}
	case reference == "":
		err = refusal{"the list has an empty item", "remove the stray -"}
	default:
		target, isFolder, err = s.resolve(path.Join(l.folder, reference))
	}
	if errors.Is(err, fs.ErrNotExist) && isGitShorthand(reference) {
		err = remote
	}
	if err == nil && !isFolder {
		err = s.checkInside(l.folder, target)
	}
	if err != nil {
		s.refuseReference(l, reference, err)
	}
	return target, isFolder, err == nil
}

// isGitShorthand reports whether a reference names a Git repository without a scheme, as kustomize allows.
func isGitShorthand(reference string) bool {
	return regexp.MustCompile(`^git::|^[\w-]+@[\w.-]+[:/]|^[\w.-]+\.(com|org|io|net)[:/]|\?(ref|version)=`).MatchString(reference)
}

func (s *loader) refuseReference(l *layer, reference string, err error) {
	// A URL may carry a password or a token.
	shown := regexp.MustCompile(`(://)[^/]*@|\?.*`).ReplaceAllString(reference, "$1")
	s.refuse(render.Problem{File: l.file, Line: l.lines[reference], Cause: fmt.Sprintf("%.200q: ", shown)}, err)
}

// include returns what a file or folder adds to a layer. One that is broken adds no resources.
func (s *loader) include(l *layer, reference string) contents {
	target, isFolder, ok := s.follow(l, reference)
	if !ok {
		return contents{}
	}
	if !isFolder {
		file := s.resourceFile(target)
		if !file.ok {
			return contents{documents: file.documents}
		}
		return contents{[]string{target}, file.documents, 0}
	}
	base := s.base(l, reference, target)
	switch {
	case base == nil:
		return contents{}
	case base.onlyLists:
		return base.contents
	}
	s.keep(base)
	return contents{[]string{target}, base.documents, base.transforms}
}

func (s *loader) resourceFile(name string) resourceFile {
	file, known := s.resources[name]
	if !known {
		file.documents, file.ok = s.readObjects(name, manifest.Kustomize, false)
		s.resources[name] = file
		s.needsSchema = s.needsSchema || slices.ContainsFunc(file.documents, func(d document) bool { return !d.isOurs() })
	}
	return file
}

// base loads the kustomization in a folder that a layer refers to.
func (s *loader) base(l *layer, reference, folder string) *layer {
	file, err := s.kustomizationIn(folder)
	switch {
	case err != nil:
	case file == "":
		err = refusal{"the folder has no kustomization.yaml", "add one, or list the folder's files"}
	case s.visited[folder] != nil && s.visited[folder].lines != nil:
		err = refusal{"the kustomizations include each other", "break the cycle"}
	default:
		return s.layer(folder, file)
	}
	s.refuseReference(l, reference, err)
	return nil
}

func (s *loader) addComponents(l *layer) {
	for i, reference := range l.kustomization.Components {
		target, _, ok := s.follow(l, reference)
		if !ok {
			continue
		}
		component := s.base(l, reference, target)
		if component == nil {
			continue
		}
		s.keep(component)
		l.kustomization.Components[i] = l.refer(target)
		for _, change := range component.edits {
			s.apply(l, change)
		}
		s.add(l, contents{documents: component.documents, transforms: component.transforms})
	}
}
