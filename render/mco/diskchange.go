package mco

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// DiskChange is how a node's disk differs between two rendered configs. It holds hashes of files, and no contents.
type DiskChange struct {
	Files []PathChange `json:"files,omitempty"`
	Units []UnitChange `json:"units,omitempty"`
	// Reboots is set if the daemon reboots the node. Otherwise it reloads or restarts Services.
	Reboots  bool     `json:"reboots,omitempty"`
	Services []string `json:"services,omitempty"`
	// KernelArguments is set if the kernel arguments differ, and AddedArguments has the new ones.
	KernelArguments bool     `json:"kernelArguments,omitempty"`
	AddedArguments  []string `json:"addedArguments,omitempty"`
	// Passwd is set if the SSH keys or the password of the user core differ.
	Passwd bool `json:"passwd,omitempty"`
	// OS is set if the image, the kernel type or the extensions differ.
	OS bool `json:"os,omitempty"`
}

// PathChange is a path before and after. Either side is nil where the config has nothing there.
type PathChange struct {
	Path   string     `json:"path"`
	Before *DiskEntry `json:"before,omitempty"`
	After  *DiskEntry `json:"after,omitempty"`
	// Stale is set if the daemon fails to remove the path. It never rewrites a unit that the new config lists without
	// contents, as the platform lists crio.service, so that unit keeps the file or the mask of the old config.
	Stale bool `json:"stale,omitempty"`
}

// UnitChange is a unit whose entry, file or drop-ins differ.
type UnitChange struct {
	Name string `json:"name"`
	// Enabled is what the new config says. If it says nothing, the OS's preset decides.
	Enabled *bool `json:"enabled,omitempty"`
	// OnlyFiles is set if the unit's files are plain files of the config. The daemon then neither enables nor disables it.
	OnlyFiles bool `json:"onlyFiles,omitempty"`
}

// Verb is the command of systemctl that the daemon runs for the unit.
func (u UnitChange) Verb() string {
	switch {
	case u.Enabled == nil:
		return "preset"
	case *u.Enabled:
		return "enable"
	}
	return "disable"
}

// CompareDisks returns what the daemon changes on a node that goes from one config to another.
func CompareDisks(from, to NodeConfig, policy operatorv1.NodeDisruptionPolicyClusterStatus) (DiskChange, error) {
	files := render.DifferingEntries(from.Ignition.Storage.Files, to.Ignition.Storage.Files)
	units := render.DifferingEntries(from.Ignition.Systemd.Units, to.Ignition.Systemd.Units)
	oldFiles, newFiles := sides(files)
	oldUnits, newUnits := sides(units)
	before, errBefore := Disk(oldFiles, oldUnits)
	after, errAfter := Disk(newFiles, newUnits)
	// The error is about a registries.conf that does not parse, which leaves open only whether the daemon drains.
	disruption, _ := DisruptUnchecked(from, to, policy)
	had, has := KernelArguments(from.KernelArguments), KernelArguments(to.KernelArguments)
	change := DiskChange{
		Files: comparePaths(before, after, newUnits), Reboots: disruption.Disruption == v1alpha1.DisruptionReboot,
		KernelArguments: !slices.Equal(had, has),
		Passwd:          !reflect.DeepEqual(from.Ignition.Passwd, to.Ignition.Passwd),
		OS:              from.OSImageURL != to.OSImageURL || from.KernelType != to.KernelType || !slices.Equal(from.Extensions, to.Extensions),
	}
	change.AddedArguments = slices.DeleteFunc(has, func(argument string) bool { return slices.Contains(had, argument) })
	change.Units = changedUnits(change.Files, units, to.Ignition.Systemd.Units)
	if !change.Reboots {
		change.Services = servicesOf(policy, files, units, change.Passwd)
	}
	return change, errors.Join(errBefore, errAfter)
}

// KernelArguments splits a config's list at spaces, as the daemon does. An entry may hold several arguments.
func KernelArguments(entries []string) []string { return strings.Fields(strings.Join(entries, " ")) }

func sides[T render.Entry](pairs []render.EntryPair[T]) (before, after []T) {
	for _, pair := range pairs {
		if pair.Before != nil {
			before = append(before, *pair.Before)
		}
		if pair.After != nil {
			after = append(after, *pair.After)
		}
	}
	return before, after
}

