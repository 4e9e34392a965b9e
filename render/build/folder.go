package build

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// folder loads the folder's kustomization or else, as Flux does, every manifest and kustomization below the folder. It
// reports whether it found any.
func (s *loader) folder(top, name string, seen map[string]bool) (found bool) {
	switch file, err := s.kustomizationIn(name); {
	case err != nil:
		s.refuse(render.Problem{File: name}, err)
		return true
	case file != "":
		// A component that nothing includes has nothing to change.
		if l := s.layer(name, file); name == top || !l.isComponent() {
			s.root(l)
		}
		return true
	}
	listing, err := s.ask(queryManifests, name)
	if err != nil {
		s.refuse(render.Problem{File: name}, err)
	}
	seen[name] = true
	for entry := range strings.SplitSeq(string(listing), "/") {
		if entry != "" && !s.exhausted && s.entry(top, path.Join(name, entry), seen) {
			found = true
		}
	}
	return found
}

func (s *loader) entry(top, name string, seen map[string]bool) (found bool) {
	target, isFolder, err := s.resolve(name)
	if err == nil {
		err = s.checkInside(top, target)
	}
	if err != nil {
		if isManifest(name) || !errors.Is(err, fs.ErrNotExist) {
			s.refuse(render.Problem{File: name}, err)
		}
		return false
	}
	if seen[target] || !isFolder && !isManifest(name) {
		return false
	}
	seen[target] = true
	if isFolder {
		return s.folder(top, target, seen)
	}
	documents, _ := s.readObjects(target, manifest.Kubectl, true)
	s.take(target, documents)
	return len(documents) > 0
}

// checkInside applies kustomize's own rule for files, which holds when the repository's root is unknown.
func (s *loader) checkInside(folder, name string) error {
	if !s.unbounded || folder == "." || strings.HasPrefix(name+"/", folder+"/") {
		return nil
	}
	return refusal{
		"it lies outside the folder that refers to it, and without a Git work tree that counts as out of the repository",
		"move it into the folder, or run git init at the repository's top",
	}
}

// kustomizationIn returns the folder's kustomization file, or "".
func (s *loader) kustomizationIn(folder string) (found string, err error) {
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		target, isFolder, err := s.resolve(path.Join(folder, base))
		switch {
		case errors.Is(err, fs.ErrNotExist), isFolder:
		case err != nil:
			return "", err
		case found != "":
			return "", refusal{"the folder has two kustomization files", "remove one"}
		default:
			if found, err = target, s.checkInside(folder, target); err != nil {
				return "", err
			}
		}
	}
	return found, nil
}

func mayHoldManifests(entry fs.DirEntry) bool {
	return !strings.HasPrefix(entry.Name(), ".") && (!entry.Type().IsRegular() || isManifest(entry.Name()))
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}
