package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render/mco"
)

// clean takes a config's leftovers off the disk, and sets the links that enable its units. It returns the units whose files it changed.
func (r *repair) clean(ctx context.Context, change mco.DiskChange) (units []string, err error) {
	var paths []string
	for _, file := range change.Files {
		replacement, isLeftover, err := r.replacementOf(file)
		if errors.Is(err, host.ErrUnsafePath) || err == nil && !isLeftover {
			continue // If a leftover stays behind a link, the probe names it, and a person decides.
		}
		if err == nil {
			err = r.replace(ctx, file, replacement)
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, file.Path)
		if unit := mco.UnitOf(file.Path); unit != "" {
			units = append(units, unit)
		}
	}
	if len(paths) > 0 {
		r.note("took back %s", describe(paths))
	}
	for _, unit := range change.Units {
		if !unit.OnlyFiles && (r.Interrupted || slices.Contains(units, unit.Name)) {
			_, _ = r.Run(ctx, "systemctl", unit.Verb(), "--no-reload", "--", unit.Name) // Like the daemon, this passes over a unit that does not exist.
		}
	}
	return units, nil
}

// replacementOf reports whether a path still has what the old config put there, and returns what belongs there instead.
// Where the new config has a file, the daemon notices the difference, and writes the file once it is forced.
func (r *repair) replacementOf(file mco.PathChange) (replacement *host.Entry, isLeftover bool, err error) {
	found, err := r.Get(file.Path)
	switch {
	case err != nil:
		return nil, false, err
	case file.After != nil:
		return host.Mask(), file.After.Mask && !found.Is(*file.After), nil
	case !found.Is(*file.Before):
		return nil, false, nil
	}
	original, errOriginal := r.Get(mco.OriginalFile(file.Path))
	record, errRecord := r.Get(mco.NoOriginalFile(file.Path))
	if err := errors.Join(errOriginal, errRecord); err != nil {
		return nil, false, err
	}
	// The daemon records each file before it writes it, and no unit. A file without a record was there before the update.
	if r.Interrupted && original == nil && record == nil && mco.UnitOf(file.Path) == "" {
		return nil, false, nil
	}
	if original != nil && !original.Is(*file.Before) {
		return original, true, nil
	}
	return r.shippedVersion(file)
}

// shippedVersion is for a node that was installed with the old config, and so has no original of its own.
func (r *repair) shippedVersion(file mco.PathChange) (shipped *host.Entry, differs bool, err error) {
	if !strings.HasPrefix(file.Path, "/etc/") {
		return nil, true, nil
	}
	shipped, err = r.Get("/usr" + file.Path)
	return shipped, !shipped.Is(*file.Before), err
}

func (r *repair) replace(ctx context.Context, file mco.PathChange, replacement *host.Entry) error {
	// systemctl finds the links that enable a unit only while the unit has its file.
	if unit := mco.UnitOf(file.Path); file.Path == mco.UnitDir+unit && file.After == nil && !file.Before.Mask {
		if _, err := r.Run(ctx, "systemctl", "disable", "--no-reload", "--", unit); err != nil {
			r.note("could not disable %s", unit)
		}
	}
	if err := r.Put(file.Path, replacement); err != nil {
		return err
	}
	return errors.Join(r.Put(mco.OriginalFile(file.Path), nil), r.Put(mco.NoOriginalFile(file.Path), nil))
}

// describe names the start of a list, and counts the rest.
func describe(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
