package git

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"nodeperch.dev/perch/api/v1alpha1"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// ErrNoRef marks a branch, tag or commit that the repository does not have.
var ErrNoRef = errors.New("not in the repository")

// Target is a commit, or an annotated tag of one, and the ref that leads to it if that is known.
type Target struct {
	Ref  plumbing.ReferenceName
	Hash Hash
	// Paths makes the checkout sparse.
	Paths Paths
}

// Resolve finds what a ref points to now.
func (l *Listing) Resolve(ref v1alpha1.GitRef) (Target, error) {
	switch {
	case l.refs.IsEmpty():
		return Target{}, fmt.Errorf("a first commit is %w: it is empty", ErrNoRef)
	case ref.Commit != "":
		pinned := Target{Hash: plumbing.NewHash(ref.Commit)}
		if ref.Branch != "" {
			pinned.Ref = plumbing.NewBranchReferenceName(ref.Branch)
		}
		return pinned, nil
	case ref.Name != "":
		return l.find("ref", "", ref.Name)
	case ref.SemVer != "":
		return l.highest(ref.SemVer)
	case ref.Tag != "":
		return l.find("tag", tagPrefix, ref.Tag)
	case ref.Branch != "":
		return l.find("branch", branchPrefix, ref.Branch)
	case l.refs.Head == nil:
		return Target{}, fmt.Errorf("the default branch is %w; name one in ref.branch", ErrNoRef)
	}
	return Target{Ref: l.DefaultBranch(), Hash: *l.refs.Head}, nil
}

// DefaultBranch is the branch that a clone starts on, or HEAD where the server does not tell.
func (l *Listing) DefaultBranch() plumbing.ReferenceName {
	for _, link := range l.refs.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:"); ok {
			return plumbing.ReferenceName(branch)
		}
	}
	return plumbing.HEAD
}

func (l *Listing) find(kind, prefix, name string) (Target, error) {
	hash, ok := l.refs.References[prefix+name]
	if !ok {
		return Target{}, fmt.Errorf("%s %q is %w", kind, name, ErrNoRef)
	}
	return Target{Ref: plumbing.ReferenceName(prefix + name), Hash: hash}, nil
}

// highest picks the highest tag in a range. Among equals, such as v1.0.0 and 1.0.0+b, the last by name wins.
func (l *Listing) highest(versions string) (Target, error) {
	allowed, err := semver.NewConstraint(versions)
	if err != nil {
		return Target{}, fmt.Errorf("ref.semver is not a range such as >=1.2.0 <2.0.0: %w", err)
	}
	var best *semver.Version
	for _, name := range slices.Sorted(maps.Keys(l.refs.References)) {
		tag, isTag := strings.CutPrefix(name, tagPrefix)
		// All three numbers are needed, or a tag such as 20270101 would outrank every release.
		if _, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v")); !isTag || err != nil {
			continue
		}
		if version := semver.MustParse(tag); allowed.Check(version) && (best == nil || !version.LessThan(best)) {
			best = version
		}
	}
	if best == nil {
		return Target{}, fmt.Errorf("a tag in the range %q is %w", versions, ErrNoRef)
	}
	return l.find("tag", tagPrefix, best.Original())
}
