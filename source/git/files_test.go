package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/source/internal/gittest"
)

var _ interface {
	fs.ReadLinkFS
	fs.ReadFileFS
	fs.ReadDirFS
	fs.StatFS
} = treeFS{}

func checkoutOf(t *testing.T, server *gittest.Repo, files, links gittest.Files) *Checkout {
	for name, target := range links {
		gittest.Must(t, os.Symlink(target, filepath.Join(server.Work, name)))
	}
	server.Commit("Start", files)
	checkout, err := fetch(t, server.ServeHTTP(nil), nil)
	gittest.Must(t, err)
	return checkout
}

func TestFilesIsAFileSystem(t *testing.T) {
	checkout := checkoutOf(t, gittest.NewRepo(t),
		gittest.Files{"a/b/c": "deep", "a/sibling": "beside b", "a.yaml": "sorts after a", "empty": "", "größe 1": "any name"},
		gittest.Files{"file": "a/b/c", "folder": "./a/b/", "beyond": "folder/../sibling"})
	gittest.Must(t, fstest.TestFS(checkout.Files(), "a/b/c", "a.yaml", "empty", "größe 1", "file"))
	wantFile(t, checkout, "file", "deep")
	wantFile(t, checkout, "folder/c", "deep")
	wantFile(t, checkout, "beyond", "beside b")
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	server := gittest.NewRepo(t)
	gittest.Must(t, os.Mkdir(filepath.Join(server.Work, "base"), 0o700))
	server.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",base")
	files := checkoutOf(t, server,
		gittest.Files{"firmware.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"},
		gittest.Files{"up": "../outside", "absolute": "/outside", "circle": "circle", "dangling": "nothing"}).Files()
	for name, want := range map[string]string{
		"base":                    "base is a Git submodule",
		"base/kustomization.yaml": "base is a Git submodule",
		"firmware.bin":            "Git LFS pointer",
		"up":                      "out of the repository",
		"absolute":                "out of the repository",
		"circle":                  "in a circle",
	} {
		_, err := fs.ReadFile(files, name)
		gittest.WantError(t, err, want)
	}
	if _, err := fs.Stat(files, "dangling"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a link to nothing", err)
	}
}

func TestABuildNamesTheSubmoduleOrPointerThatItNeeds(t *testing.T) {
	server := gittest.NewRepo(t)
	gittest.Must(t, os.MkdirAll(filepath.Join(server.Work, "plain/base"), 0o700))
	server.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",plain/base")
	files := checkoutOf(t, server, gittest.Files{
		"overlay/kustomization.yaml": "resources: [../plain/base]",
		"deeper/kustomization.yaml":  "resources: [../plain/base/workers]",
		"large/kustomization.yaml":   "resources: [a.yaml]",
		"large/a.yaml":               "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
	}, nil).Files()
	for path, want := range map[string]string{
		"plain": "Git submodule", "plain/base": "Git submodule", "overlay": "Git submodule", "deeper": "Git submodule", "large": "Git LFS pointer",
	} {
		t.Run(path, func(t *testing.T) {
			_, err := build.Run(t.Context(), files, path)
			gittest.WantError(t, err, want)
		})
	}
}

func TestSubjectSteersNoTerminal(t *testing.T) {
	server := gittest.NewRepo(t)
	server.Commit("Grüße\t\u202eevil\x1b[2J\n\nThe body", gittest.Files{"a": "a"})
	checkout, err := fetch(t, server.ServeHTTP(nil), nil)
	gittest.Must(t, err)
	if got := checkout.Subject(); got != "Grüße \ufffdevil\ufffd[2J" {
		t.Errorf("got %+q", got)
	}
}
