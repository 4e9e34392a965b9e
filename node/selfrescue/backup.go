package selfrescue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render/mco"
)

const backupFile = mco.SelfRescueDir + "/backup.json"

// backup is all that a change touches, as it was before the change.
type backup struct {
	// Paths has nil for a path where there was nothing.
	Paths map[string]*host.Entry `json:"paths"`
	// Units names the changed units. A link to one of them that Paths lacks was made by the change.
	Units []string `json:"units,omitempty"`
	// KernelArguments is empty unless the change has other ones.
	KernelArguments []string    `json:"kernelArguments,omitempty"`
	CurrentConfig   *host.Entry `json:"currentConfig"`
}

func save(ctx context.Context, node host.Host, request Request) (backup, error) {
	change := request.Change
	saved := backup{Units: change.UnitNames()}
	current, err := node.CurrentConfig()
	if err != nil {
		return saved, err
	}
	if machineconfig.Hash(current.Name) != machineconfig.Hash(request.From) {
		return saved, fmt.Errorf("the disk has %s, and not %s", current.Name, request.From)
	}
	if saved.CurrentConfig, err = node.Get(mco.CurrentConfigFile); err != nil {
		return saved, err
	}
	if change.KernelArguments {
		if saved.KernelArguments, err = kernelArguments(ctx, node); err != nil && !host.IsAbsent(err) {
			return saved, err
		}
	}
	saved.Paths, err = savePaths(node, change)
	return saved, err
}

func savePaths(node host.Host, change mco.DiskChange) (map[string]*host.Entry, error) {
	paths, err := unitLinks(node, change.UnitNames())
	if err != nil {
		return nil, err
	}
	for _, file := range change.Files {
		paths = append(paths, file.Path, mco.OriginalFile(file.Path), mco.NoOriginalFile(file.Path))
	}
	if change.Passwd {
		paths = append(paths, "/etc/shadow", "/home/core/.ssh/authorized_keys.d/ignition", "/home/core/.ssh/authorized_keys")
	}
	entries := map[string]*host.Entry{}
	for _, name := range paths {
		// A path behind a link is left to the daemon's validation and the probe, once the node is back.
		if entry, err := node.Get(name); err == nil {
			entries[name] = entry
		} else if !errors.Is(err, host.ErrUnsafePath) {
			return nil, err
		}
	}
	return entries, nil
}

// unitLinks returns the links by which some units are enabled.
func unitLinks(node host.Host, units []string) (links []string, err error) {
	dir := filepath.Join(node.Root, mco.UnitDir)
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(filepath.Join(dir, name))
		if slices.ContainsFunc(units, func(unit string) bool { return mco.Covers(unit, entry.Name()) || unit == path.Base(target) }) {
			links = append(links, mco.UnitDir+name)
		}
		return err
	})
	return links, err
}

// restorePaths puts back as much as it can.
func (b backup) restorePaths(node host.Host) error {
	links, err := unitLinks(node, b.Units)
	for _, name := range slices.Concat(links, slices.Sorted(maps.Keys(b.Paths))) {
		err = errors.Join(err, node.Put(name, b.Paths[name]))
	}
	return err
}

// kernelArguments returns those of the next boot, without the one that names the deployment.
func kernelArguments(ctx context.Context, node host.Host) ([]string, error) {
	line, err := node.Run(ctx, "rpm-ostree", "kargs")
	return slices.DeleteFunc(strings.Fields(line), func(argument string) bool { return strings.HasPrefix(argument, "ostree=") }), err
}

// presentArguments returns none for a change that leaves the kernel arguments alone.
func (b backup) presentArguments(ctx context.Context, node host.Host) ([]string, error) {
	if len(b.KernelArguments) == 0 {
		return nil, nil
	}
	return kernelArguments(ctx, node)
}

// hasArguments reports whether the node has the kernel arguments from before the change, in any order.
func (b backup) hasArguments(ctx context.Context, node host.Host) bool {
	present, err := b.presentArguments(ctx, node)
	return err == nil && sets.New(present...).Equal(sets.New(b.KernelArguments...))
}

// restoreArguments stages the earlier kernel arguments in their order, which matters to some. It reports whether they differed.
func (b backup) restoreArguments(ctx context.Context, node host.Host) (staged bool, err error) {
	present, err := b.presentArguments(ctx, node)
	if err != nil || slices.Equal(present, b.KernelArguments) {
		return false, err
	}
	same := 0
	for same < min(len(present), len(b.KernelArguments)) && present[same] == b.KernelArguments[same] {
		same++
	}
	args := []string{"kargs"}
	for _, argument := range present[same:] {
		args = append(args, "--delete-if-present="+argument)
	}
	for _, argument := range b.KernelArguments[same:] {
		args = append(args, "--append="+argument)
	}
	_, err = node.Run(ctx, "rpm-ostree", args...)
	return err == nil, err
}

func writeJSON[T any](node host.Host, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return node.Put(name, host.NewFile(data, 0o600))
}

func readJSON[T any](node host.Host, name string, into *T) error {
	text, err := node.ReadFile(name)
	if err == nil && json.Unmarshal([]byte(text), into) != nil {
		return errors.New(name + " is damaged") // The parser's error may quote a saved file.
	}
	return err
}
