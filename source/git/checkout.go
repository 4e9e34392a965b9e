package git

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"nodeperch.dev/perch/printable"
)

// Checkout is one commit with its files, in memory. It never changes, so it is safe for concurrent use.
type Checkout struct {
	// ID is what was asked for: the commit, or its annotated tag.
	ID     Hash
	Commit *object.Commit
	// Tag is nil unless ID names one.
	Tag *object.Tag

	root    *node
	objects objects
}

// Files returns the commit's tree. It follows links within the tree, and implements ReadLinkFS, ReadFileFS,
// ReadDirFS and StatFS. Opening a submodule or an LFS pointer gives an error that says so.
func (c *Checkout) Files() fs.FS { return treeFS{c.root} }

// Subject returns the first line of the commit's message, cut to a length that suits a status.
func (c *Checkout) Subject() string {
	line, _, _ := strings.Cut(strings.TrimSpace(c.Commit.Message), "\n")
	// The subject goes into the status, which oc and the console print as it is.
	return fmt.Sprintf("%.200s", printable.Line(strings.TrimSpace(line)))
}

// newCheckout keeps what one commit needs of the objects, and checks that it is whole and within the limits.
func newCheckout(id Hash, found objects) (*Checkout, error) {
	c := &Checkout{ID: id, Commit: &object.Commit{}, objects: make(objects, len(found))}
	p := picker{from: found, into: c.objects}
	for found[id].kind == plumbing.TagObject {
		tag := &object.Tag{}
		if err := p.decode(id, plumbing.TagObject, tag); err != nil {
			return nil, err
		}
		c.Tag, id = cmp.Or(c.Tag, tag), tag.Target
	}
	if err := p.decode(id, plumbing.CommitObject, c.Commit); err != nil {
		return nil, err
	}
	root, err := p.node(object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: c.Commit.TreeHash}, 0)
	if err != nil {
		return nil, err
	}
	c.root = root
	return c, nil
}

// picker copies objects from one store to another. An object counts against the limits once for each place that it has in
// the tree.
type picker struct {
	from, into     objects
	bytes, entries int
}

func (p *picker) pick(hash Hash, kind plumbing.ObjectType) (rawObject, error) {
	picked, ok := p.from[hash]
	if !ok {
		return picked, fmt.Errorf("%w: %s %s", errMissingObject, kind, hash)
	}
	if picked.kind != kind {
		return picked, fmt.Errorf("%s is a %s, and not a %s", hash, picked.kind, kind)
	}
	p.into[hash] = picked
	p.bytes += len(picked.data)
	return picked, nil
}

func (p *picker) decode(hash Hash, kind plumbing.ObjectType, into object.Object) error {
	picked, err := p.pick(hash, kind)
	if err != nil {
		return err
	}
	return into.Decode(picked.encoded())
}

func (p *picker) node(entry object.TreeEntry, depth int) (n *node, err error) {
	n = &node{entry: entry}
	switch entry.Mode {
	case filemode.Submodule:
	case filemode.Dir:
		n.children, err = p.children(entry.Hash, depth+1)
	default:
		var blob rawObject
		blob, err = p.pick(entry.Hash, plumbing.BlobObject)
		n.data = blob.data
	}
	if p.entries++; p.entries > maxTreeEntries || p.bytes > maxTreeBytes {
		return nil, ErrTooLarge
	}
	return n, err
}

func (p *picker) children(hash Hash, depth int) ([]*node, error) {
	if depth > maxTreeDepth {
		return nil, ErrTooLarge
	}
	var tree object.Tree
	if err := p.decode(hash, plumbing.TreeObject, &tree); err != nil {
		return nil, err
	}
	// Git sorts a folder as if its name ended in a slash; io/fs does not.
	slices.SortFunc(tree.Entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	children := make([]*node, len(tree.Entries))
	for i, entry := range tree.Entries {
		if entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") || i > 0 && tree.Entries[i-1].Name == entry.Name {
			return nil, fmt.Errorf("tree %s is malformed at the name %q; git fsck shows more", hash, entry.Name)
		}
		var err error
		if children[i], err = p.node(entry, depth); err != nil {
			return nil, err
		}
	}
	return children, nil
}
