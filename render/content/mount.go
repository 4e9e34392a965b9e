package content

import (
	"path"
	"slices"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/unit"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	"nodeperch.dev/perch/render"
)

// checkPathInName is for the units that must be named after a path.
func (c *checker) checkPathInName(u *unit, key string) {
	s := u.last(u.section(), key)
	at, where := u.main.spot(0, ""), systemd.UnitNamePathUnescape(strings.TrimSuffix(u.name, "."+u.kind()))
	if path.IsAbs(s.value) {
		at, where = s.spot(), path.Clean(s.value)
	}
	if strings.Contains(s.value, "%") {
		return
	}
	nameOf := func(where string) string { return systemd.UnitNamePathEscape(where) + "." + u.kind() }
	switch _, place := render.PlaceOf(where); {
	case key == "Where" && realPath(where) != where:
		c.refuse(mountPathCheck, at, "on a node this path leads through a link, where systemd mounts nothing", "use "+realPath(where)+", in a unit named "+nameOf(realPath(where)))
	case nameOf(where) != u.name && strings.Contains(where, " #"):
		c.refuse(mountPathCheck, at, "systemd takes the comment for part of the path"+notLoaded+u.name, "give the comment a line of its own")
	case nameOf(where) != u.name:
		c.refuse(mountPathCheck, at, "the unit's name does not match "+key+"="+notLoaded+u.name, "name it "+nameOf(where))
	case key == "Where" && place == render.Absent && where != "/" && !matchesAny(where+"/", "/boot/", "/proc/", "/sysroot/", "/media/") && !c.CustomImage:
		c.warn(mountPathCheck, at, "systemd cannot make this folder, so the mount fails unless the OS image has it", "mount it below /var, as in /var/mnt/"+path.Base(where))
	}
}

// checkHiddenByMount finds a file that the MCO's daemon writes before a reboot, and that a mount then hides. That is certain
// only for a mount that is new, and to which no unit may copy the old contents.
func (c *checker) checkHiddenByMount(f *file) {
	for folder := path.Dir(realPath(f.Path)); len(folder) > 1 && len(c.mounts) > 0; folder = path.Dir(folder) {
		mount := c.mounts[folder]
		// Ignition mounts its own filesystems before it writes files.
		if mount == nil || !mount.isEnabled() || c.isIgnitionFilesystem(folder) {
			continue
		}
		mayCopy := slices.ContainsFunc(c.units, func(u *unit) bool { return u.kind() == "service" && (u.names(folder) || u.names(mount.name)) })
		c.report(refusalIf(!mayCopy && !c.hadUnit(mount.name)), fileBelowMountCheck, f.pathSpot(),
			"a node gets the file before it first mounts "+folder+", which then hides it, and the MCO degrades a node that lacks a file",
			"keep it elsewhere, and let a unit copy it", mount.places()...)
	}
}

func (c *checker) isIgnitionFilesystem(folder string) bool {
	return slices.ContainsFunc(c.Merged.Ignition.Storage.Filesystems, func(fs ign.Filesystem) bool { return fs.Path != nil && realPath(*fs.Path) == folder })
}

func (c *checker) hadUnit(name string) bool {
	return c.Earlier != nil && slices.ContainsFunc(c.Earlier.Systemd.Units, func(u ign.Unit) bool { return u.Name == name })
}
