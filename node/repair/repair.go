// Package repair does on a node what the MCO's daemon leaves undone when the node goes from one config to another. It runs
// as root in a pod, and touches only the paths in which the two configs differ, the daemon's records of those paths, their
// units, the services that have stopped since, and the daemon's force file. Each step is safe to repeat. No message holds a file's contents.
package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/selfrescue"
	"nodeperch.dev/perch/render/mco"
)

// Request says what to repair.
type Request struct {
	// Action is Repair, Force or RestartDaemon.
	Action v1alpha1.Action `json:"action"`
	// To names the rendered config that the node is to run, and Changes lead there from each config that it is leaving.
	To      string           `json:"to"`
	Changes []mco.DiskChange `json:"changes,omitempty"`
	// Interrupted is set if the daemon gave an update up, so that it may have written any part of that config.
	Interrupted bool `json:"interrupted,omitempty"`
	// OnTrial is set if the node has gone forward to a change. The repair then only removes files that the daemon should have.
	OnTrial bool `json:"onTrial,omitempty"`
	// Running names the services that were running before the change.
	Running []string `json:"running,omitempty"`
	// Refused names the rendered config that the daemon has compared with the disk in vain, if its error says so.
	Refused string `json:"refused,omitempty"`
}

// Run carries a request out, and says what it has changed, if anything.
func Run(ctx context.Context, node host.Host, request Request) (string, error) {
	r := &repair{Host: node, Request: request}
	var err error
	switch request.Action {
	case v1alpha1.ActionRepair:
		err = r.afterUpdate(ctx)
	case v1alpha1.ActionForce:
		err = r.force(ctx)
	case v1alpha1.ActionRestartDaemon:
		// The daemon ignores SIGTERM during an update. The kubelet starts it again.
		_, err = r.Run(ctx, "pkill", "--signal", "KILL", "--full", `^[^ ]*machine-config-daemon start`)
		r.note("restarted the MCO's daemon, to call the drain back")
	default:
		err = fmt.Errorf("the repair does not know the action %q", request.Action)
	}
	return strings.Join(r.done, "; "), err
}

type repair struct {
	host.Host
	Request
	done []string
}

func (r *repair) note(format string, args ...any) {
	r.done = append(r.done, fmt.Sprintf(format, args...))
}

// forceMark tells Perch's force file from one that a person has created.
const forceMark = "created by Perch\n"

// force frees a daemon that refuses every update. The daemon then reboots the node, so the leftovers go first, or their
// units would run at that boot.
//
// The daemon keeps an error on its Node until an update ends, even if the cause has gone. Force fails where the daemon may
// yet recover without a reboot, and the controller tries again for as long as the error stays.
func (r *repair) force(ctx context.Context) error {
	// Self-rescue writes currentconfig before it ends, so currentconfig is read second.
	if selfrescue.IsRestoring(r.Host) {
		return selfrescue.ErrRestoring
	}
	current, err := r.CurrentConfig()
	if err != nil {
		return err
	}
	if r.Refused != "" && machineconfig.Hash(r.Refused) != machineconfig.Hash(current.Name) {
		return fmt.Errorf("the MCO's daemon has refused %s, and has yet to judge %s, which the disk has now", r.Refused, current.Name)
	}
	// If the daemon wrote the failed config in full, it removes that config itself, and needs its records to do so.
	onlyStale := machineconfig.Hash(current.Name) != machineconfig.Hash(r.To)
	for _, change := range r.Changes {
		if onlyStale {
			change.Files = slices.DeleteFunc(slices.Clone(change.Files), func(file mco.PathChange) bool { return !file.Stale })
		}
		if _, err := r.clean(ctx, change); err != nil {
			return err
		}
	}
	r.note("created %s, so that the MCO's daemon writes the config again and reboots", mco.ForceFile)
	return r.Put(mco.ForceFile, host.NewFile([]byte(forceMark), 0o644))
}

// afterUpdate runs once the daemon has reported the node as done.
func (r *repair) afterUpdate(ctx context.Context) error {
	current, err := r.CurrentConfig()
	if err != nil {
		return err
	}
	if machineconfig.Hash(current.Name) != machineconfig.Hash(r.To) {
		return fmt.Errorf("the disk has %s, and not %s", current.Name, r.To)
	}
	// A force file that the daemon did not need would cost a reboot at the next update.
	if file, _ := r.Get(mco.ForceFile); file != nil && string(file.Contents) == forceMark {
		err = r.Put(mco.ForceFile, nil)
	}
	for _, change := range r.Changes {
		replaced, errClean := r.clean(ctx, change)
		err = errors.Join(err, errClean, r.settleUnits(ctx, change, replaced), r.restartServices(ctx, change))
	}
	return err
}
