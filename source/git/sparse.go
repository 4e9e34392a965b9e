package git

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// onlyWanted is the filter that leaves out all that a wanted commit or tree refers to. A filter with more depth would save a
// request, but hosts such as GitHub allow only the filters that their bitmap indexes can answer.
const onlyWanted packp.Filter = "tree:0"

// Filters reports whether the server can send a part of a commit. That takes object filters, and requests for trees by hash.
func (l *Listing) Filters() bool {
	return l.refs.Capabilities.Supports(capability.Filter) && l.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant)
}

// sparseFetch downloads the parts of a commit that some paths name. Git has no filter for paths, so it asks for the commit, then
// for the trees above the paths, one level at a time, and last for all that lies under the paths.
type sparseFetch struct {
	listing *Listing
	found   objects
	// complete lists the objects that are in found together with all that they refer to.
	complete []Hash
	// maxBytes is the size past which found has grown by more than a commit may have.
	maxBytes int
}

// parentFolder is a folder of which only some paths are wanted.
type parentFolder struct {
	tree  Hash
	paths Paths
}

func (l *Listing) downloadSparse(ctx context.Context, target Target, earlier *Checkout) (objects, error) {
	f := sparseFetch{listing: l, found: objects{}}
	if earlier != nil {
		f.found, f.complete = maps.Clone(earlier.objects), earlier.complete
	}
	f.maxBytes = f.found.bytes() + maxTreeBytes
	if err := f.fetchAlone(ctx, []Hash{target.Hash}, 1); err != nil {
		return nil, err
	}
	commit, _, err := (&picker{from: f.found, into: objects{}}).commit(target.Hash)
	if err != nil {
		return nil, err
	}
	var listed []Hash
	for level := []parentFolder{{commit.TreeHash, target.Paths}}; len(level) > 0; {
		var reached []Hash
		if level, reached, err = f.descend(ctx, level); err != nil {
			return nil, err
		}
		listed = append(listed, reached...)
	}
	return f.found, f.fetchComplete(ctx, listed)
}

// descend fetches one level of folders. It returns the folders of the next level, and the objects at which a path ends.
func (f *sparseFetch) descend(ctx context.Context, level []parentFolder) (next []parentFolder, listed []Hash, _ error) {
	var trees []Hash
	for _, folder := range level {
		trees = append(trees, folder.tree)
	}
	if err := f.fetchAlone(ctx, trees, 0); err != nil {
		return nil, nil, err
	}
	for _, folder := range level {
		entries, err := (&picker{from: f.found, into: objects{}}).entries(folder.tree)
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			switch inside, wanted := folder.paths.ofEntry(entry); {
			case !wanted || entry.Mode == filemode.Submodule:
			case inside.whole():
				listed = append(listed, entry.Hash)
			default:
				next = append(next, parentFolder{entry.Hash, inside})
			}
		}
	}
	return next, listed, nil
}

// fetchAlone fetches the objects that are missing, without what they refer to. The depth is 1 for a commit, and 0 for trees.
func (f *sparseFetch) fetchAlone(ctx context.Context, hashes []Hash, depth int) error {
	isFound := func(hash Hash) bool { return f.found[hash].kind != plumbing.InvalidObject }
	// A server filters out a wanted tree that also lies in another wanted tree, so one request may not bring all.
	for hashes = slices.DeleteFunc(hashes, isFound); len(hashes) > 0; hashes = slices.DeleteFunc(hashes, isFound) {
		request := f.listing.newRequest(hashes, depth, capability.Filter)
		request.Filter = onlyWanted
		if err := f.receive(ctx, request); err != nil {
			return fmt.Errorf("fetch with the filter %s, which spec.sparseCheckout needs: %w", onlyWanted, err)
		}
		if !slices.ContainsFunc(hashes, isFound) {
			return fmt.Errorf("%w: %s", errMissingObject, hashes[0])
		}
	}
	return nil
}

// fetchComplete fetches objects with all that they refer to, apart from what the earlier checkout has.
func (f *sparseFetch) fetchComplete(ctx context.Context, hashes []Hash) error {
	if hashes = slices.DeleteFunc(hashes, func(hash Hash) bool { return slices.Contains(f.complete, hash) }); len(hashes) == 0 {
		return nil
	}
	request := f.listing.newRequest(hashes, 0)
	// Naming the earlier commit would claim all of its files, so the request names the earlier folders.
	request.Haves = slices.Clone(f.complete)
	return f.receive(ctx, request)
}

func (f *sparseFetch) receive(ctx context.Context, request *packp.UploadPackRequest) error {
	err := f.listing.receive(ctx, request, f.found)
	if err == nil && f.found.bytes() > f.maxBytes {
		return ErrTooLarge
	}
	return err
}
