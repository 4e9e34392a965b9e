package simulator

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// validate compares the machine with a config, as the daemon does when it starts and before each update. Extra files pass.
func (w writer) validate(ctx context.Context, config *mcfgv1.MachineConfig) error {
	err := w.validateArguments(ctx, config)
	if err == nil {
		err = w.validateFiles(config)
	}
	if err == nil && w.since(18) {
		err = w.validateEnablement(ctx, config)
	}
	if err != nil {
		return fmt.Errorf("unexpected on-disk state validating against %s: %w", config.Name, err)
	}
	return nil
}

func (w writer) validateArguments(ctx context.Context, config *mcfgv1.MachineConfig) error {
	present, err := w.machine.KernelArguments(ctx)
	missing := slices.DeleteFunc(splitArguments(config.Spec.KernelArguments), func(argument string) bool { return slices.Contains(present, argument) })
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("missing expected kernel arguments: %v", missing)
	}
	return err
}

// validateFiles is all that the drift monitor checks between updates.
func (w writer) validateFiles(config *mcfgv1.MachineConfig) error {
	if w.disk == noDisk {
		return nil
	}
	ignition, err := w.parse(config)
	if err != nil {
		return err
	}
	for _, file := range ignition.Storage.Files {
		contents, err := render.Contents(file.Contents)
		if err == nil {
			err = w.validateFile(file.Path, contents, modeOf(file))
		}
		if err != nil {
			return err
		}
	}
	for _, unit := range ignition.Systemd.Units {
		if err := w.validateUnit(unit); err != nil {
			return err
		}
	}
	return nil
}

// validateUnit does not look at the path of a unit without contents, even if that unit is to be masked.
func (w writer) validateUnit(unit ign.Unit) error {
	for _, dropIn := range unit.Dropins {
		if name, contents := dropInPath(unit, dropIn), ptr.Deref(dropIn.Contents, ""); contents != "" || w.has(name) {
			if err := w.validateFile(name, []byte(contents), defaultMode); err != nil {
				return err
			}
		}
	}
	switch name := unitDir + unit.Name; {
	case !hasContents(unit):
	case !ptr.Deref(unit.Mask, false):
		return w.validateFile(name, []byte(*unit.Contents), defaultMode)
	case w.linkAt(name) != os.DevNull:
		return fmt.Errorf("state validation: invalid unit masked setting. path: %q; expected: %s; received: %s", name, os.DevNull, name)
	}
	return nil
}

func (w writer) validateFile(name string, wanted []byte, mode fs.FileMode) error {
	info, err := w.lstat(name)
	if err != nil {
		return fmt.Errorf("could not stat file %q: %w", name, err)
	}
	if info.Mode() != mode {
		return fmt.Errorf("mode mismatch for file: %q; expected: %s; received: %s", name, describeMode(mode), describeMode(info.Mode()))
	}
	contents, err := w.read(name)
	if err == nil && !bytes.Equal(contents, wanted) {
		return fmt.Errorf("content mismatch for file %q", name)
	}
	return err
}

func describeMode(mode fs.FileMode) string { return fmt.Sprintf("%[1]v/%[1]d/%#[1]o", mode) }

func (w writer) validateEnablement(ctx context.Context, config *mcfgv1.MachineConfig) error {
	if w.disk == noDisk {
		return nil
	}
	ignition, err := w.parse(config)
	for _, unit := range ignition.Systemd.Units {
		if unit.Enabled == nil || !hasContents(unit) || ptr.Deref(unit.Mask, false) {
			continue
		}
		wrong := map[bool][]string{true: {unitDisabled, unitMasked, unitNotFound}, false: {unitEnabled}}[*unit.Enabled]
		if state := w.askEnabled(ctx, unit.Name); slices.Contains(wrong, state) {
			return fmt.Errorf("unit %q expected enabled=%t, but systemd reports %q", unit.Name, *unit.Enabled, state)
		}
	}
	return err
}
