package check

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/secrets"
)

const (
	unitDir  = "/etc/systemd/system/"
	unitMode = 0o644
)

// change is what a trial does to a node's disk.
type change struct {
	files []probe.File
	// units are the systemd units whose files change.
	units []string
	// shown are the paths whose fingerprints go into status.
	shown []string
	// listed are the paths in shown that a nodeperch.dev/show annotation names.
	listed []string
}

func (r *round) change() (change, error) {
	if known, ok := r.changes.Get(r.evidence.Trial); ok {
		return known.(change), nil
	}
	c, err := changeOf(r.trial)
	if err == nil {
		r.changes.Add(r.evidence.Trial, c)
	}
	return c, err
}

func changeOf(t Trial) (change, error) {
	from, to := specOf(t.From), specOf(t.To)
	before, errBefore := render.ParseIgnition(from.Config.Raw)
	after, errAfter := render.ParseIgnition(to.Config.Raw)
	files, errFiles := secrets.ChangedFiles(from, to, t.Sources)
	if err := errors.Join(errBefore, errAfter, errFiles); err != nil {
		return change{}, fmt.Errorf("comparing the rendered configs: %w", err)
	}

	oldUnits, newUnits := unitFiles(before), unitFiles(after)
	var c change
	for _, file := range oneForEachPath(append(files, changedUnitFiles(oldUnits, newUnits)...)) {
		if managedByDaemon(file) {
			continue
		}
		contents := file.Contents
		if file.Removed {
			contents = oldContents(file.Path, before, oldUnits)
		}
		c.add(file, contents)
	}
	return c, nil
}

func specOf(config *mcfgv1.MachineConfig) mcfgv1.MachineConfigSpec {
	if config == nil {
		return mcfgv1.MachineConfigSpec{}
	}
	return config.Spec
}

func (c *change) add(file secrets.FileChange, contents []byte) {
	c.files = append(c.files, probe.File{
		Path: file.Path, SHA256: fmt.Sprintf("%x", sha256.Sum256(contents)), Mode: fs.FileMode(file.Mode).Perm(), Removed: file.Removed,
	})
	if !file.Masked && len(c.shown) < probe.MaxFingerprints {
		if c.shown = append(c.shown, file.Path); file.Listed {
			c.listed = append(c.listed, file.Path)
		}
	}
	if rest, ok := strings.CutPrefix(file.Path, unitDir); ok {
		unit, _, _ := strings.Cut(rest, ".d/")
		c.units = append(c.units, unit)
	}
}

// unitFiles returns the files that the MCO writes for units and drop-ins, by path.
func unitFiles(config ign.Config) map[string]string {
	files := map[string]string{}
	for _, unit := range config.Systemd.Units {
		if !ptr.Deref(unit.Mask, false) {
			files[unitDir+unit.Name] = ptr.Deref(unit.Contents, "")
		}
		for _, dropin := range unit.Dropins {
			files[path.Join(unitDir, unit.Name+".d", dropin.Name)] = ptr.Deref(dropin.Contents, "")
		}
	}
	maps.DeleteFunc(files, func(_, contents string) bool { return contents == "" })
	return files
}

func changedUnitFiles(before, after map[string]string) (changes []secrets.FileChange) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for path := range all {
		if from, to := before[path], after[path]; from != to {
			changes = append(changes, secrets.FileChange{
				Path: path, Contents: []byte(to), Mode: unitMode, Removed: to == "", Masked: secrets.HoldsSecret([]byte(from + "\n" + to)),
			})
		}
	}
	return changes
}

// oneForEachPath returns one change for each path, sorted by path. A path that moves between storage.files and systemd.units
// appears as both removed and written, and counts as written.
func oneForEachPath(changes []secrets.FileChange) []secrets.FileChange {
	byPath := map[string]secrets.FileChange{}
	for _, next := range changes {
		first, twice := byPath[next.Path]
		masked := first.Masked || next.Masked
		if twice && next.Removed {
			next = first
		}
		next.Masked = masked
		byPath[next.Path] = next
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b secrets.FileChange) int { return strings.Compare(a.Path, b.Path) })
}

func oldContents(path string, config ign.Config, units map[string]string) []byte {
	i := slices.IndexFunc(config.Storage.Files, func(file ign.File) bool { return file.Path == path })
	if i < 0 {
		return []byte(units[path])
	}
	contents, _ := render.Contents(config.Storage.Files[i].Contents) // What cannot be decoded was never written.
	return contents
}

// managedByDaemon reports whether the MCO's daemon rewrites a file whatever the config says, or keeps it once it is removed.
func managedByDaemon(file secrets.FileChange) bool {
	switch file.Path {
	case "/etc/kubernetes/kubelet-ca.crt",
		"/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem",
		"/etc/mco/internal-registry-pull-secret.json":
		return true
	case "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt":
		return file.Removed
	}
	return file.Removed && strings.HasPrefix(file.Path, "/etc/docker/certs.d/")
}
