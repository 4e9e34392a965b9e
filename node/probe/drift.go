package probe

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// drift says how the disk differs from the config that the daemon last wrote, or is "". The daemon makes the same comparison
// before each update, and refuses the update if it finds a difference.
func (h Host) drift(ctx context.Context) (string, error) {
	config, err := h.CurrentConfig()
	if host.IsAbsent(err) {
		return "", nil // The daemon writes the file again from the node's annotation.
	} else if err != nil {
		return "", err
	}
	ignition, err := render.ParseIgnition(config.Spec.Config.Raw)
	if err != nil {
		return "", err
	}
	disk, err := mco.Disk(ignition.Storage.Files, ignition.Systemd.Units)
	if err != nil {
		return "", err
	}
	var files []mco.PathChange
	for _, path := range slices.Sorted(maps.Keys(disk)) {
		if entry := disk[path]; !entry.Mask { // The daemon checks few masks, and a missing one must not hold a rollout up.
			files = append(files, mco.PathChange{Path: path, After: &entry})
		}
	}
	wrong, _ := h.mismatches(files)
	missing, err := h.missingArguments(ctx, mco.KernelArguments(config.Spec.KernelArguments))
	for _, argument := range missing {
		wrong = append(wrong, "the kernel argument "+argument+" is missing")
	}
	return firstFew(wrong, "; "), err
}

// missingArguments asks rpm-ostree, as the daemon does. Unlike /proc/cmdline, it knows of an edit that awaits a reboot.
func (h Host) missingArguments(ctx context.Context, wanted []string) ([]string, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	line, err := h.Run(ctx, "rpm-ostree", "kargs")
	if host.IsAbsent(err) {
		return nil, nil // The daemon sets no kernel arguments on a RHEL worker.
	} else if err != nil {
		return nil, err
	}
	present := strings.Fields(line)
	return slices.DeleteFunc(wanted, func(argument string) bool { return slices.Contains(present, argument) }), nil
}
