package build

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
)

// RunLocal is Run for a path on this machine. The repository is the Git work tree around the path.
// Outside one, kustomize's own rule holds: a base may be anywhere, and a file must be in the folder that names it.
// Problems name files as the path does: from the current folder, or absolutely.
// Along with problems, RunLocal returns an unchecked result with what could be read. Use that result only for comparing.
func RunLocal(ctx context.Context, name string, include ...v1alpha1.IncludedKind) (*Result, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	root, inGit := workTree(absolute)
	if target, err := filepath.EvalSymlinks(absolute); err == nil && !inGit {
		absolute = target
		root, inGit = workTree(absolute)
		if target, err := filepath.EvalSymlinks(here); err == nil {
			here = target
		}
	}
	inside, err := filepath.Rel(root, absolute)
	if err != nil {
		return nil, err
	}
	display := func(file string) string {
		file = filepath.Join(root, filepath.FromSlash(file))
		if relative, err := filepath.Rel(here, file); err == nil && !filepath.IsAbs(name) {
			return relative
		}
		return file
	}
	result, err := run(ctx, os.DirFS(root), filepath.ToSlash(inside), buildOptions{unbounded: !inGit, display: display, include: include})
	if result != nil {
		result.checkout = checkout{root: root, here: here, built: absolute}
		if !inGit {
			result.checkout.root = rootWithoutGit(here, absolute)
		}
	}
	return result, err
}

// IsAlsoAt reports whether a local build would give the same result at a path in another Git work tree, which has the same files there.
// It only reads and compares those files, which takes far less time than a build.
func (r *Result) IsAlsoAt(name string) bool {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return false
	}
	root, inGit := workTree(absolute)
	ownRoot, ownInGit := workTree(r.checkout.built)
	return inGit && ownInGit && strings.TrimPrefix(absolute, root) == strings.TrimPrefix(r.checkout.built, ownRoot) && r.Current(os.DirFS(root))
}

// workTree returns the nearest folder with a .git, or else the top of the file system.
func workTree(folder string) (root string, found bool) {
	for {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folder, true
		}
		if folder == filepath.Dir(folder) {
			return folder, false
		}
		folder = filepath.Dir(folder)
	}
}
