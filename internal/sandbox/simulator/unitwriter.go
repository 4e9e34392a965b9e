package simulator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

func dropInPath(unit ign.Unit, dropIn ign.Dropin) string {
	return unitDir + unit.Name + ".d/" + dropIn.Name
}

func hasContents(unit ign.Unit) bool { return ptr.Deref(unit.Contents, "") != "" }

func changedUnits(old, wanted []ign.Unit) []ign.Unit {
	before := render.IndexEntries(old)
	return slices.DeleteFunc(slices.Clone(wanted), func(unit ign.Unit) bool { return reflect.DeepEqual(before[unit.Key()], &unit) })
}

// askEnabled returns what `systemctl is-enabled` prints, whatever its exit status.
func (w writer) askEnabled(ctx context.Context, unit string) string {
	output, _ := w.machine.Run(ctx, "systemctl", "is-enabled", unit)
	return strings.TrimSpace(string(output))
}

// writeUnits writes all the units before it enables any, so the files are in place when one of them cannot be enabled.
func (w writer) writeUnits(ctx context.Context, units []ign.Unit) error {
	byEnabled := map[bool][]string{}
	for _, unit := range units {
		// The new file may ask for other links than the old one.
		if hasContents(unit) && !ptr.Deref(unit.Mask, false) && w.askEnabled(ctx, unit.Name) == unitEnabled {
			if output, err := w.machine.Run(ctx, "systemctl", "disable", unit.Name); err != nil {
				return fmt.Errorf("daemon could not write systemd unit: disabling %s failed: %w (output: %s)", unit.Name, err, output)
			}
		}
		if err := w.writeUnit(unit); err != nil {
			return fmt.Errorf("daemon could not write systemd unit: %w", err)
		}
		if unit.Enabled == nil {
			w.preset(ctx, unit)
		} else if w.unitFile(unit.Name) != "" || !w.since(20) {
			byEnabled[*unit.Enabled] = append(byEnabled[*unit.Enabled], unit.Name)
		}
	}
	if err := w.forUnits(ctx, "enable", byEnabled[true], "error enabling units"); err != nil {
		return err
	}
	return w.forUnits(ctx, "disable", byEnabled[false], "error disabling unit")
}

func (w writer) forUnits(ctx context.Context, verb string, units []string, failure string) error {
	if len(units) == 0 {
		return nil
	}
	if output, err := w.machine.Run(ctx, "systemctl", append([]string{verb}, units...)...); err != nil {
		return fmt.Errorf("%s: %s", failure, output)
	}
	return nil
}

// preset fails for a unit that is masked or missing, which the real daemon only logs.
func (w writer) preset(ctx context.Context, unit ign.Unit) {
	_, _ = w.machine.Run(ctx, "systemctl", "preset", unit.Name)
}

// writeUnit leaves the path of a unit without contents as it is, with the file or the mask of an earlier config.
func (w writer) writeUnit(unit ign.Unit) (err error) {
	for _, dropIn := range unit.Dropins {
		if contents := ptr.Deref(dropIn.Contents, ""); contents != "" {
			err = errors.Join(err, w.writeUnitFile(dropInPath(unit, dropIn), contents))
		} else {
			err = errors.Join(err, w.remove(dropInPath(unit, dropIn)))
		}
	}
	switch name := unitDir + unit.Name; {
	case err != nil:
		return err
	case ptr.Deref(unit.Mask, false):
		return w.link(name, os.DevNull)
	case hasContents(unit):
		return w.writeUnitFile(name, *unit.Contents)
	case unit.Mask != nil:
		return w.remove(name)
	}
	return nil
}

// writeUnitFile differs from writeFile in that it leaves no record for a file that the OS does not ship.
func (w writer) writeUnitFile(name, contents string) error {
	if w.isShipped(name) {
		if err := w.recordOriginal("/usr"+name, name); err != nil {
			return err
		}
	}
	return w.write(name, []byte(contents), defaultMode)
}

func (w writer) removeStaleUnits(ctx context.Context, old, wanted ign.Config) (err error) {
	units := render.IndexEntries(wanted.Systemd.Units)
	for _, unit := range old.Systemd.Units {
		successor := units[unit.Key()]
		dropIns := ptr.Deref(successor, ign.Unit{}).Dropins
		for _, dropIn := range unit.Dropins {
			if !slices.ContainsFunc(dropIns, func(other ign.Dropin) bool { return other.Name == dropIn.Name }) {
				err = errors.Join(err, w.removeOrRestore(dropInPath(unit, dropIn)))
			}
		}
		if successor == nil {
			w.preset(ctx, unit)
			err = errors.Join(err, w.removeOrRestore(unitDir+unit.Name))
		}
	}
	return err
}
