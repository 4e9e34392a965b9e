// Package hosttest gives tests a node in a temporary folder, whose programs only note that they were run.
package hosttest

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodeperch.dev/perch/node/host"
)

// Node is a Host with a record of its commands.
type Node struct {
	host.Host
	Commands []string
	// Answer, if set, gives the output of a command.
	Answer func(command string) (string, error)
	t      *testing.T
}

// New returns a node that has these files. Contents that start with "-> " make a link.
func New(t *testing.T, files map[string]string) *Node {
	n := &Node{t: t}
	n.Host = host.Host{Root: t.TempDir(), Run: func(_ context.Context, program string, args ...string) (string, error) {
		command := program + " " + strings.Join(args, " ")
		if n.Commands = append(n.Commands, command); n.Answer == nil {
			return "", nil
		}
		return n.Answer(command)
	}}
	n.Write(files)
	return n
}

// Write adds or replaces files.
func (n *Node) Write(files map[string]string) {
	n.t.Helper()
	for path, contents := range files {
		entry := host.NewFile([]byte(contents), 0o644)
		if target, isLink := strings.CutPrefix(contents, "-> "); isLink {
			entry = &host.Entry{Link: target}
		}
		n.Must(os.MkdirAll(filepath.Dir(filepath.Join(n.Root, path)), 0o755))
		n.Must(n.Put(path, entry))
	}
}

// Files returns all that is on the disk, in the form that New takes.
func (n *Node) Files() map[string]string {
	n.t.Helper()
	files := map[string]string{}
	n.Must(fs.WalkDir(os.DirFS(n.Root), ".", func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		entry, err := n.Get("/" + path)
		if err != nil {
			return err
		}
		if files["/"+path] = string(entry.Contents); entry.Link != "" {
			files["/"+path] = "-> " + entry.Link
		}
		return nil
	}))
	return files
}

// Must ends the test on an error.
func (n *Node) Must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// Config returns the contents of the daemon's currentconfig for a rendered config's name.
func Config(name string) string { return `{"metadata": {"name": "` + name + `"}}` }
