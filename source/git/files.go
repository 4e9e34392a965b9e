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

// leftOutError is not fs.ErrNotExist, so that a build fails, and does not go on without the file as if it had been deleted.
func leftOutError(name string, isFolder bool) error {
	fix := "add " + name + " to that list"
	if isFolder {
		fix += ", or the folder in it that the build needs"
	}
	return fmt.Errorf("%s is outside the GitRepository's spec.sparseCheckout; %s", name, fix)
}

// treeFS shows a tree as a file system.
type treeFS struct{ root *node }

// walk returns the path without links that a name leads to. It follows a link at the name itself only if followLast is set.
func (t treeFS) walk(name string, followLast bool) (string, error) {
	followed, last := name, "."
	if !followLast {
		followed, last = path.Split(name)
	}
	resolved, err := symlink.Resolve(followed, func(name string) (string, bool, error) {
		found, err := t.lookup(name)
		if err != nil || found.Type() != fs.ModeSymlink {
			return "", false, err
		}
		return string(found.data), true, found.absent(name)
	})
	return path.Join(resolved, last), err
}

// lookup finds the node at a clean path, and follows no links.
func (t treeFS) lookup(name string) (*node, error) {
	found := t.root
	if name == "." {
		return found, nil
	}
	passed := 0
	for part := range strings.SplitSeq(name, "/") {
		if err := found.absent(strings.TrimSuffix(name[:passed], "/")); err != nil {
			return nil, err
		}
		passed += len(part) + 1
		if found = found.child(part); found == nil {
			return nil, fs.ErrNotExist
		}
	}
	return found, nil
}

// find returns the node at a name, and its path without links.
func (t treeFS) find(op, name string, followLast bool) (found *node, resolved string, err error) {
	if !fs.ValidPath(name) {
		return nil, "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	if resolved, err = t.walk(name, followLast); err == nil {
		found, err = t.lookup(resolved)
	}
	if err != nil {
		return nil, "", &fs.PathError{Op: op, Path: name, Err: err}
	}
	// The target of a link is reported under the link's name, as os.Stat does.
	named := *found
	named.entry.Name = path.Base(name)
	return &named, resolved, nil
}

// contents is find for a node whose data or children are needed.
func (t treeFS) contents(op, name string, followLast bool) (*node, error) {
	found, resolved, err := t.find(op, name, followLast)
	if err != nil {
		return nil, err
	}
	if err := found.absent(resolved); err != nil {
		return nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return found, nil
}

func (t treeFS) open(name string) (*node, error) { return t.contents("open", name, true) }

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
	found, _, err := t.find(op, name, followLast)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (t treeFS) ReadLink(name string) (string, error) {
	found, err := t.contents("readlink", name, false)
	if err != nil {
		return "", err
	}
	if found.Type() != fs.ModeSymlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return string(found.data), nil
}
