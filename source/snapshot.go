package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/git"
)

// Snapshot is the files of one commit.
type Snapshot struct {
	// Revision is the commit's full hash.
	Revision string
	// Subject is the first line of its message.
	Subject string
	// Files is immutable, in memory and safe for concurrent use. It implements fs.ReadLinkFS, ReadFileFS, ReadDirFS
	// and StatFS. Opening a submodule, an LFS pointer or a path outside spec.sparseCheckout gives an error that names
	// the cause.
	Files fs.FS
}

// Snapshot returns the tree of the repository's status.revision: from memory, or else fetched,
// which may take as long as the repository's timeout.
func (r *Repositories) Snapshot(ctx context.Context, repo *v1alpha1.GitRepository) (Snapshot, error) {
	revision := repo.Status.Revision
	if revision == "" {
		return Snapshot{}, fmt.Errorf("GitRepository %s has no revision yet", repo.Name)
	}
	checkout := r.trees.get(repo.Name).find(revision, git.NewPaths(repo.Spec.SparseCheckout))
	if checkout == nil {
		err := r.access.list(ctx, sourceOf(repo), func(ctx context.Context, _ *git.Remote, listing *git.Listing) (err error) {
			// The ref only says where to look first. The hash was verified when it went into the status.
			target, _ := listing.Resolve(repo.Spec.Ref)
			target.Hash = plumbing.NewHash(revision)
			checkout, err = r.checkout(ctx, repo, listing, target)
			return err
		})
		if err != nil {
			return Snapshot{}, errors.New(messageOf(err))
		}
	}
	return Snapshot{Revision: revision, Subject: checkout.Subject(), Files: checkout.Files()}, nil
}

// cachedCheckouts is what is kept in memory of one repository. The two checkouts share every file that is the same in both.
type cachedCheckouts struct {
	// current is the status's revision. latest was fetched last, and may still fail verification.
	current, latest *git.Checkout
	// tooLarge is remembered so that the same commit is not downloaded again at each poll.
	tooLarge download
}

// download is all that decides how much a fetch brings.
type download struct {
	hash    git.Hash
	paths   git.Paths
	filters bool
}

func (d download) equal(other download) bool {
	return d.hash == other.hash && slices.Equal(d.paths, other.paths) && d.filters == other.filters
}

// tooLargeError adds what would make the download smaller.
func (d download) tooLargeError() error {
	switch {
	case d.filters && len(d.paths) == 0:
		return fmt.Errorf("%w; list the folders that Perch needs in spec.sparseCheckout", git.ErrTooLarge)
	case d.filters:
		return fmt.Errorf("%w, even within spec.sparseCheckout; list fewer or smaller folders", git.ErrTooLarge)
	}
	return fmt.Errorf("%w, and the server lacks the object filters that spec.sparseCheckout needs to fetch less; "+
		"set uploadpack.allowFilter and uploadpack.allowAnySHA1InWant there, or give the node configuration a branch or repository of its own", git.ErrTooLarge)
}

func (h cachedCheckouts) find(revision string, paths git.Paths) *git.Checkout {
	for _, checkout := range []*git.Checkout{h.latest, h.current} {
		if checkout != nil && checkout.Commit.Hash.String() == revision && slices.Equal(checkout.Paths, paths) {
			return checkout
		}
	}
	return nil
}

// checkout returns the target from memory, or fetches what it lacks.
func (r *Repositories) checkout(ctx context.Context, repo *v1alpha1.GitRepository, listing *git.Listing, target git.Target) (*git.Checkout, error) {
	target.Paths = git.NewPaths(repo.Spec.SparseCheckout)
	before, wanted := r.trees.get(repo.Name), download{target.Hash, target.Paths, listing.Filters()}
	if before.tooLarge.equal(wanted) && !target.Hash.IsZero() {
		return nil, wanted.tooLargeError()
	}
	checkout, err := listing.Fetch(ctx, target, before.latest)
	r.trees.update(repo.Name, func(now *cachedCheckouts) {
		switch {
		case errors.Is(err, git.ErrTooLarge):
			now.tooLarge, err = wanted, wanted.tooLargeError()
		case err != nil:
		case now.latest != before.latest && checkout.Commit.Hash.String() == repo.Status.Revision:
			now.current = checkout // A newer fetch has finished meanwhile.
		default:
			now.current, now.latest = now.find(repo.Status.Revision, target.Paths), checkout
		}
	})
	return checkout, err
}
