package git

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"nodeperch.dev/perch/source/signature"
)

// Change is a commit to be made.
type Change struct {
	Message string
	Time    time.Time
	// Files are written over the parent's, by path.
	Files map[string][]byte
}

// Author makes commits.
type Author struct {
	Name, Email string
	// Sign is nil for commits without a signature.
	Sign signature.Signer
}

// commit returns the checkout that follows from a change. The parent is nil for a branch's first commit.
func (a Author) commit(parent *Checkout, change Change) (*Checkout, error) {
	who := object.Signature{Name: a.Name, Email: a.Email, When: change.Time.UTC()}
	commit := &object.Commit{Author: who, Committer: who, Message: change.Message}
	store, root := objects{}, &node{}
	if parent != nil {
		store, root = maps.Clone(parent.objects), parent.root
		commit.ParentHashes = []Hash{parent.Commit.Hash}
	}
	var err error
	if commit.TreeHash, err = store.writeTree(root, change.Files); err != nil {
		return nil, err
	}
	if a.Sign != nil {
		payload, err := bytesOf(commit.EncodeWithoutSignature)
		if err != nil {
			return nil, err
		}
		if commit.PGPSignature, err = a.Sign(payload); err != nil {
			return nil, fmt.Errorf("sign the commit: %w", err)
		}
	}
	data, err := bytesOf(commit.Encode)
	if err != nil {
		return nil, err
	}
	return newCheckout(store.add(rawObject{plumbing.CommitObject, data}), nil, store)
}

// writeTree stores a folder with files written into it, and returns its hash.
func (s objects) writeTree(folder *node, files map[string][]byte) (Hash, error) {
	entries, below := map[string]object.TreeEntry{}, map[string]map[string][]byte{}
	for _, child := range folder.children {
		entries[child.Name()] = child.entry
	}
	for path, data := range files {
		name, rest, nested := strings.Cut(path, "/")
		if old := folder.child(name); old != nil && old.IsDir() != nested {
			return Hash{}, fmt.Errorf("%s is in the way on the branch; remove it", name)
		}
		if !nested {
			entries[name] = object.TreeEntry{Name: name, Mode: filemode.Regular, Hash: s.add(rawObject{plumbing.BlobObject, data})}
			continue
		}
		if below[name] == nil {
			below[name] = map[string][]byte{}
		}
		below[name][rest] = data
	}
	for name, files := range below {
		hash, err := s.writeTree(cmp.Or(folder.child(name), &node{}), files)
		if err != nil {
			return Hash{}, err
		}
		entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: hash}
	}
	tree := object.Tree{Entries: slices.Collect(maps.Values(entries))}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	data, err := bytesOf(tree.Encode)
	return s.add(rawObject{plumbing.TreeObject, data}), err
}
