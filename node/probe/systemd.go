package probe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	systemBus      = "/run/dbus/system_bus_socket"
	systemdService = "org.freedesktop.systemd1"
	systemdTimeout = 30 * time.Second
	// succeededMessage is the ID of the journal entry that systemd writes each time that a unit ends well.
	succeededMessage = "7ad2d189f7e94e70a38c781354912448"
)

// listedUnit is one row of systemd's ListUnits.
type listedUnit struct {
	Name, Description, LoadState, ActiveState, SubState, Following string

	Path    dbus.ObjectPath
	JobID   uint32
	JobType string
	JobPath dbus.ObjectPath
}

// properties are a unit's D-Bus properties.
type properties map[string]dbus.Variant

func property[T any](all properties, name string) T {
	value, _ := all[name].Value().(T)
	return value
}

func (h Host) askSystemd(ctx context.Context) (map[string]Unit, error) {
	ctx, cancel := context.WithTimeout(ctx, systemdTimeout)
	defer cancel()
	socket, err := h.Resolve(systemBus)
	if err != nil {
		return nil, err
	}
	bus, err := dbus.Connect("unix:path="+dbus.EscapeBusAddressValue(socket), dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer func() { _ = bus.Close() }()

	var listed []listedUnit
	manager := bus.Object(systemdService, "/org/freedesktop/systemd1")
	if err := manager.CallWithContext(ctx, systemdService+".Manager.ListUnits", dbus.FlagNoAutoStart).Store(&listed); err != nil {
		return nil, err
	}
	reader := unitReader{Host: h, bus: bus, listed: map[string]listedUnit{}, units: map[string]Unit{}}
	for _, unit := range listed {
		reader.listed[unit.Name] = unit
	}
	return reader.units, reader.readAll(ctx)
}

// unitReader fills units with what systemd says.
type unitReader struct {
	Host
	bus    *dbus.Conn
	listed map[string]listedUnit
	units  map[string]Unit
	uptime time.Duration
}

// readAll reads the details of services and of the boot's units. A node has thousands of mounts and scopes for its pods, and
// for those the list will do.
func (r *unitReader) readAll(ctx context.Context) error {
	uptime, err := r.ReadFile("/proc/uptime")
	if err != nil {
		return err
	}
	seconds, _, _ := strings.Cut(uptime, " ")
	if r.uptime, err = time.ParseDuration(seconds + "s"); err != nil {
		return err
	}
	for _, target := range []string{"multi-user.target", "graphical.target"} {
		if r.listed[target].ActiveState == "active" || r.listed[target].JobType == "start" {
			if err := r.read(ctx, target, true); err != nil {
				return err
			}
		}
	}
	for name, listed := range r.listed {
		if _, known := r.units[name]; !known && !strings.HasSuffix(name, ".service") {
			r.units[name] = Unit{State: listed.state()}
		} else if err := r.read(ctx, name, false); err != nil {
			return err
		}
	}
	return nil
}

// read reads a unit once. For a unit of the boot, it goes on to the units that this one pulls in.
func (r *unitReader) read(ctx context.Context, name string, atBoot bool) error {
	listed, loaded := r.listed[name]
	if _, known := r.units[name]; known || !loaded {
		return nil
	}
	var all properties
	if err := r.bus.Object(systemdService, listed.Path).CallWithContext(ctx, "org.freedesktop.DBus.Properties.GetAll", 0, "").Store(&all); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	unit, err := r.describe(ctx, listed, all)
	// systemd gives no job to a unit that is masked or missing, so such a unit is in no cycle.
	unit.AtBoot = atBoot && listed.LoadState == "loaded"
	r.units[name] = unit
	for _, pulled := range slices.Concat(property[[]string](all, "Wants"), property[[]string](all, "Requires"), property[[]string](all, "BindsTo")) {
		if err == nil && unit.AtBoot {
			err = r.read(ctx, pulled, true)
		}
	}
	return err
}

func (r *unitReader) describe(ctx context.Context, listed listedUnit, all properties) (Unit, error) {
	kind := property[string](all, "Type")
	unit := Unit{
		State:        listed.state(),
		Age:          r.uptime - time.Duration(property[uint64](all, "StateChangeTimestampMonotonic"))*time.Microsecond,
		Crashes:      int32(property[uint32](all, "NRestarts")),
		LongRunning:  strings.HasSuffix(listed.Name, ".service") && kind != "oneshot" && listed.SubState != "exited",
		After:        property[[]string](all, "After"),
		NeverStarted: property[uint64](all, "InactiveExitTimestampMonotonic") == 0,
		Skipped: listed.LoadState == "masked" || listed.LoadState == "not-found" ||
			property[uint64](all, "ConditionTimestampMonotonic") > 0 && !property[bool](all, "ConditionResult"),
	}
	if unit.State == Restarting {
		unit.Crashes++
		if property[string](all, "Result") == "success" {
			unit.State, unit.Skipped = Inactive, true
		}
	}
	// Restart=always also serves to repeat a task that succeeds. Once the next run has begun, only the journal knows how the last one ended.
	if restart := property[string](all, "Restart"); unit.Crashes > 0 && (restart == "always" || restart == "on-success") {
		entries, err := r.Run(ctx, "journalctl", "--boot", "--quiet", "--output=cat", fmt.Sprintf("--lines=%d", unit.Crashes),
			"MESSAGE_ID="+succeededMessage, "UNIT="+listed.Name)
		unit.Repeats = int32(strings.Count(entries, "\n"))
		unit.Crashes -= unit.Repeats
		return unit, err
	}
	return unit, nil
}

func (unit listedUnit) state() UnitState {
	switch {
	case strings.Contains(unit.SubState, "auto-restart"):
		return Restarting
	case unit.ActiveState == "failed":
		return Failed
	case unit.ActiveState == "active" || unit.ActiveState == "reloading":
		return Active
	case unit.LoadState == "bad-setting" || unit.LoadState == "error":
		// systemd never starts a unit whose file it refuses, and so never calls it failed.
		return Failed
	case unit.ActiveState == "activating" || unit.ActiveState == "deactivating" || unit.JobType == "start" || unit.JobType == "restart":
		return Starting
	}
	return Inactive
}
