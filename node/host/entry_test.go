package host_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/node/host"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHost has the links that CoreOS has, and a secret that no write may reach.
func newHost(t *testing.T) host.Host {
	node := host.New(t.TempDir())
	for _, dir := range []string{"etc", "usr", "var/home/app", "var/usrlocal"} {
		must(t, os.MkdirAll(filepath.Join(node.Root, dir), 0o755))
	}
	for link, target := range map[string]string{"home": "var/home", "usr/local": "../var/usrlocal", "var/home/app/folder": "/etc", "var/home/app/near": "../../../etc", "var/home/app/file": "/etc/shadow"} {
		must(t, os.Symlink(target, filepath.Join(node.Root, link)))
	}
	must(t, node.Put("/etc/shadow", host.NewFile([]byte("secret"), 0o600)))
	return node
}

func TestWhatIsPutComesBack(t *testing.T) {
	node := newHost(t)
	file := &host.Entry{Contents: []byte("text"), Mode: 0o750 | os.ModeSetgid, UID: os.Getuid(), GID: os.Getgid()}
	if os.Getuid() == 0 {
		file.UID, file.GID = 711, 710
	}
	for _, path := range []string{"/etc/new/deep/a", "/home/app/a", "/usr/local/bin/a"} {
		for _, entry := range []*host.Entry{file, host.Mask(), nil, nil} {
			must(t, node.Put(path, entry))
			got, err := node.Get(path)
			must(t, err)
			if got != nil {
				got.Label = "" // A machine with SELinux gives every file one.
			}
			if diff := cmp.Diff(entry, got); diff != "" {
				t.Errorf("%s: %s", path, diff)
			}
		}
	}
}

func TestALabelIsKept(t *testing.T) {
	node, file := newHost(t), host.NewFile(nil, 0o644)
	file.Label = "system_u:object_r:etc_t:s0"
	if err := node.Put("/etc/a", file); err != nil {
		t.Skipf("cannot set a label, which takes root: %v", err)
	}
	if got, err := node.Get("/etc/a"); err != nil || got.Label != file.Label {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoLinkIsFollowed(t *testing.T) {
	node := newHost(t)
	for _, path := range []string{"/home/app/folder/shadow", "/home/app/near/shadow", "/home/app/../../../etc/shadow", "etc/shadow"} {
		_, errGet := node.Get(path)
		for _, err := range []error{errGet, node.Put(path, nil), node.Put(path, host.NewFile(nil, 0o644))} {
			if !errors.Is(err, host.ErrUnsafePath) {
				t.Errorf("%s: got %v", path, err)
			}
		}
	}
	if link, err := node.Get("/home/app/file"); err != nil || link.Link != "/etc/shadow" || link.Contents != nil {
		t.Errorf("got %+v, %v", link, err)
	}
	must(t, node.Put("/home/app/file", host.NewFile([]byte("mine"), 0o644)))
	if text, err := node.ReadFile("/etc/shadow"); text != "secret" {
		t.Errorf("the secret is now %q, %v", text, err)
	}
}
