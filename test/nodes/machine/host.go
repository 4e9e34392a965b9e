//go:build linux

// Package machine boots nodes for tests: containers of systemd-nspawn, with a real systemd, containerd and kubelet.
//
// The nodes share this machine's kernel. Each has a user namespace in which its root is an ordinary user of this machine,
// so that neither a node nor a privileged pod on it can set the clock, load a module or write a global sysctl.
package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
)

const (
	// Gateway is the host's address on the nodes' network, which has no route to anywhere else.
	Gateway = "192.0.2.1"
	bridge  = "nodes"
	// scratch is on a tmpfs that only the isolated process sees, so nothing in it is left behind.
	scratch = "/run/scratch"
	// uncovered shows the same files as scratch, without what systemd-nspawn mounts on a node's folders.
	uncovered = "/run/uncovered"
	sysfs     = "/run/sysfs"
)

// Sources are the paths of what `make test-nodes` builds for the nodes.
type Sources struct {
	// Debian is a tar archive of a root file system, and Kubelet the program.
	Debian, Kubelet string
	// StandIn is the program in test/nodes/standin, and PerchImage the OCI layout of `make image`.
	StandIn, PerchImage string
}

// Host has what all machines share: a network, a registry and /usr.
type Host struct {
	machines atomic.Int32
}

// NewHost takes over the namespaces that Isolate made. All that it sets up lasts until the process ends.
func NewHost(ctx context.Context, sources Sources) (*Host, error) {
	if !Isolated() {
		return nil, errors.New("only the process that Isolate starts may boot nodes")
	}
	// Users other than root must be able to read what is written for the nodes.
	syscall.Umask(0o022)
	err := runAll(ctx,
		[]string{"mount", "--no-mtab", "--types=proc", "proc", "/proc"},
		[]string{"mount", "--no-mtab", "--types=tmpfs", "run", "/run"},
		// The kernel refuses to mount cgroup2 right on top of cgroup2.
		[]string{"mount", "--types=tmpfs", "cover", cgroups},
		[]string{"mount", "--types=cgroup2", "cgroup2", cgroups},
		[]string{"mkdir", scratch, uncovered, sysfs},
		[]string{"mount", "--bind", scratch, uncovered},
		[]string{"mount", "--types=sysfs", "sysfs", sysfs},
		[]string{"ip", "link", "set", "dev", "lo", "up"},
		[]string{"ip", "link", "add", "name", bridge, "address", "02:00:00:00:00:01", "up", "type", "bridge"},
		[]string{"ip", "address", "add", Gateway + "/24", "dev", bridge},
	)
	if err != nil {
		return nil, err
	}
	return &Host{}, errors.Join(os.Setenv("TMPDIR", scratch), writeTemplate(ctx, sources), serveRegistry(sources))
}

// runAll runs commands in turn, until one fails.
func runAll(ctx context.Context, commands ...[]string) error {
	for _, command := range commands {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w: %s", command, err, output)
		}
	}
	return nil
}
