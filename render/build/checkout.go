package build

import (
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"nodeperch.dev/perch/render"
)

// checkout says where a build on this machine ran. Its paths are absolute.
type checkout struct {
	// root is the top of the repository, here is the current folder, and built is the path that was built.
	root, here, built string
}

// rootWithoutGit takes the current folder for the repository's top, unless what is built lies outside it.
func rootWithoutGit(here, built string) string {
	if _, inside := (checkout{root: here}).fromRoot(built); inside {
		return here
	}
	if info, err := os.Stat(built); err == nil && info.IsDir() {
		return built
	}
	return filepath.Dir(built)
}

func (c checkout) fromRoot(file string) (relative string, inside bool) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(c.here, file)
	}
	relative, err := filepath.Rel(c.root, file)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// FromRoot returns problems of RunLocal with their files as slash-separated paths from the top of the repository, which is
// how a pull request names them. A problem in a file outside the repository loses its place.
func (r *Result) FromRoot(problems render.Problems) render.Problems {
	problems = slices.Clone(problems)
	for i, problem := range problems {
		if file, inside := r.checkout.fromRoot(problem.File); inside && problem.File != "" {
			problems[i].File = file
		} else {
			problems[i].File, problems[i].Line = "", 0
		}
	}
	return problems
}

// Entry returns what RunLocal built, as a path from the top of the repository: a kustomization's file, or else the file or folder.
func (r *Result) Entry() string {
	entry := r.checkout.built
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(r.checkout.built, base)); err == nil {
			entry = filepath.Join(r.checkout.built, base)
		}
	}
	entry, _ = r.checkout.fromRoot(entry)
	return entry
}
