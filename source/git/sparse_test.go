package git

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

func fetchPaths(t *testing.T, remote *Remote, ref v1alpha1.GitRef, earlier *Checkout, paths ...string) *Checkout {
	t.Helper()
	listing, err := remote.List(t.Context())
	gittest.Must(t, err)
	defer listing.Close()
	target, err := listing.Resolve(ref)
	gittest.Must(t, err)
	target.Paths = NewPaths(paths)
	checkout, err := listing.Fetch(t.Context(), target, earlier)
	gittest.Must(t, err)
	return checkout
}

func wantLeftOut(t *testing.T, checkout *Checkout, name, add string) {
	t.Helper()
	_, err := fs.ReadFile(checkout.Files(), name)
	gittest.WantError(t, err, "spec.sparseCheckout; add "+add+" to that list")
	if errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s looks deleted", name)
	}
}

func TestNewPaths(t *testing.T) {
	if got := NewPaths([]string{"b/", "./a//c", " /b "}); !slices.Equal(got, Paths{"a/c", "b"}) {
		t.Errorf("got %q", got)
	}
	if got := NewPaths([]string{"a", "./"}); !got.whole() {
		t.Errorf("got %q, want the whole tree", got)
	}
}

func TestSparseCheckout(t *testing.T) {
	scenario := func(t *testing.T, server *gittest.Repo, remote *Remote) {
		gittest.Write(t, filepath.Join(server.Work, "ops/nodes/a"), "1")
		gittest.Must(t, errors.Join(
			os.Symlink("../../shared/ca/cert", filepath.Join(server.Work, "ops/nodes/link")), os.Symlink("ops", filepath.Join(server.Work, "alias"))))
		server.Commit("Start", gittest.Files{"ops/nodes-old/a": "old", "ops/README": "ops", "shared/ca/cert": "cert", "top": "top"})
		server.Git("tag", "--annotate", "--message", "Release", "v1")
		server.Commit("Change", gittest.Files{"ops/nodes/a": "2"})
		tip := v1alpha1.GitRef{}

		checkout := fetchPaths(t, remote, v1alpha1.GitRef{Tag: "v1"}, nil, "ops/nodes")
		wantFile(t, checkout, "ops/nodes/a", "1")
		if checkout.Tag == nil {
			t.Error("the tag is lost, and with it its signature")
		}
		checkout = fetchPaths(t, remote, tip, checkout, "ops/nodes")
		wantFile(t, checkout, "ops/nodes/a", "2")
		for name, add := range map[string]string{"ops/nodes/link": "shared", "ops/nodes-old/a": "ops/nodes-old", "ops/README": "ops/README", "alias/nodes/a": "alias"} {
			wantLeftOut(t, checkout, name, add)
		}
		if _, err := fs.Stat(checkout.Files(), "ops/kustomization.yaml"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v for a file that the commit does not have", err)
		}

		// Of the folder ops, the earlier checkout has the tree, but not all that is in it.
		checkout = fetchPaths(t, remote, tip, checkout, "ops", "ops/nodes", "shared/ca", "top", "typo", "alias/nodes")
		for name, want := range map[string]string{"ops/nodes/link": "cert", "ops/README": "ops", "top": "top"} {
			wantFile(t, checkout, name, want)
		}
		if got := checkout.Missing(); !slices.Equal(got, Paths{"alias/nodes", "typo"}) {
			t.Errorf("got %q as missing", got)
		}
		checkout = fetchPaths(t, remote, tip, checkout, "ops/nodes-old")
		wantFile(t, checkout, "ops/nodes-old/a", "old")
		wantLeftOut(t, checkout, "top", "top")

		server.Commit("Rewrite", gittest.Files{"ops/nodes/a": "3"}, "--amend")
		checkout = fetchPaths(t, remote, tip, checkout)
		wantFile(t, checkout, "alias/nodes/link", "cert")
		wantFile(t, fetchPaths(t, remote, tip, checkout, "ops/nodes"), "ops/nodes/a", "3")
	}
	overBothProtocols(t, func(t *testing.T, server *gittest.Repo, remote *Remote) {
		server.AllowFilters()
		scenario(t, server, remote)
	})
	t.Run("without filters", func(t *testing.T) {
		server := gittest.NewRepo(t)
		scenario(t, server, httpRemote(t, server, nil))
	})
}

type meteredWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w meteredWriter) Write(data []byte) (int, error) {
	w.bytes.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

func TestSparseFetchDownloadsOnlyWhatChangedInThePaths(t *testing.T) {
	const large = 100_000
	noise := func() string {
		data := make([]byte, large)
		_, _ = rand.Read(data)
		return string(data)
	}
	var requests, bytes atomic.Int64
	server := gittest.NewRepo(t)
	server.AllowFilters()
	remote := httpRemote(t, server, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method == http.MethodPost {
			requests.Add(1)
		}
		git.ServeHTTP(meteredWriter{w, &bytes}, r)
	})
	var checkout *Checkout
	costs := func(files gittest.Files, wantRequests, largeFiles int64) {
		t.Helper()
		server.Commit("Change", files)
		// Hosts answer from bitmap indexes, which is another code path in Git.
		if checkout != nil {
			server.OnServer("repack", "-adbq")
		}
		checkout = fetchPaths(t, remote, v1alpha1.GitRef{}, checkout, "nodes", "shared")
		if r, b := requests.Swap(0), bytes.Swap(0); r != wantRequests || b/large != largeFiles {
			t.Errorf("got %d requests and %d bytes, want %d requests and %d large files", r, b, wantRequests, largeFiles)
		}
	}
	costs(gittest.Files{"nodes/large": noise(), "nodes/a": "1", "shared/large": noise(), "video": noise(), "apps/large": noise()}, 3, 2)
	costs(gittest.Files{"nodes/a": "2", "apps/large": noise()}, 3, 0)
	costs(gittest.Files{"video": noise()}, 2, 0)
	wantFile(t, checkout, "nodes/a", "2")
}

// The tree of b is also the tree of a/b, and the request for one level wants it beside the tree of a.
func TestSparseFetchOfATreeInTwoPlaces(t *testing.T) {
	server := gittest.NewRepo(t)
	server.AllowFilters()
	files, paths := gittest.Files{}, []string{}
	for _, name := range []string{"b", "c", "d", "e"} {
		files[name+"/x/file"], files["a/"+name+"/x/file"], paths = name, name, append(paths, name+"/x")
	}
	server.Commit("Start", files)
	checkout := fetchPaths(t, httpRemote(t, server, nil), v1alpha1.GitRef{}, nil, append(paths, "a/b")...)
	wantFile(t, checkout, "e/x/file", "e")
	wantFile(t, checkout, "a/b/x/file", "b")
}

func TestRefusedFilterIsExplained(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, server *gittest.Repo, remote *Remote) {
		server.AllowFilters()
		server.OnServer("config", "--unset", "uploadpackfilter.tree.maxDepth")
		server.OnServer("config", "uploadpackfilter.tree.allow", "false")
		tip := write(server, "1")
		listing, err := remote.List(t.Context())
		gittest.Must(t, err)
		_, err = listing.Fetch(t.Context(), Target{Hash: plumbing.NewHash(tip), Paths: Paths{"a"}}, nil)
		gittest.WantError(t, err, "with the filter tree:0, which spec.sparseCheckout needs")
		gittest.WantError(t, err, "filter 'tree' not supported")
	})
}
