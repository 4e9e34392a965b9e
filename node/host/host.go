// Package host is how Perch's programs on a node reach that node: its files, its programs, and the request that the
// controller has sent them.
package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render/mco"
)

// Host is a node.
type Host struct {
	// Root is the folder that holds the node's files, /proc and /sys included.
	Root string
	// Run runs a program of the node's /usr/bin, and returns its standard output. If the node lacks the program, the error
	// is fs.ErrNotExist.
	Run func(ctx context.Context, program string, args ...string) (string, error)
}

// commandTimeout leaves rpm-ostree the time to stage a deployment on a slow disk.
const commandTimeout = 4 * time.Minute

// New returns the node whose filesystems are mounted at root.
func New(root string) Host {
	return Host{Root: root, Run: func(ctx context.Context, program string, args ...string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, commandTimeout)
		defer cancel()
		var stderr bytes.Buffer
		command := exec.CommandContext(ctx, "/usr/bin/"+program, args...)
		command.SysProcAttr, command.Dir, command.Stderr = chroot(root), "/", &stderr
		command.Env = []string{"PATH=/usr/sbin:/usr/bin", "LANG=C"}
		output, err := command.Output()
		if err != nil {
			err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
		}
		return string(output), err
	}}
}

// Resolve follows symbolic links as the node would, where an absolute one starts at Root. It is for reading only.
func (h Host) Resolve(path string) (string, error) { return securejoin.SecureJoin(h.Root, path) }

// ReadFile reads a file through any links.
func (h Host) ReadFile(path string) (string, error) {
	resolved, err := h.Resolve(path)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(resolved)
	return string(data), err
}

// BootID identifies the node's present boot.
func (h Host) BootID() (string, error) {
	id, err := h.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(id), err
}

// CurrentConfig returns the rendered config that the daemon last wrote in full.
func (h Host) CurrentConfig() (*mcfgv1.MachineConfig, error) {
	text, err := h.ReadFile(mco.CurrentConfigFile)
	if err != nil {
		return nil, err
	}
	config := &mcfgv1.MachineConfig{}
	if json.Unmarshal([]byte(text), config) != nil {
		return nil, errors.New(mco.CurrentConfigFile + " is not a MachineConfig") // The parser's error may quote the file.
	}
	return config, nil
}
