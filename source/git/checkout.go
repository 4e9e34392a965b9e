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
	// Paths is what a sparse checkout holds. Of the folders above these paths, it holds only the names of their entries.
	Paths Paths

	root    *node
	objects objects
	// complete lists the objects at the paths.
	complete []Hash
}

// Files returns the commit's tree. It follows links within the tree, and implements ReadLinkFS, ReadFileFS,
// ReadDirFS and StatFS. Opening a submodule, an LFS pointer or what a sparse checkout leaves out gives an error that
// says so.
func (c *Checkout) Files() fs.FS { return treeFS{c.root} }

// Missing returns the paths that the commit does not have.
func (c *Checkout) Missing() Paths {
	return slices.DeleteFunc(slices.Clone(c.Paths), func(name string) bool {
		_, err := treeFS{c.root}.lookup(name)
		return err == nil
	})
}

// Subject returns the first line of the commit's message, cut to a length that suits a status.
func (c *Checkout) Subject() string {
	line, _, _ := strings.Cut(strings.TrimSpace(c.Commit.Message), "\n")
	// The subject goes into the status, which oc and the console print as it is.
	return fmt.Sprintf("%.200s", printable.Line(strings.TrimSpace(line)))
}

// newCheckout keeps what one commit needs of the objects, and checks that it is whole and within the limits.
func newCheckout(id Hash, paths Paths, found objects) (_ *Checkout, err error) {
	c := &Checkout{ID: id, Paths: paths, objects: objects{}}
	p := picker{from: found, into: c.objects}
	if c.Commit, c.Tag, err = p.commit(id); err != nil {
		return nil, err
	}
	if c.root, err = p.node(object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: c.Commit.TreeHash}, paths, 0); err != nil {
		return nil, err
	}
	for _, name := range paths {
		if listed, err := (treeFS{c.root}).lookup(name); err == nil && listed.entry.Mode != filemode.Submodule {
			c.complete = append(c.complete, listed.entry.Hash)
		}
	}
	return c, nil
}

// picker copies objects from one store to another. An object counts against the limits once for each place that it has in
// the tree.
type picker struct {
	from, into   objects
	bytes, nodes int
}

// commit follows annotated tags to their commit, and also returns the first of them, if there is one.
func (p *picker) commit(id Hash) (commit *object.Commit, first *object.Tag, _ error) {
	for p.from[id].kind == plumbing.TagObject {
		tag := &object.Tag{}
		if err := p.decode(id, plumbing.TagObject, tag); err != nil {
			return nil, nil, err
		}
		first, id = cmp.Or(first, tag), tag.Target
	}
	commit = &object.Commit{}
	return commit, first, p.decode(id, plumbing.CommitObject, commit)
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

func (p *picker) node(entry object.TreeEntry, paths Paths, depth int) (n *node, err error) {
	n = &node{entry: entry}
	switch entry.Mode {
	case filemode.Submodule:
	case filemode.Dir:
		n.children, err = p.children(entry.Hash, paths, depth+1)
	default:
		var blob rawObject
		blob, err = p.pick(entry.Hash, plumbing.BlobObject)
		n.data = blob.data
	}
	if p.nodes++; p.nodes > maxTreeEntries || p.bytes > maxTreeBytes {
		return nil, ErrTooLarge
	}
	return n, err
}

func (p *picker) children(hash Hash, paths Paths, depth int) ([]*node, error) {
	if depth > maxTreeDepth {
		return nil, ErrTooLarge
	}
	entries, err := p.entries(hash)
	if err != nil {
		return nil, err
	}
	children := make([]*node, len(entries))
	for i, entry := range entries {
		if inside, wanted := paths.ofEntry(entry); wanted {
			children[i], err = p.node(entry, inside, depth)
		} else {
			children[i], err = p.leaveOut(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return children, nil
}

// leaveOut keeps an entry's name and mode, so that a build finds that the entry exists and cannot be read.
func (p *picker) leaveOut(entry object.TreeEntry) (*node, error) {
	if p.bytes += leftOutBytes; p.bytes > maxTreeBytes {
		return nil, ErrTooLarge
	}
	return &node{entry: entry, leftOut: true}, nil
}

// entries returns a tree's entries by name.
func (p *picker) entries(hash Hash) ([]object.TreeEntry, error) {
	var tree object.Tree
	if err := p.decode(hash, plumbing.TreeObject, &tree); err != nil {
		return nil, err
	}
	// Git sorts a folder as if its name ended in a slash; io/fs does not.
	slices.SortFunc(tree.Entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	for i, entry := range tree.Entries {
		if entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") || i > 0 && tree.Entries[i-1].Name == entry.Name {
			return nil, fmt.Errorf("tree %s is malformed at the name %q; git fsck shows more", hash, entry.Name)
		}
	}
	return tree.Entries, nil
}
