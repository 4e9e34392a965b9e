package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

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
	// and StatFS. Opening a submodule or an LFS pointer gives an error that names it as the cause.
	Files fs.FS
}

// Snapshot returns the tree of the repository's status.revision: from memory, or else fetched,
// which may take as long as the repository's timeout.
func (r *Repositories) Snapshot(ctx context.Context, repo *v1alpha1.GitRepository) (Snapshot, error) {
	revision := repo.Status.Revision
	if revision == "" {
		return Snapshot{}, fmt.Errorf("GitRepository %s has no revision yet", repo.Name)
	}
	checkout := r.trees.get(repo.Name).find(revision)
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
	tooLarge git.Hash
}

func (h cachedCheckouts) find(revision string) *git.Checkout {
	for _, checkout := range []*git.Checkout{h.latest, h.current} {
		if checkout != nil && checkout.Commit.Hash.String() == revision {
			return checkout
		}
	}
	return nil
}

// checkout returns the target from memory, or fetches what it lacks.
func (r *Repositories) checkout(ctx context.Context, repo *v1alpha1.GitRepository, listing *git.Listing, target git.Target) (*git.Checkout, error) {
	before := r.trees.get(repo.Name)
	if before.tooLarge == target.Hash && !target.Hash.IsZero() {
		return nil, git.ErrTooLarge
	}
	checkout, err := listing.Fetch(ctx, target, before.latest)
	r.trees.update(repo.Name, func(now *cachedCheckouts) {
		switch {
		case errors.Is(err, git.ErrTooLarge):
			now.tooLarge = target.Hash
		case err != nil:
		case now.latest != before.latest && checkout.Commit.Hash.String() == repo.Status.Revision:
			now.current = checkout // A newer fetch has finished meanwhile.
		default:
			now.current, now.latest = now.find(repo.Status.Revision), checkout
		}
	})
	return checkout, err
}
