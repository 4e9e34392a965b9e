package simulator

import (
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/internal/sandbox/actor"
)

// host is what a node has beside its Node object.
type host struct {
	machine Machine
	// simulated is the same machine, or nil for one with a real kubelet.
	simulated *simulatedMachine
	// bootEnds is when a simulated machine that is down comes back.
	bootEnds time.Time
	// touched is set when someone has worked on a simulated machine since the daemon last compared its files.
	touched bool

	// onDisk is the config that the daemon last wrote in full, or found on the disk.
	onDisk  *mcfgv1.MachineConfig
	reboots int
	// drainBegun is the drain controller's note that it has cordoned the node for a drain that has not ended.
	drainBegun bool

	process
	kubelet
}

// Reboots returns how often each node has gone down for a reboot, those that have left included.
func (c *Cluster) Reboots() map[string]int {
	reboots := make(map[string]int, len(c.hosts))
	for name, host := range c.hosts {
		reboots[name] = host.reboots
	}
	return reboots
}

// OnDisk returns the rendered config that was last written to a node, or nil if there is no such node.
// It is ahead of the node's currentConfig during an update. The caller must not change it.
func (c *Cluster) OnDisk(node string) *mcfgv1.MachineConfig {
	if host := c.hosts[node]; host != nil {
		return host.onDisk
	}
	return nil
}

// Touch tells the simulation that someone has changed a node's disk, or run a program of its Machine. A
// simulated machine is not watched, so that a cluster can rest. A Degraded daemon notices at its next try.
func (c *Cluster) Touch(node string) {
	host := c.hosts[node]
	if host == nil {
		return
	}
	host.touched = true
	if host.failures > 0 && host.retryAt.IsZero() {
		host.retryAt = c.clock.Now().Add(c.options.Delays.Retry)
	}
	c.schedule.Wake(actor.Task{Actor: Daemon, Key: node}, c.clock.Now().Add(c.options.Delays.React))
}

// bootSimulated brings a simulated machine back once it has been down for the length of a reboot.
func (s daemonStep) bootSimulated() error {
	switch {
	case s.simulated == nil || !s.simulated.down:
	case s.bootEnds.IsZero():
		s.bootEnds = s.now.Add(s.options.Delays.Reboot)
	case !s.now.Before(s.bootEnds) && !s.hasFault(s.node, s.onDisk, NeverReturns):
		s.bootEnds, s.podStarts = time.Time{}, s.now.Add(s.options.Delays.PodStart)
		s.restarts++
		return s.simulated.comeUp()
	}
	return nil
}
