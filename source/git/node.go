package git

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// node is a file, link, folder or submodule. It is its own fs.FileInfo and fs.DirEntry.
type node struct {
	entry    object.TreeEntry
	data     []byte
	children []*node // By name.
	// leftOut is set for an entry outside the paths of a sparse checkout. It has no data and no children.
	leftOut bool
}

func (n *node) Name() string               { return n.entry.Name }
func (n *node) Size() int64                { return int64(len(n.data)) }
func (n *node) ModTime() time.Time         { return time.Time{} }
func (n *node) IsDir() bool                { return n.Mode().IsDir() }
func (n *node) Sys() any                   { return nil }
func (n *node) Type() fs.FileMode          { return n.Mode().Type() }
func (n *node) Info() (fs.FileInfo, error) { return n, nil }

func (n *node) Mode() fs.FileMode {
	mode, _ := n.entry.Mode.ToOSFileMode() // Decoding a tree leaves only modes that convert.
	return mode
}

func (n *node) child(name string) *node {
	i, found := slices.BinarySearchFunc(n.children, name, func(child *node, name string) int { return strings.Compare(child.Name(), name) })
	if !found {
		return nil
	}
	return n.children[i]
}

func (n *node) entries() []fs.DirEntry {
	entries := make([]fs.DirEntry, len(n.children))
	for i, child := range n.children {
		entries[i] = child
	}
	return entries
}

// absent returns an error if the node's contents were not fetched. The path is the node's, from the top of the tree.
func (n *node) absent(path string) error {
	const maxPointerBytes = 1024
	switch {
	case n.entry.Mode == filemode.Submodule:
		return submoduleError(n.Name())
	case n.leftOut:
		return leftOutError(path, n.IsDir())
	case len(n.data) < maxPointerBytes && bytes.HasPrefix(n.data, []byte("version https://git-lfs.github.com/spec/")):
		return errLFSPointer
	}
	return nil
}

// openNode is a node that is being read.
type openNode struct {
	*bytes.Reader
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (f *openNode) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openNode) Close() error               { return nil }

// openFolder is an open node that has entries in place of bytes.
type openFolder struct{ *openNode }

func (f openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.info.Name(), Err: errIsFolder}
}

func (f openFolder) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.unread) {
		count = len(f.unread)
	}
	entries := f.unread[:count:count]
	f.unread = f.unread[count:]
	return entries, nil
}
