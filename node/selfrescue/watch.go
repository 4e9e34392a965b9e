package selfrescue

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render/mco"
)

const (
	stateFile = mco.SelfRescueDir + "/state.json"
	interval  = 2 * time.Second
)

// state is what the unit remembers across restarts and boots.
type state struct {
	Node    string        `json:"node"`
	From    string        `json:"from"`
	To      string        `json:"to"`
	Timeout time.Duration `json:"timeout"`
	// WrittenAt is when the daemon had last written currentconfig before the node was armed.
	WrittenAt time.Time `json:"writtenAt"`
	// Elapsed is for how long the node has run with the change on its disk. It is counted, and not read from the wall
	// clock, which a change can break, and which includes the time in the firmware.
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Fired is set before the first path is restored, and RestoredIn names the boot in which the last one was.
	Fired      bool   `json:"fired,omitempty"`
	RestoredIn string `json:"restoredIn,omitempty"`
	// ArgumentsRetried keeps kernel arguments that cannot be restored from causing a boot loop.
	ArgumentsRetried bool `json:"argumentsRetried,omitempty"`
}

// API is the node's own Node object, as its kubelet's credentials reach it.
type API interface {
	Get(ctx context.Context, name string) (*corev1.Node, error)
	// Annotate fails if the Node has changed since it was read.
	Annotate(ctx context.Context, node *corev1.Node, annotations map[string]string) error
}

// Watcher is the program of the unit.
type Watcher struct {
	Host  host.Host
	API   API
	Clock clock.Clock
	Log   *slog.Logger

	state
	lastStep time.Time
}

// Run takes steps until the unit has removed itself or has asked for a reboot. After an error, systemd starts it again.
func (w *Watcher) Run(ctx context.Context) error {
	for {
		switch done, err := w.Step(ctx); {
		case ctx.Err() != nil:
			return nil // A unit that is stopped in the middle of a step has not failed.
		case done || err != nil:
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-w.Clock.After(interval):
		}
	}
}

// Step does what is due now. Each step is safe to repeat, so a power cut at any point costs only time.
func (w *Watcher) Step(ctx context.Context) (done bool, err error) {
	w.state = state{}
	if err := readJSON(w.Host, stateFile, &w.state); host.IsAbsent(err) {
		return true, nil // Perch has disarmed the node.
	} else if err != nil {
		return true, err
	}
	if w.Fired {
		return w.rescue(ctx)
	}
	current, err := w.Host.CurrentConfig()
	if err != nil {
		return false, err
	}
	sinceLastStep := time.Duration(0)
	if !w.lastStep.IsZero() {
		sinceLastStep = w.Clock.Since(w.lastStep)
	}
	w.lastStep = w.Clock.Now()

	switch onDisk := machineconfig.Hash(current.Name); {
	case onDisk == machineconfig.Hash(w.From):
		// Until the daemon writes the change, nothing counts, however slow the drain. A daemon that then fails to restart a
		// service, or to report back, restores the files, but not the network or the service that the change took away.
		if writtenAt(w.Host).Equal(w.WrittenAt) || w.reachesCluster(ctx) != nil {
			return false, nil
		}
	case onDisk != machineconfig.Hash(w.To) || w.hasFinished(w.reachesCluster(ctx)):
		w.Log.Info("the node needs no rescue", "config", current.Name)
		return true, uninstall(ctx, w.Host)
	}
	w.Elapsed += sinceLastStep
	w.Fired = w.Elapsed >= w.Timeout
	return false, writeJSON(w.Host, stateFile, w.state)
}

// writtenAt returns when the daemon last wrote currentconfig, or zero.
func writtenAt(node host.Host) time.Time {
	info, err := os.Stat(filepath.Join(node.Root, mco.CurrentConfigFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// reachesCluster returns the Node if the API server answers, and CRI-O and the kubelet run. It returns nil otherwise.
func (w *Watcher) reachesCluster(ctx context.Context) *corev1.Node {
	// A change without a reboot can stop these two, while the daemon's container runs on.
	for _, unit := range []string{"crio.service", "kubelet.service"} {
		if _, err := w.Host.Run(ctx, "systemctl", "is-active", "--quiet", unit); err != nil {
			return nil
		}
	}
	node, err := w.API.Get(ctx, w.Node)
	if err != nil {
		return nil
	}
	return node
}

// hasFinished reports whether the daemon has finished the update on a Node, which may be nil. The daemon is a pod, so its word
// shows that pods run. Neither Perch nor the MCO's controllers have to be up for that.
func (w *Watcher) hasFinished(node *corev1.Node) bool {
	return node != nil && (node.Annotations[machineconfig.DesiredDrain] == "uncordon-"+w.To || machineconfig.Current(node).Config == w.To)
}
