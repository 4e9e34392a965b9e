package selfrescue

import (
	"context"
	"errors"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render/mco"
)

// ErrRestoring is the answer of a pod that must not interfere with a rescue.
var ErrRestoring = errors.New("the node is still restoring itself")

// IsRestoring reports whether a node has begun to restore itself, and has not yet handed its disk back to the daemon.
func IsRestoring(node host.Host) bool {
	var s state
	return readJSON(node, stateFile, &s) == nil && s.Fired
}

// rescue restores and reboots, and in the next boot hands the node back to its daemon.
func (w *Watcher) rescue(ctx context.Context) (done bool, err error) {
	var saved backup
	if err := readJSON(w.Host, backupFile, &saved); err != nil {
		return true, err
	}
	boot, err := w.Host.BootID()
	if err != nil {
		return true, err
	}
	switch w.RestoredIn {
	case "":
		w.Log.Warn("the node has not returned to the cluster, so it restores its earlier config", "from", w.To, "to", w.From)
		errPaths := saved.restorePaths(w.Host)
		// The rescue goes on after an error, since a node that is partly restored may still come back.
		if _, err := saved.restoreArguments(ctx, w.Host); err != nil || errPaths != nil {
			w.Log.Error("a part of the earlier config could not be restored", "error", errors.Join(errPaths, err))
		}
	case boot: // The reboot has yet to happen.
	default:
		if _, err := saved.presentArguments(ctx, w.Host); err != nil && w.reachesCluster(ctx) == nil {
			return false, nil // Early in a boot, rpm-ostree cannot run yet.
		}
		if w.ArgumentsRetried {
			return w.handBack(ctx, saved)
		}
		// A power cut loses a staged deployment, and the change may have kept rpm-ostree from running.
		if w.ArgumentsRetried, _ = saved.restoreArguments(ctx, w.Host); !w.ArgumentsRetried {
			return w.handBack(ctx, saved)
		}
	}
	w.RestoredIn = boot
	if err := writeJSON(w.Host, stateFile, w.state); err != nil {
		return true, err
	}
	_, err = w.Host.Run(ctx, "systemctl", "reboot")
	return true, err
}

// handBack restores the daemon's currentconfig, but only once the Node no longer asks for the change. Perch may be down, or
// run on this very node, and the daemon would then apply the change again. Until then the daemon finds a disk that does not
// match, and does nothing.
func (w *Watcher) handBack(ctx context.Context, saved backup) (done bool, err error) {
	node, err := w.API.Get(ctx, w.Node)
	if err == nil {
		annotations := map[string]string{v1alpha1.SelfRescuedAnnotation: w.To}
		if machineconfig.Desired(node).Config == w.To {
			annotations[machineconfig.DesiredConfig] = w.From // Perch arms no node whose image changes.
		}
		err = w.API.Annotate(ctx, node, annotations)
	}
	if err != nil {
		w.Log.Info("waiting for the API server", "error", err)
		return false, nil
	}
	// A daemon that found nothing to object to may have updated the disk meanwhile. And if the kernel arguments are still those
	// of the change, the daemon has to take the change back itself, which it does once Perch has forced it.
	current, err := w.Host.CurrentConfig()
	if (err != nil || machineconfig.Hash(current.Name) == machineconfig.Hash(w.To)) && saved.hasArguments(ctx, w.Host) {
		if err := w.Host.Put(mco.CurrentConfigFile, saved.CurrentConfig); err != nil {
			return true, err
		}
	}
	return true, uninstall(ctx, w.Host)
}
