package probe

import (
	"context"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	systemBus      = "/run/dbus/system_bus_socket"
	systemdService = "org.freedesktop.systemd1"
	systemdTimeout = 30 * time.Second
)

// listedUnit is one row of systemd's ListUnits.
type listedUnit struct {
	Name, Description, LoadState, ActiveState, SubState, Following string

	Path    dbus.ObjectPath
	JobID   uint32
	JobType string
	JobPath dbus.ObjectPath
}

func (h Host) askSystemd(ctx context.Context) (map[string]UnitState, error) {
	ctx, cancel := context.WithTimeout(ctx, systemdTimeout)
	defer cancel()
	socket, err := h.resolve(systemBus)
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
	units := make(map[string]UnitState, len(listed))
	for _, unit := range listed {
		if units[unit.Name], err = stateOf(bus, unit); err != nil {
			return nil, err
		}
	}
	return units, nil
}

func stateOf(bus *dbus.Conn, unit listedUnit) (UnitState, error) {
	switch {
	case unit.ActiveState == "failed":
		return Failed, nil
	case unit.ActiveState == "active" || unit.ActiveState == "reloading":
		return Active, nil
	case unit.LoadState == "bad-setting" || unit.LoadState == "error":
		// systemd never starts a unit whose file it refuses, and so never calls it failed.
		return Failed, nil
	case unit.SubState == "auto-restart":
		// Restart=always also serves to repeat a task that succeeds.
		var result string
		if err := bus.Object(systemdService, unit.Path).StoreProperty(systemdService+".Service.Result", &result); err != nil || result == "success" {
			return Inactive, err
		}
		return Starting, nil
	case unit.ActiveState == "activating" || unit.JobType == "start" || unit.JobType == "restart":
		return Starting, nil
	}
	return Inactive, nil
}
