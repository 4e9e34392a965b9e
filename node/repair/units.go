package repair

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"nodeperch.dev/perch/render/mco"
)

// settleUnits makes what runs match the disk. The node may have booted with the files of the replaced units.
func (r *repair) settleUnits(ctx context.Context, change mco.DiskChange, replaced []string) (err error) {
	units := change.UnitNames()
	if r.OnTrial {
		units = replaced
	}
	if len(units) > 0 {
		_, err = r.Run(ctx, "systemctl", "daemon-reload")
	}
	for _, unit := range units {
		// Stopping a mount or a target would stop all that needs it, and a template does not run.
		if slices.Contains([]string{".service", ".timer", ".path", ".socket"}, path.Ext(unit)) && !strings.Contains(unit, "@.") {
			err = errors.Join(err, r.settleUnit(ctx, unit, !r.Interrupted && slices.Contains(replaced, unit)))
		}
	}
	return err
}

// restartServices is for a change that needed no reboot. After a failed restart the daemon puts the files back, but leaves
// each service as the failed config left it. Nor does it start a service that the change has brought down on the side.
func (r *repair) restartServices(ctx context.Context, change mco.DiskChange) (err error) {
	if change.Reboots || r.OnTrial {
		return nil
	}
	for _, service := range sets.List(sets.New(change.Services...).Insert(r.Running...)) {
		state, errState := r.show(ctx, service)
		isDown := slices.Contains(r.Running, service) && (state.active == "failed" || state.active == "inactive")
		if err = errors.Join(err, errState); state.load == "loaded" && (isDown || r.Interrupted && slices.Contains(change.Services, service)) {
			err = errors.Join(err, r.restart(ctx, service))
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
	case state.load == "loaded" && ranWithLeftover && (state.active != "inactive" || r.isWanted(ctx, state)):
		err = r.restart(ctx, unit)
	}
	return err
}

// isWanted reports whether the boot would have started a unit, had it not been masked or replaced.
func (r *repair) isWanted(ctx context.Context, state unitState) bool {
	if len(state.wantedBy) == 0 {
		return false
	}
	// This succeeds if any of the units is active.
	_, err := r.Run(ctx, "systemctl", append([]string{"is-active", "--quiet", "--"}, state.wantedBy...)...)
	return err == nil
}

// restart does not wait for the unit, because the probe does.
func (r *repair) restart(ctx context.Context, unit string) error {
	_, _ = r.Run(ctx, "systemctl", "reset-failed", "--", unit) // This lifts the start limit, and fails for a unit that is not loaded yet.
	r.note("restarted %s", unit)
	_, err := r.Run(ctx, "systemctl", "restart", "--no-block", "--", unit)
	return err
}

// unitState holds a unit's LoadState and ActiveState, and the units that want or require it.
type unitState struct {
	load, active string
	wantedBy     []string
}

func (r *repair) show(ctx context.Context, unit string) (state unitState, err error) {
	output, err := r.Run(ctx, "systemctl", "show", "--property=LoadState,ActiveState,WantedBy,RequiredBy", "--", unit)
	for line := range strings.Lines(output) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); name {
		case "LoadState":
			state.load = value
		case "ActiveState":
			state.active = value
		case "WantedBy", "RequiredBy":
			state.wantedBy = append(state.wantedBy, strings.Fields(value)...)
		}
	}
	return state, err
}
