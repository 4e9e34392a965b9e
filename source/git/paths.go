package git

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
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

// ofEntry returns the paths as seen from an entry of the tree, and whether any part of that entry is wanted. A path does not lead
// through a file or a link.
func (p Paths) ofEntry(entry object.TreeEntry) (inside Paths, wanted bool) {
	if p.whole() || slices.Contains(p, entry.Name) {
		return nil, true
	}
	for _, full := range p {
		if first, rest, _ := strings.Cut(full, "/"); first == entry.Name && entry.Mode == filemode.Dir {
			inside = append(inside, rest)
		}
	}
	return inside, len(inside) > 0
}
