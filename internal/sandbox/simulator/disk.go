package simulator

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// disk is a node's root folder. One with no folder writes nothing.
type disk struct {
	dir  string
	memo *Memo
}

// entry is a file, or a symbolic link.
type entry struct {
	contents string
	mode     fs.FileMode
	link     string
}

// Root returns the folder that stands for a node's root file system, or "" if nodes have none.
func (c *Cluster) Root(node string) string {
	if machine := c.Machine(node); machine != nil {
		return machine.Root()
	}
	return c.folder(node)
}

func (c *Cluster) folder(node string) string {
	if c.options.Dir == "" {
		return ""
	}
	return filepath.Join(c.options.Dir, node)
}

// write goes from one rendered config to another. A file that
// the new one lacks is deleted, or restored if the OS has its own.
func (d disk) write(from, to *mcfgv1.MachineConfig) error {
	if d.dir == "" {
		return nil
	}
	old, errOld := d.entries(from)
	wanted, errWanted := d.entries(to)
	if err := errors.Join(errOld, errWanted); err != nil {
		return err
	}
	return d.replace(old, wanted)
}

func (d disk) replace(old, wanted map[string]entry) error {
	if err := os.MkdirAll(d.dir, 0o750); err != nil {
		return err
	}
	// No path in a config can lead out of a Root.
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return err
	}
	for name := range old {
		if _, stays := wanted[name]; !stays {
			err = errors.Join(err, remove(root, "."+name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		err = errors.Join(err, wanted[name].writeTo(root, "."+name))
	}
	return errors.Join(err, root.Close())
}

func remove(root *os.Root, name string) error {
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (e entry) writeTo(root *os.Root, name string) error {
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), remove(root, name)); err != nil {
		return err
	}
	if e.link != "" {
		return root.Symlink(e.link, name)
	}
	return errors.Join(root.WriteFile(name, []byte(e.contents), e.mode), root.Chmod(name, e.mode))
}

// entries returns all that a node with this config has on disk. No config gives nothing.
func (d disk) entries(config *mcfgv1.MachineConfig) (map[string]entry, error) {
	if config == nil {
		return map[string]entry{}, nil
	}
	ignition, err := d.memo.merger.Parse(config.Spec.Config.Raw)
	if err != nil {
		return nil, err
	}
	chrony := entry{contents: "pool ntp.example.com iburst\n", mode: 0o644}
	entries := map[string]entry{"/etc/chrony.conf": chrony, "/usr/etc/chrony.conf": chrony}
	for _, file := range ignition.Storage.Files {
		contents, err := render.Contents(file.Contents)
		if err != nil {
			return nil, err
		}
		entries[file.Path] = entry{contents: string(contents), mode: fs.FileMode(ptr.Deref(file.Mode, 0o644) & 0o777)}
	}
	for _, unit := range ignition.Systemd.Units {
		addUnit(entries, unit)
	}
	for _, user := range ignition.Passwd.Users {
		var keys strings.Builder
		for _, key := range user.SSHAuthorizedKeys {
			keys.WriteString(string(key) + "\n")
		}
		entries["/home/"+user.Name+"/.ssh/authorized_keys.d/ignition"] = entry{contents: keys.String(), mode: 0o600}
	}
	return entries, nil
}

func addUnit(entries map[string]entry, unit ign.Unit) {
	const units = "/etc/systemd/system/"
	for _, dropIn := range unit.Dropins {
		if contents := ptr.Deref(dropIn.Contents, ""); contents != "" {
			entries[units+unit.Name+".d/"+dropIn.Name] = entry{contents: contents, mode: 0o644}
		}
	}
	if ptr.Deref(unit.Mask, false) {
		entries[units+unit.Name] = entry{link: "/dev/null"}
	} else if contents := ptr.Deref(unit.Contents, ""); contents != "" {
		entries[units+unit.Name] = entry{contents: contents, mode: 0o644}
	}
}
