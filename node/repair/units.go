package repair

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"nodeperch.dev/perch/render/mco"
)

// settleUnits makes what runs match the disk. The node may have booted with the files of the replaced units.
func (r *repair) settleUnits(ctx context.Context, change mco.DiskChange, replaced []string) (err error) {
	if len(change.Units) > 0 {
		_, err = r.Run(ctx, "systemctl", "daemon-reload")
	}
	for _, unit := range change.UnitNames() {
		// Stopping a mount or a target would stop all that needs it, and a template does not run.
		if slices.Contains([]string{".service", ".timer", ".path", ".socket"}, path.Ext(unit)) && !strings.Contains(unit, "@.") {
			err = errors.Join(err, r.settleUnit(ctx, unit, !r.Interrupted && slices.Contains(replaced, unit)))
		}
	}
	if !r.Interrupted {
		return err
	}
	// After a failed restart the daemon puts the files back, but leaves each service as the failed config left it.
	for _, service := range change.Services {
		if state, errState := r.show(ctx, service); errState != nil || state.load == "loaded" {
			err = errors.Join(err, errState, r.restart(ctx, service))
		}
	}
	return err
}

func (r *repair) settleUnit(ctx context.Context, unit string, ranWithLeftover bool) error {
	state, err := r.show(ctx, unit)
	switch {
	case err != nil:
	case state.load == "not-found" && state.active == "failed":
		_, err = r.Run(ctx, "systemctl", "reset-failed", "--", unit)
	case state.load == "not-found" && state.active != "inactive":
		r.note("stopped %s", unit)
		_, err = r.Run(ctx, "systemctl", "stop", "--no-block", "--", unit)
	case state.load == "loaded" && ranWithLeftover && (state.active != "inactive" || state.file == "enabled"):
		err = r.restart(ctx, unit)
	}
	return err
}

// restart does not wait for the unit, because the probe does.
func (r *repair) restart(ctx context.Context, unit string) error {
	_, _ = r.Run(ctx, "systemctl", "reset-failed", "--", unit) // This lifts the start limit, and fails for a unit that is not loaded yet.
	r.note("restarted %s", unit)
	_, err := r.Run(ctx, "systemctl", "restart", "--no-block", "--", unit)
	return err
}

// unitState holds a unit's LoadState, ActiveState and UnitFileState.
type unitState struct{ load, active, file string }

func (r *repair) show(ctx context.Context, unit string) (state unitState, err error) {
	output, err := r.Run(ctx, "systemctl", "show", "--property=LoadState,ActiveState,UnitFileState", "--", unit)
	for line := range strings.Lines(output) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); name {
		case "LoadState":
			state.load = value
		case "ActiveState":
			state.active = value
		case "UnitFileState":
			state.file = value
		}
	}
	return state, err
}
