package probe

import (
	"context"
	"maps"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// drift says how the disk differs from the config that the daemon last wrote, or is "". The daemon compares these things and the
// OS image before each update, and refuses the update if it finds a difference.
func (h Host) drift(ctx context.Context, r release.Release) (string, error) {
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
	for _, file := range files {
		if found, _ := h.Get(file.Path); found != nil && found.Link != "" {
			wrong = append(wrong, file.Path+" is a link, and not a file")
		}
	}
	if r.Has(release.ValidatesEnablement) {
		wrong = append(wrong, h.wronglyEnabled(ctx, ignition.Systemd.Units)...)
	}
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

// wronglyEnabled looks at the units that the config has a file for. Like the daemon, it accepts any answer that it does not know.
func (h Host) wronglyEnabled(ctx context.Context, units []ign.Unit) (wrong []string) {
	for _, unit := range units {
		if unit.Enabled == nil || ptr.Deref(unit.Contents, "") == "" || ptr.Deref(unit.Mask, false) {
			continue
		}
		answer, _ := h.Run(ctx, "systemctl", "is-enabled", "--", unit.Name) // The exit code repeats the answer.
		if state := strings.TrimSpace(answer); *unit.Enabled && state == "disabled" || !*unit.Enabled && strings.HasPrefix(state, "enabled") {
			wrong = append(wrong, "the unit "+unit.Name+" is "+state)
		}
	}
	return wrong
}
