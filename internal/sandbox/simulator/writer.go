package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render/release"
)

const (
	currentConfigFile = "/etc/machine-config-daemon/currentconfig"
	forceFile         = "/run/machine-config-daemon-force"
)

// writer is the part of a daemon that works on its machine. Its errors have the real daemon's words, because Perch reads them.
// On a machine without a disk, only the kernel arguments are written and validated.
type writer struct {
	disk
	machine Machine
	memo    *Memo
	release release.Release
	// setsOwners is set for a real machine. The files of a simulated one belong to whoever runs the simulation.
	setsOwners bool
}

func (c *Cluster) writerOf(host *host) writer {
	return writer{disk: disk(host.machine.Root()), machine: host.machine, memo: c.options.Memo, release: c.Release(), setsOwners: host.simulated == nil}
}

// since reports whether the daemon is of OpenShift 4.minor or later. An unknown release is taken for the newest.
func (w writer) since(minor int) bool {
	return !w.release.Known() || !w.release.Before(release.Release{Major: 4, Minor: minor})
}

func (w writer) parse(config *mcfgv1.MachineConfig) (ign.Config, error) {
	return w.memo.merger.Parse(config.Spec.Config.Raw)
}

// install does the work of Ignition and of the daemon's first run, on a machine that does not run yet.
func (w writer) install(ctx context.Context, config *mcfgv1.MachineConfig) error {
	if err := w.setArguments(ctx, nil, config.Spec.KernelArguments); err != nil || w.disk == noDisk {
		return err
	}
	ignition, err := w.parse(config)
	if err != nil {
		return err
	}
	for _, file := range ignition.Storage.Files {
		// The daemon runs after Ignition, so the original that it records is the config's own file.
		err = errors.Join(err, w.writeFile(file, false), w.recordOriginal(file.Path, file.Path))
	}
	for _, unit := range ignition.Systemd.Units {
		if err = errors.Join(err, w.writeUnit(unit)); ptr.Deref(unit.Enabled, false) {
			_, _ = w.enable([]string{unit.Name}) // Ignition enables units through presets, whose failures stop no boot.
		} else if unit.Enabled != nil {
			err = errors.Join(err, w.disable([]string{unit.Name}))
		}
	}
	return errors.Join(err, w.writeKeys(ignition), w.storeCurrent(config))
}

// apply takes the machine from one config to another. It stops at the first error, and leaves what it has written.
func (w writer) apply(ctx context.Context, from, to *mcfgv1.MachineConfig, forced bool) error {
	if err := w.updateFiles(ctx, from, to, forced); err != nil {
		return err
	}
	if err := w.setArguments(ctx, from.Spec.KernelArguments, to.Spec.KernelArguments); err != nil {
		// Only once all the files are written does an error undo them.
		return errors.Join(err, w.updateFiles(ctx, to, from, false))
	}
	return w.storeCurrent(to)
}

func (w writer) updateFiles(ctx context.Context, from, to *mcfgv1.MachineConfig, forced bool) error {
	if w.disk == noDisk {
		return nil
	}
	old, errOld := w.parse(from)
	wanted, errWanted := w.parse(to)
	if err := errors.Join(errOld, errWanted); err != nil {
		return err
	}
	for _, file := range wanted.Storage.Files {
		if err := w.writeFile(file, true); err != nil {
			return err
		}
	}
	units := wanted.Systemd.Units
	if w.since(18) && !forced {
		units = changedUnits(old.Systemd.Units, units)
	}
	if err := w.writeUnits(ctx, units); err != nil {
		return err
	}
	return errors.Join(w.removeStaleFiles(old, wanted), w.removeStaleUnits(ctx, old, wanted), w.writeKeys(wanted))
}

func (w writer) writeKeys(config ign.Config) (err error) {
	for _, user := range config.Passwd.Users {
		var keys []byte
		for _, key := range user.SSHAuthorizedKeys {
			keys = fmt.Appendln(keys, key)
		}
		err = errors.Join(err, w.write("/home/"+user.Name+"/.ssh/authorized_keys.d/ignition", keys, 0o600))
	}
	return err
}

// setArguments does nothing for two configs with the same list, so even a forced update does not bring back an argument
// that was removed by hand.
func (w writer) setArguments(ctx context.Context, from, to []string) error {
	if slices.Equal(from, to) {
		return nil
	}
	arguments, err := w.machine.KernelArguments(ctx)
	if err != nil {
		return err
	}
	for _, old := range splitArguments(from) {
		if !slices.Contains(arguments, old) && !w.since(18) {
			return fmt.Errorf("error running rpm-ostree kargs --delete=%[1]s: error: No karg '%[1]s' found\n: %[2]w", old, errExit)
		}
		arguments = without(arguments, old)
	}
	return w.machine.SetKernelArguments(ctx, append(arguments, splitArguments(to)...))
}

func splitArguments(entries []string) []string { return strings.Fields(strings.Join(entries, " ")) }

func (w writer) storeCurrent(config *mcfgv1.MachineConfig) error {
	if w.disk == noDisk {
		return nil
	}
	encoded, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return w.write(currentConfigFile, encoded, defaultMode)
}

// loadCurrent returns the config that the disk claims to have. Without the file, that is the fallback.
func (w writer) loadCurrent(fallback *mcfgv1.MachineConfig) (*mcfgv1.MachineConfig, error) {
	encoded, err := w.read(currentConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fallback, nil
	} else if err != nil {
		return nil, err
	}
	config := &mcfgv1.MachineConfig{}
	return config, json.Unmarshal(encoded, config)
}
