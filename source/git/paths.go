package git

import (
	"path"
	"slices"
	"strings"
)

// Paths names the folders and files of a sparse checkout, from the top of a tree. Without any, it stands for the whole tree.
type Paths []string

// NewPaths cleans a list as people write it, so that two spellings of one list are equal.
func NewPaths(written []string) (paths Paths) {
	for _, name := range written {
		if name = path.Join("/", strings.TrimSpace(name)); name == "/" {
			return nil
		}
		paths = append(paths, name[1:])
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (p Paths) whole() bool { return len(p) == 0 }

// below returns the paths as seen from an entry of the tree, and whether any part of that entry is wanted.
func (p Paths) below(name string) (inside Paths, wanted bool) {
	if p.whole() || slices.Contains(p, name) {
		return nil, true
	}
	for _, full := range p {
		if first, rest, _ := strings.Cut(full, "/"); first == name {
			inside = append(inside, rest)
		}
	}
	return inside, len(inside) > 0
}
