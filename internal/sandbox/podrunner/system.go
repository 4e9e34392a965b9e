package podrunner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
)

// System is what a node's kernel and systemd report. It starts with the units of the simulated
// machine, and with a kernel that has what sysctl.d and modules-load.d ask for.
type System struct {
	// Node is the node's name, and Root its root folder.
	Node, Root string

	Units   map[string]probe.UnitState
	Mounts  []Mount
	Sysctls map[string]string
	Modules []string
	// Labels holds SELinux contexts by path. A path that is missing becomes a folder.
	Labels map[string]string
}

// Mount is a mounted filesystem.
type Mount struct{ Path, Type, Options string }

// HasUnit reports whether the node's config gives it a unit's file.
func (s *System) HasUnit(name string) bool {
	_, err := os.Stat(filepath.Join(s.Root, "etc/systemd/system", name))
	return err == nil
}

func inspect(ctx context.Context, node string, machine host.Host) *System {
	root := machine.Root
	s := &System{
		Node: node, Root: root, Modules: directives(root, "modules-load.d"),
		Units: map[string]probe.UnitState{}, Sysctls: map[string]string{}, Labels: map[string]string{},
	}
	listed, _ := machine.Run(ctx, "systemctl", "list-units") // A node without programs has no units.
	for line := range strings.Lines(listed) {
		columns := strings.Fields(line)
		s.Units[columns[0]] = map[string]probe.UnitState{"active": probe.Active, "failed": probe.Failed}[columns[2]]
	}
	for _, line := range directives(root, "sysctl.d") {
		if name, value, ok := strings.Cut(line, "="); ok {
			s.Sysctls[strings.Trim(name, "- \t")] = strings.TrimSpace(value)
		}
	}
	return s
}

// directives returns the lines of a folder's .conf files in /etc, without comments.
func directives(root, folder string) (lines []string) {
	files, _ := filepath.Glob(filepath.Join(root, "etc", folder, "*.conf")) // The pattern is valid.
	for _, file := range files {
		data, _ := os.ReadFile(file) // systemd too passes over what it cannot read.
		for line := range strings.Lines(string(data)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// host writes /proc and /sys in the kernel's formats, for the probe's real readers.
func (s *System) host(machine host.Host, bootID string) (probe.Host, error) {
	table := "1 0 8:4 / / rw - xfs /dev/sda4 rw\n"
	for i, mount := range s.Mounts {
		table += fmt.Sprintf("%d 1 8:16 / %s rw - %s /dev/sdb %s\n", i+2, strings.ReplaceAll(mount.Path, " ", `\040`), mount.Type, mount.Options)
	}
	files := map[string]string{
		"proc/1/mountinfo":               table,
		"proc/sys/kernel/random/boot_id": bootID,
		"proc/sys/kernel/ostype":         "Linux",
		"sys/module/xfs/initstate":       "live",
	}
	for name, value := range s.Sysctls {
		files[filepath.Join("proc/sys", filepath.Clean("/"+probe.SysctlPath(name)))] = value
	}
	for _, module := range s.Modules {
		files[filepath.Join("sys/module", filepath.Clean("/"+strings.ReplaceAll(module, "-", "_")), "initstate")] = "live"
	}

	err := errors.Join(os.RemoveAll(filepath.Join(s.Root, "proc/sys")), os.RemoveAll(filepath.Join(s.Root, "sys")))
	for path, contents := range files {
		path = filepath.Join(s.Root, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(contents), 0o644))
	}
	labels := map[string]string{}
	for path, label := range s.Labels {
		path = filepath.Join(s.Root, path)
		labels[path] = label
		if _, missing := os.Stat(path); missing != nil {
			err = errors.Join(err, os.MkdirAll(path, 0o755))
		}
	}
	units := map[string]probe.Unit{}
	for name, state := range s.Units {
		units[name] = probe.Unit{State: state}
	}
	return probe.Host{
		Host:  machine,
		Units: func(context.Context) (map[string]probe.Unit, error) { return units, nil },
		Label: func(path string) (string, error) { return labels[path], nil },
	}, err
}
