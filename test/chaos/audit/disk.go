package audit

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

const (
	unitDir = "/etc/systemd/system/"
	// linkTo starts the entry for a symbolic link, so that one string says all about a path.
	linkTo = "link to "
)

// layout holds what a config puts at each path.
type layout map[string]string

// layoutOf knows as much of systemd as the scenarios use: units in /etc, that end in one WantedBy.
func (a *Auditor) layoutOf(name string) layout {
	paths := layout{}
	if a.configs[name] == nil {
		return paths
	}
	// The MCO has rendered this, so it parses and decodes.
	ignition, _ := render.ParseIgnition(a.configs[name].Spec.Config.Raw)
	for _, file := range ignition.Storage.Files {
		text, _ := render.Contents(file.Contents)
		paths[file.Path] = string(text)
	}
	for _, unit := range ignition.Systemd.Units {
		if ptr.Deref(unit.Mask, false) {
			paths[unitDir+unit.Name] = linkTo + os.DevNull
		} else if unit.Contents != nil {
			paths[unitDir+unit.Name] = *unit.Contents
			if _, target, _ := strings.Cut(*unit.Contents, "WantedBy="); ptr.Deref(unit.Enabled, false) {
				paths[unitDir+strings.TrimSpace(target)+".wants/"+unit.Name] = linkTo + unitDir + unit.Name
			}
		}
	}
	return paths
}

// noteDeparture records that a node is sent away from a config. The MCO's daemon may leave parts of that config behind,
// and Perch answers for them only if the move is its own.
func (n *node) noteDeparture(w Write) {
	if n.left[n.desired()] = true; w.By != Perch {
		n.unattended[n.desired()] = true
	}
}

// checkDisk compares a node that is in service with its config. It finds both what is missing, and what another config has left.
func (a *Auditor) checkDisk(n *node) error {
	if a.Disk == nil {
		return nil
	}
	root := a.Disk(n.Name)
	var stored metav1.PartialObjectMetadata
	if text, _ := entryAt(root, "/etc/machine-config-daemon/currentconfig"); json.Unmarshal([]byte(text), &stored) != nil || stored.Name != n.current() {
		return broken(ErrDisk, "%s reports %s, and its disk says %q", n.Name, n.current(), stored.Name)
	}
	if _, exists := entryAt(root, "/run/machine-config-daemon-force"); exists {
		return broken(ErrDisk, "%s has a force file, which costs a reboot at its next update", n.Name)
	}
	wanted := a.layoutOf(n.current())
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		if found, exists := entryAt(root, path); !exists || found != wanted[path] {
			return broken(ErrDisk, "%s on %s is not as %s has it", path, n.Name, n.current())
		}
	}
	return a.checkLeftovers(n, root, wanted)
}

func (a *Auditor) checkLeftovers(n *node, root string, wanted layout) error {
	accounted := maps.Clone(wanted)
	for config := range n.unattended {
		maps.Copy(accounted, a.layoutOf(config))
	}
	for _, config := range slices.Sorted(maps.Keys(n.left)) {
		for _, path := range slices.Sorted(maps.Keys(a.layoutOf(config))) {
			_, isAccounted := accounted[path]
			if _, exists := entryAt(root, path); exists && !isAccounted {
				return broken(ErrDisk, "%s is on %s, and still has %s of %s", n.Name, n.current(), path, config)
			}
		}
	}
	return nil
}

func entryAt(root, path string) (entry string, exists bool) {
	path = filepath.Join(root, path)
	info, err := os.Lstat(path)
	if err != nil {
		return "", false
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, _ := os.Readlink(path) // An entry that cannot be read differs from any that is wanted.
		return linkTo + target, true
	}
	contents, _ := os.ReadFile(path)
	return string(contents), true
}
