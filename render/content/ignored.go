package content

import (
	"path"
	"slices"
	"strings"
)

// checkIgnoredName warns of a file that the program which reads its folder skips, and reports whether it is one.
func (c *checker) checkIgnoredName(f *file) bool {
	reader, fix := skippedBy(path.Dir(f.Path), path.Base(f.Path))
	if reader == "" {
		reader, fix = overlookedBy(f.Path)
	}
	if path.Dir(f.Path) == unitFolder && !isUnitName(path.Base(f.Path)) {
		// People also keep scripts and environment files here.
		if t, _ := f.text(); strings.Contains(t.data, "[Unit]") || strings.Contains(t.data, "[Service]") {
			reader, fix = "systemd", "end the name in the unit's type, such as .service"
		}
	}
	if reader != "" && !c.isNamedByUnit(f.Path) {
		c.warn(ignoredNameCheck, f.pathSpot(), reader+" skips a file of this name", fix)
	}
	return reader != ""
}

// overlookedBy is skippedBy for a file that has the right suffix, but is hidden or lies in a subfolder.
func overlookedBy(name string) (reader, fix string) {
	if strings.HasPrefix(name, dispatchers+"no-wait.d/") {
		return "NetworkManager", "move it up to dispatcher.d; a script in no-wait.d runs only through a link from there"
	}
	if owner := strings.TrimSuffix(path.Base(path.Dir(name)), ".d"); matchesAny(name, unitFolder+"/*.d/*.conf") && !isUnitName(owner) && !slices.Contains(unitKinds(), owner) {
		return "systemd", "name its folder after the whole unit, as in crio.service.d"
	}
	for _, dropIns := range []struct{ reader, folder, suffix string }{
		{"udev", "/etc/udev/rules.d/", ".rules"},
		{"systemd-sysctl", "/etc/sysctl.d/", ".conf"},
		{"modprobe", "/etc/modprobe.d/", ".conf"},
		{"systemd", "/etc/modules-load.d/", ".conf"},
		{"systemd", "/etc/tmpfiles.d/", ".conf"},
	} {
		rest, isBelow := strings.CutPrefix(name, dropIns.folder)
		if isBelow && path.Ext(rest) == dropIns.suffix && (rest[0] == '.' || strings.Contains(rest, "/")) {
			return dropIns.reader, "put it directly in " + dropIns.folder + ", with no dot at the start of its name"
		}
	}
	return "", ""
}

// skippedBy returns the program that reads a folder, if it skips a file of this name, and the fix.
func skippedBy(folder, name string) (reader, fix string) {
	if folder == "/etc/sudoers.d" && (strings.Contains(name, ".") || strings.HasSuffix(name, "~")) {
		return "sudo", "use a name without a dot or a final ~"
	}
	for _, dropIns := range []struct{ reader, suffixes, folders string }{
		{"udev", ".rules", "/etc/udev/rules.d"},
		{"udev", ".hwdb", "/etc/udev/hwdb.d"},
		{"systemd-sysctl", ".conf", "/etc/sysctl.d"},
		{"modprobe", ".conf .alias", "/etc/modprobe.d"},
		{"depmod", ".conf", "/etc/depmod.d"},
		{"systemd", ".conf", "/etc/modules-load.d /etc/tmpfiles.d /etc/sysusers.d /etc/binfmt.d /etc/environment.d /etc/systemd/*.conf.d /etc/systemd/system/*.*.d"},
		{"systemd", ".link .network .netdev", "/etc/systemd/network"},
		{"systemd", ".preset", "/etc/systemd/system-preset"},
		{"OpenSSH", ".conf", "/etc/ssh/sshd_config.d /etc/ssh/ssh_config.d"},
		{"NetworkManager", ".conf", "/etc/NetworkManager/conf.d"},
		{"nmstate", ".yml", "/etc/nmstate /etc/nmstate/openshift"},
		{"CRI-O", ".conf", "/etc/containers/registries.conf.d"},
		{"CRI-O", ".yaml", "/etc/containers/registries.d"},
		{"CRI-O", ".json", "/etc/containers/oci/hooks.d /etc/crio/policies"},
		{"podman", ".conf", "/etc/containers/containers.conf.d"},
		{"the kubelet", ".conf", "/etc/openshift/kubelet.conf.d"},
		{"augenrules", ".rules", "/etc/audit/rules.d"},
		{"polkit", ".rules", "/etc/polkit-1/rules.d"},
		{"PAM", ".conf", "/etc/security/limits.d"},
		{"multipathd", ".conf", "/etc/multipath/conf.d"},
		{"rsyslog", ".conf", "/etc/rsyslog.d"},
		{"ldconfig", ".conf", "/etc/ld.so.conf.d"},
		{"dracut", ".conf", "/etc/dracut.conf.d"},
		{"rpm-ostree", ".repo", "/etc/yum.repos.d"},
		{"the shell", ".sh .csh .local", "/etc/profile.d"},
	} {
		for pattern := range strings.FieldsSeq(dropIns.folders) {
			if matchesAny(folder, pattern) && !slices.Contains(strings.Fields(dropIns.suffixes), path.Ext(name)) && name != "nmstate.conf" {
				return dropIns.reader, "end the name in " + strings.Fields(dropIns.suffixes)[0]
			}
		}
	}
	return "", ""
}
