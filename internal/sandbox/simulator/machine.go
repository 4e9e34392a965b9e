package simulator

import "context"

// Machine is what a node's daemon works on: a disk, an operating system and a power switch.
// The simulation calls it from its one goroutine, so no method may wait for a boot.
type Machine interface {
	// Root returns the folder that is the machine's root file system. The daemon asks before each use,
	// so the folder may change at a boot. The first config is written into it before the first Boot.
	Root() string
	// Run runs a program of the machine, such as systemctl. It returns standard output and standard error together.
	// As on CoreOS, `systemctl preset` must disable a unit that the OS does not know.
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	// KernelArguments returns those of the next boot, as `rpm-ostree kargs` does, and SetKernelArguments replaces them.
	KernelArguments(ctx context.Context) ([]string, error)
	SetKernelArguments(ctx context.Context, arguments []string) error
	// Boot begins the first boot, or a reboot.
	Boot(ctx context.Context) error
	// Status is called several times a second.
	Status(ctx context.Context) MachineStatus
}

// MachineStatus says whether a node's daemon runs, and whether it has started anew.
type MachineStatus struct {
	// BootID changes at each boot, whoever caused it.
	BootID string
	// DaemonID is empty while the daemon cannot run: without CRI-O, the kubelet or a route to the API server.
	// A daemon that has the same BootID and DaemonID as before goes on where it was. Any other starts anew.
	DaemonID string
}

// Machine returns a node's machine, or nil if there is no such node.
func (c *Cluster) Machine(node string) Machine {
	if host := c.hosts[node]; host != nil {
		return host.machine
	}
	return nil
}

// HasKubelet reports whether a node has a real kubelet, which reports the node's status and runs its pods.
func (c *Cluster) HasKubelet(node string) bool {
	host := c.hosts[node]
	return host != nil && host.simulated == nil
}