func comparePaths(before, after map[string]DiskEntry, listed []ign.Unit) (changes []PathChange) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	units := render.IndexEntries(listed)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		change := PathChange{Path: name}
		if entry, had := before[name]; had {
			change.Before = &entry
		}
		if entry, has := after[name]; has {
			change.After = &entry
		}
		// With mask: false, the daemon removes whatever is at the unit's path.
		unit := units[strings.TrimPrefix(name, UnitDir)]
		change.Stale = change.After == nil && unit != nil && unit.Mask == nil
		if !ptr.Equal(change.Before, change.After) && (change.After != nil || !neverRemoved(name)) {
			changes = append(changes, change)
		}
	}
	return changes
}

func changedUnits(files []PathChange, entries []render.EntryPair[ign.Unit], wanted []ign.Unit) (changes []UnitChange) {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Key)
	}
	withEntry := slices.Clone(names)
	for _, file := range files {
		if name := UnitOf(file.Path); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	listed := render.IndexEntries(wanted)
	for _, name := range slices.Compact(names) {
		changes = append(changes, UnitChange{Name: name, Enabled: ptr.Deref(listed[name], ign.Unit{}).Enabled, OnlyFiles: !slices.Contains(withEntry, name)})
	}
	return changes
}

// servicesOf names the services that the policy reloads or restarts.
func servicesOf(policy operatorv1.NodeDisruptionPolicyClusterStatus, files []render.EntryPair[ign.File], units []render.EntryPair[ign.Unit], passwd bool) (services []string) {
	var actions []action
	for _, file := range files {
		own, _ := fileActions(policy, file.Key)
		actions = append(actions, own...)
	}
	for _, unit := range units {
		own, _ := unitActions(policy, unit.Key)
		actions = append(actions, own...)
	}
	if passwd {
		actions = append(actions, policy.SSHKey.Actions...)
	}
	for _, action := range actions {
		switch {
		case action.Restart != nil:
			services = append(services, string(action.Restart.ServiceName))
		case action.Reload != nil:
			services = append(services, string(action.Reload.ServiceName))
		case action.Type == operatorv1.SpecialStatusAction:
			services = append(services, "crio.service")
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}

// UnitNames names the units that differ.
func (c DiskChange) UnitNames() (names []string) {
	for _, unit := range c.Units {
		names = append(names, unit.Name)
	}
	return names
}

// StalePaths returns the paths that the daemon fails to remove.
func (c DiskChange) StalePaths() (paths []string) {
	for _, file := range c.Files {
		if file.Stale {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// EnablesMasked names a unit that the daemon fails to enable because it leaves the unit's mask in place, or is "".
func (c DiskChange) EnablesMasked() string {
	for _, file := range c.Files {
		if name := UnitOf(file.Path); file.Stale && file.Before.Mask &&
			slices.ContainsFunc(c.Units, func(unit UnitChange) bool { return unit.Name == name && ptr.Deref(unit.Enabled, false) }) {
			return name
		}
	}
	return ""
}

// MayLeaveFiles reports whether the daemon may fail to remove a path. Beside a stale unit, that can be any file in /etc: on a
// node that was installed with the file, the daemon takes the config's version for the OS's own, and puts it back.
func (c DiskChange) MayLeaveFiles() bool {
	return slices.ContainsFunc(c.Files, func(file PathChange) bool {
		return file.Stale || file.After == nil && strings.HasPrefix(file.Path, "/etc/") && UnitOf(file.Path) == ""
	})
}

// FirstPath returns the first changed path that starts with one of the prefixes, or "".
func (c DiskChange) FirstPath(prefixes ...string) string {
	for _, file := range c.Files {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(file.Path, prefix) }) {
			return file.Path
		}
	}
	return ""
}

// AffectsPulls reports whether the change touches what CRI-O reads to pull an image: its own configuration, the registries,
// the signature policy, the pull secret, the trusted authorities, or the proxy.
func (c DiskChange) AffectsPulls() bool {
	return c.FirstPath("/etc/containers/", "/etc/crio/", "/etc/docker/", "/etc/pki/ca-trust/", "/etc/mco/proxy.env", "/var/lib/kubelet/config.json",
		"/etc/kubernetes/credential-providers/", UnitDir+"crio") != ""
}
