package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"nodeperch.dev/perch/render"
)

// RootMarker is a file that makes its folder the root, which paths start from, for builds in and below it.
const RootMarker = ".perchroot"

// Limits on what one object reads. A pool's config cannot hold that much, and links can multiply a folder.
const (
	maxBytes   = render.MaxFileSize
	maxEntries = 10_000
)

// reader reads files for one object. It relies on the tree to keep links inside the repository, as the build's tree does.
type reader struct {
	tree           fs.FS
	bytes, entries int64
}

// entry is a file in the repository.
type entry struct {
	// below is the path from the folder that was asked for, or "." if this file was.
	below string
	data  []byte
	mode  fs.FileMode
}

// file returns the contents of one file.
func (r *reader) file(name string) ([]byte, error) {
	entries, err := r.walk(name, ".", false)
	if err != nil {
		return nil, err
	}
	return entries[0].data, nil
}

// all returns a file, or each file below a folder.
func (r *reader) all(name string) ([]entry, error) { return r.walk(name, ".", true) }

func (r *reader) walk(name, below string, folders bool) ([]entry, error) {
	if r.entries++; r.entries > maxEntries {
		return nil, fmt.Errorf("the object reads more than %d files and folders", maxEntries)
	}
	if name = path.Clean(name); !fs.ValidPath(name) {
		return nil, fmt.Errorf("%s leads out of the repository", name)
	}
	info, err := fs.Stat(r.tree, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the repository has no %s", name)
	case err != nil:
		return nil, err
	case info.IsDir() && folders:
		return r.list(name, below)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", name)
	}
	if r.bytes += info.Size(); r.bytes > maxBytes {
		return nil, fmt.Errorf("with %s, the object reads more than %d MiB", name, maxBytes>>20)
	}
	data, err := fs.ReadFile(r.tree, name)
	return []entry{{below, data, info.Mode()}}, err
}

func (r *reader) list(name, below string) ([]entry, error) {
	children, err := fs.ReadDir(r.tree, name)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, child := range children {
		// A checkout has this and a commit does not, and both must give the same result.
		if child.Name() == ".git" {
			continue
		}
		found, err := r.walk(path.Join(name, child.Name()), path.Join(below, child.Name()), true)
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

// unreadable reports a path that the reader refused.
func (r *report) unreadable(field string, err error) {
	r.refuse(field, strings.TrimPrefix(err.Error(), "open "), "paths have / and start at the top of the Git work tree, or at the nearest folder with a "+RootMarker+" file")
}
