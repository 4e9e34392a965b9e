package content

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"nodeperch.dev/perch/render"
)

// checkPath finds a path that the MCO's daemon cannot write, which it learns only after it has drained the node.
func (c *checker) checkPath(f *file) {
	c.checkPlace(f)
	name := realPath(f.Path)
	if other := c.byPath[name]; other != f && !sameContents(f, other) {
		c.refuse(pathConflictCheck, f.pathSpot(), "on a node this is the same file as "+other.Path+", so the MCO finds one of them changed and degrades the node",
			"keep one of them", other.at.with("path"))
	}
	for folder := path.Dir(name); len(folder) > 1; folder = path.Dir(folder) {
		if other := c.byPath[folder]; other != nil {
			c.report(RefuseUnlessLive, pathConflictCheck, f.pathSpot(), "it needs "+other.Path+" to be a folder, and that is a file in the same pool, "+noWrite,
				"keep one of them", other.at.with("path"))
			return
		}
		if u := c.byName[path.Base(folder)]; path.Dir(folder) == unitFolder && u != nil && u.main != nil && u.main.at.isWritten() {
			c.refuse(pathConflictCheck, f.pathSpot(), "it needs "+folder+" to be a folder, and that is a unit in the same pool, "+noWrite,
				"put a drop-in in "+u.name+".d", u.main.at)
		}
	}
	if c.owns(f.at) {
		c.checkPathOnDisk(f, name)
	}
}

const noWrite = "so the MCO degrades the node after the drain"

func sameContents(a, b *file) bool {
	x, _ := a.text()
	y, _ := b.text()
	return x.data == y.data && a.mode() == b.mode()
}

// checkPathOnDisk compares a path with what the node has before the change. The daemon writes the new files before it
// removes the old ones, and it removes no folder.
func (c *checker) checkPathOnDisk(f *file, name string) {
	switch {
	case isOSFolder(name) || strings.HasSuffix(f.Path, "/"):
		c.refuse(pathConflictCheck, f.pathSpot(), "this is a folder on a node, "+noWrite, "add the file's name to the path")
	case c.earlierFolders[name] && !c.earlierFiles[name]: // If the nodes' config has both, the conflict is not new.
		c.refuse(pathConflictCheck, f.pathSpot(), "the nodes have a folder here from their present config, "+noWrite, "choose another name")
	}
	for folder := path.Dir(name); len(folder) > 1; folder = path.Dir(folder) {
		if isOSFile(folder) {
			c.refuse(pathConflictCheck, f.pathSpot(), "it needs "+folder+" to be a folder, and that is a file of the OS, "+noWrite, "choose another path")
		} else if c.earlierFiles[folder] {
			c.refuse(pathConflictCheck, f.pathSpot(), "it needs "+folder+" to be a folder, and the nodes still have that file when this one is written, "+noWrite,
				"remove the old file in a commit of its own first, or choose another name")
		}
	}
}

// readEarlierPaths notes the files that the nodes have before the change, and the folders above them.
func (c *checker) readEarlierPaths() {
	if c.Earlier == nil {
		return
	}
	c.earlierFiles, c.earlierFolders = map[string]bool{}, map[string]bool{}
	for _, file := range c.Earlier.Storage.Files {
		name := realPath(file.Path)
		c.earlierFiles[name] = true
		for folder := path.Dir(name); len(folder) > 1 && !c.earlierFolders[folder]; folder = path.Dir(folder) {
			c.earlierFolders[folder] = true
		}
	}
}

func isOSFolder(name string) bool {
	return slices.Contains([]string{
		"/etc", "/etc/NetworkManager", "/etc/NetworkManager/conf.d", "/etc/NetworkManager/dispatcher.d", "/etc/NetworkManager/system-connections",
		"/etc/audit", "/etc/audit/rules.d", "/etc/containers", "/etc/containers/registries.conf.d", "/etc/containers/registries.d", "/etc/crio",
		"/etc/crio/crio.conf.d", "/etc/kubernetes", "/etc/kubernetes/manifests", "/etc/modprobe.d", "/etc/modules-load.d", "/etc/pki",
		"/etc/pki/ca-trust/source/anchors", "/etc/profile.d", "/etc/ssh", "/etc/ssh/sshd_config.d", "/etc/sudoers.d", "/etc/sysconfig",
		"/etc/sysctl.d", "/etc/systemd", "/etc/systemd/system", "/etc/tmpfiles.d", "/etc/udev/rules.d",
		"/var", "/var/home", "/var/home/core", "/var/lib", "/var/lib/kubelet", "/var/log", "/var/usrlocal", "/var/usrlocal/bin",
	}, name)
}

func isOSFile(name string) bool {
	return slices.Contains([]string{
		"/etc/chrony.conf", "/etc/containers/policy.json", "/etc/containers/registries.conf", "/etc/containers/storage.conf", "/etc/hosts",
		"/etc/kubernetes/kubelet.conf", "/etc/motd", "/etc/passwd", "/etc/profile", "/etc/resolv.conf", "/etc/ssh/sshd_config", "/etc/sudoers",
		"/etc/sysctl.conf", "/etc/systemd/journald.conf", "/etc/systemd/system.conf",
	}, name)
}

// checkPlace only warns of a folder that CoreOS lacks, because a custom OS image or a unit may have made it.
func (c *checker) checkPlace(f *file) {
	switch top, place := render.PlaceOf(path.Clean(f.Path)); place {
	case render.InImage:
		c.refuse(filePlaceCheck, f.pathSpot(), top+" is read-only on a node, "+noWrite, render.LastingPlaces)
	case render.InMemory:
		c.refuse(filePlaceCheck, f.pathSpot(), top+" does not outlast a reboot, after which the MCO misses the file and degrades the node", render.LastingPlaces)
	case render.Absent:
		c.warn(filePlaceCheck, f.pathSpot(), "nothing can be added to / on a node, so the MCO fails to write the file unless the OS image has "+top, render.LastingPlaces)
	}
}

// checkMode finds a mode such as 440, which YAML reads as decimal without its leading 0. Its digits then make a sensible mode,
// in which the group has no right that the owner lacks, and others none that the group lacks.
func (c *checker) checkMode(f *file) {
	mode := f.mode()
	meant, err := strconv.ParseInt(strconv.Itoa(mode), 8, 0)
	owner, group, others := meant>>6, meant>>3&7, meant&7
	// The decimal forms of 0500 and 0777 have such digits too.
	if err == nil && mode >= 100 && mode < 0o777 && mode != 0o500 && group&^owner == 0 && others&^group == 0 {
		c.refuse(decimalModeCheck, f.modeSpot(), fmt.Sprintf("mode %d is decimal, and means %#o", mode, mode), fmt.Sprintf("did you mean 0%d?", mode))
	}
}
