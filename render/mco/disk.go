package mco

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// Paths on a node that belong to the MCO's daemon.
const (
	// UnitDir holds the units, drop-ins and masks of a config.
	UnitDir = "/etc/systemd/system/"
	// CurrentConfigFile holds the rendered config that the daemon last wrote in full. It overrules the node's annotation.
	CurrentConfigFile = "/etc/machine-config-daemon/currentconfig"
	// ForceFile makes the daemon skip its validation of the disk once, write the desired config, and reboot.
	ForceFile = "/run/machine-config-daemon-force"
)

// OriginalFile is where the daemon keeps the OS's own version of a file that a config replaces.
func OriginalFile(file string) string { return "/etc/machine-config-daemon/orig" + file + ".mcdorig" }

// NoOriginalFile is the empty file by which the daemon notes that the OS has no version of a file that a config writes.
func NoOriginalFile(file string) string {
	return "/etc/machine-config-daemon/noorig" + file + ".mcdnoorig"
}

// DiskEntry is what the daemon puts at a path: a file, or the link that masks a unit.
type DiskEntry struct {
	SHA256 string      `json:"sha256,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	// Owner only tells two entries apart, since the node alone knows which IDs the names stand for.
	Owner string `json:"owner,omitempty"`
	Mask  bool   `json:"mask,omitempty"`
}

const defaultMode = 0o644

// FileEntry describes a file by its contents and mode.
func FileEntry(contents []byte, mode fs.FileMode) DiskEntry {
	return DiskEntry{SHA256: fmt.Sprintf("%x", sha256.Sum256(contents)), Mode: mode.Perm()}
}

// Disk returns what the daemon keeps on a node for some files and units, by path.
func Disk(files []ign.File, units []ign.Unit) (map[string]DiskEntry, error) {
	disk := map[string]DiskEntry{}
	for _, file := range files {
		contents, err := render.Contents(file.Contents)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		if !rewrittenByDaemon(file.Path) {
			entry := FileEntry(contents, fs.FileMode(ptr.Deref(file.Mode, defaultMode)&0o777))
			if user, group := file.User, file.Group; user != (ign.NodeUser{}) || group != (ign.NodeGroup{}) {
				entry.Owner = fmt.Sprint(ptr.Deref(user.Name, ""), ptr.Deref(user.ID, 0), ":", ptr.Deref(group.Name, ""), ptr.Deref(group.ID, 0))
			}
			disk[file.Path] = entry
		}
	}
	for name, contents := range UnitFiles(units) {
		disk[name] = FileEntry([]byte(contents), defaultMode)
	}
	for _, unit := range units {
		if ptr.Deref(unit.Mask, false) {
			disk[UnitDir+unit.Name] = DiskEntry{Mask: true}
		}
	}
	return disk, nil
}

// UnitFiles returns the contents of the files that the daemon writes for units and drop-ins, by path.
func UnitFiles(units []ign.Unit) map[string]string {
	files := map[string]string{}
	for _, unit := range units {
		if !ptr.Deref(unit.Mask, false) {
			files[UnitDir+unit.Name] = ptr.Deref(unit.Contents, "")
		}
		for _, dropin := range unit.Dropins {
			files[path.Join(UnitDir, unit.Name+".d", dropin.Name)] = ptr.Deref(dropin.Contents, "")
		}
	}
	maps.DeleteFunc(files, func(_, contents string) bool { return contents == "" })
	return files
}

// UnitOf names the unit that a unit file or a drop-in belongs to. It returns "" for any other path.
func UnitOf(file string) string {
	rest, inUnitDir := strings.CutPrefix(file, UnitDir)
	if unit, _, _ := strings.Cut(rest, ".d/"); inUnitDir && strings.Contains(unit, ".") && !strings.Contains(unit, "/") {
		return unit
	}
	return ""
}

// Covers reports whether a name is the unit's own, or that of its template, such as getty@.service.
func Covers(name, unit string) bool {
	stem, suffix, isTemplate := strings.Cut(name, "@.")
	return name == unit || isTemplate && strings.HasPrefix(unit, stem+"@") && strings.HasSuffix(unit, "."+suffix)
}

// rewrittenByDaemon reports whether the daemon maintains a file by itself, whatever the config says.
func rewrittenByDaemon(file string) bool {
	return file == "/etc/kubernetes/kubelet-ca.crt" ||
		file == "/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem" ||
		file == "/etc/mco/internal-registry-pull-secret.json"
}

// neverRemoved reports whether the daemon keeps a certificate on purpose once no config has it.
func neverRemoved(file string) bool {
	return file == "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt" || strings.HasPrefix(file, "/etc/docker/certs.d/")
}
