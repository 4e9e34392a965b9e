package simulator

import "time"

// Delays are how long things take.
type Delays struct {
	// React is the time that a daemon, or a controller with no delay of its own, takes to see a write.
	React time.Duration
	// Render runs from the first event to the render. Later events do not extend it.
	Render time.Duration
	// Target runs from the first event until the node controller picks nodes and reports status.
	Target time.Duration
	// Drain is the length of a drain that nothing blocks, and DrainLimit how long the daemon waits for one.
	Drain, DrainLimit time.Duration
	// Reboot runs until the node is Ready again, and PodStart from then until its DaemonSet pod is.
	Reboot, PodStart time.Duration
	// Retry is the wait before a failed KubeletConfig is tried again, and between a crashing pod's restarts.
	Retry time.Duration
	// Provision runs from a Machine's creation until its node joins.
	Provision time.Duration
	// Build is how long the image of a layered pool takes to build.
	Build time.Duration
}

// RealDelays has the MCO's own delays, and those of a quick virtual machine.
func RealDelays() Delays {
	return Delays{
		React: time.Second, Render: 5 * time.Second, Target: 5 * time.Second,
		Drain: 30 * time.Second, DrainLimit: time.Hour,
		Reboot: 90 * time.Second, PodStart: 10 * time.Second,
		Retry: time.Minute, Provision: 4 * time.Minute, Build: 10 * time.Minute,
	}
}

// TestDelays are about as short as an API server allows. The drain's limit stays
// as it is, so that a slow machine does not turn a blocked drain into a failed one.
func TestDelays() Delays {
	const ms = time.Millisecond
	return Delays{
		React: ms, Render: 50 * ms, Target: 50 * ms, Drain: 10 * ms, DrainLimit: time.Hour,
		Reboot: 40 * ms, PodStart: 10 * ms, Retry: 100 * ms, Provision: 100 * ms, Build: 50 * ms,
	}
}

// Faster divides every delay by speed.
func (d Delays) Faster(speed float64) Delays {
	for _, delay := range []*time.Duration{
		&d.React, &d.Render, &d.Target, &d.Drain, &d.DrainLimit, &d.Reboot, &d.PodStart, &d.Retry, &d.Provision, &d.Build,
	} {
		*delay = time.Duration(float64(*delay) / speed)
	}
	return d
}
