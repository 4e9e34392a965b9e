package build

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/profile"
)

// rootOf returns the folder that the paths in a build's profiles start from.
func (s *loader) rootOf(built string) string {
	start, isFolder, _ := s.resolve(built)
	if !isFolder {
		start = path.Dir(start)
	}
	for folder := start; folder != "."; folder = path.Dir(folder) {
		if _, err := s.typeOf(path.Join(folder, profile.RootMarker)); err == nil {
			return folder
		}
	}
	if s.unbounded {
		return start
	}
	return "."
}

// subtree is the inputs below a root, which no link leaves.
type subtree struct {
	inputs *inputs
	root   string
	// opened counts a file each time, because each profile that names it holds a copy.
	opened int64
}

func (t *subtree) find(name string) (target string, info fs.FileInfo, err error) {
	target, _, err = t.inputs.resolve(path.Join(t.root, name))
	if err == nil && t.root != "." && !strings.HasPrefix(target+"/", t.root+"/") {
		err = errors.New("it leads out of the repository")
	}
	if err == nil {
		info, err = fs.Stat(t.inputs.tree, target)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", name, withoutPath(err))
	}
	return target, info, nil
}

func (t *subtree) Stat(name string) (fs.FileInfo, error) {
	_, info, err := t.find(name)
	return info, err
}

func (t *subtree) Open(name string) (fs.File, error) {
	target, info, err := t.find(name)
	if err != nil {
		return nil, err
	}
	if t.opened += info.Size(); t.opened > maxTotalSize {
		return nil, fmt.Errorf("with %s, the build's profiles read more than %d MiB", name, maxTotalSize>>20)
	}
	return t.inputs.Open(target)
}

// locate places a compiler's problems: in the file below the root that they name, or else in the document.
func (t *subtree) locate(problems render.Problems, d document, files parseCache) render.Problems {
	for i, problem := range problems {
		if problem.Object = d.key; problem.File == "" {
			problem = files.locate(problem, d.origin)
		} else {
			problem.File = path.Join(t.root, problem.File)
		}
		problems[i] = problem
	}
	return problems
}
