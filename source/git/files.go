package git

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"nodeperch.dev/perch/symlink"
)

var (
	errLFSPointer = errors.New("it is a Git LFS pointer, and Perch does not fetch from LFS; commit the file itself")
	errIsFolder   = errors.New("it is a folder")
	errNotFolder  = errors.New("it is not a folder")
)

func submoduleError(name string) error {
	return fmt.Errorf("%s is a Git submodule, and Perch does not fetch submodules; commit the files themselves, as git subtree does", name)
}

// treeFS shows a tree as a file system.
type treeFS struct{ root *node }

// walk finds the node at a name. It follows the links on the way, and a link at the name itself if followLast is set.
func (t treeFS) walk(name string, followLast bool) (*node, error) {
	followed, last := name, "."
	if !followLast {
		followed, last = path.Split(name)
	}
	resolved, err := symlink.Resolve(followed, func(name string) (string, bool, error) {
		found, err := t.lookup(name)
		if err != nil || found.Type() != fs.ModeSymlink {
			return "", false, err
		}
		return string(found.data), true, nil
	})
	if err != nil {
		return nil, err
	}
	return t.lookup(path.Join(resolved, last))
}

// lookup finds the node at a clean path, and follows no links.
func (t treeFS) lookup(name string) (*node, error) {
	found := t.root
	if name == "." {
		return found, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		if err := found.absent(); err != nil {
			return nil, err
		}
		if found = found.child(part); found == nil {
			return nil, fs.ErrNotExist
		}
	}
	return found, nil
}

func (t treeFS) find(op, name string, followLast bool) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	found, err := t.walk(name, followLast)
	if err != nil {
		return nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	// The target of a link is reported under the link's name, as os.Stat does.
	named := *found
	named.entry.Name = path.Base(name)
	return &named, nil
}

func (t treeFS) open(name string) (*node, error) {
	found, err := t.find("open", name, true)
	if err == nil && found.absent() != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: found.absent()}
	}
	return found, err
}

func (t treeFS) Open(name string) (fs.File, error) {
	found, err := t.open(name)
	if err != nil {
		return nil, err
	}
	file := &openNode{Reader: bytes.NewReader(found.data), info: found, unread: found.entries()}
	if found.IsDir() {
		return openFolder{file}, nil
	}
	return file, nil
}

func (t treeFS) ReadFile(name string) ([]byte, error) {
	found, err := t.open(name)
	if err != nil {
		return nil, err
	}
	if found.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errIsFolder}
	}
	return bytes.Clone(found.data), nil
}

func (t treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	found, err := t.open(name)
	if err != nil {
		return nil, err
	}
	if !found.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errNotFolder}
	}
	return found.entries(), nil
}

func (t treeFS) Stat(name string) (fs.FileInfo, error)  { return t.stat("stat", name, true) }
func (t treeFS) Lstat(name string) (fs.FileInfo, error) { return t.stat("lstat", name, false) }

func (t treeFS) stat(op, name string, followLast bool) (fs.FileInfo, error) {
	found, err := t.find(op, name, followLast)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (t treeFS) ReadLink(name string) (string, error) {
	found, err := t.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if found.Type() != fs.ModeSymlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return string(found.data), nil
}
