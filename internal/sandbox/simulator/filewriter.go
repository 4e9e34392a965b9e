package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// originalOf is where the daemon keeps the OS's own version of a file.
func originalOf(name string) string { return "/etc/machine-config-daemon/orig" + name + ".mcdorig" }

// noOriginalOf is the empty file which says that the OS has no version of a file.
func noOriginalOf(name string) string {
	return "/etc/machine-config-daemon/noorig" + name + ".mcdnoorig"
}

func modeOf(file ign.File) fs.FileMode {
	return fs.FileMode(ptr.Deref(file.Mode, int(defaultMode)) & 0o777)
}

func (w writer) writeFile(file ign.File, recordsOriginal bool) error {
	contents, err := render.Contents(file.Contents)
	if err != nil {
		return fmt.Errorf("could not decode file %q: %w", file.Path, err)
	}
	uid, errUser := w.lookUp("/etc/passwd", "UserID for username", file.User.ID, file.User.Name)
	gid, errGroup := w.lookUp("/etc/group", "GroupID for group", file.Group.ID, file.Group.Name)
	if err := cmp.Or(errUser, errGroup); err != nil {
		return fmt.Errorf("failed to retrieve file ownership for file %q: %w", file.Path, err)
	}
	if recordsOriginal {
		if err := w.recordOriginal(file.Path, file.Path); err != nil {
			return err
		}
	}
	if err := w.write(file.Path, contents, modeOf(file)); err != nil || !w.setsOwners || uid+gid == 0 {
		return err
	}
	return w.at(file.Path, func(place string) error { return os.Lchown(place, uid, gid) })
}

// lookUp returns the number of a file's user or group, which is root's by default.
func (w writer) lookUp(database, what string, id *int, name *string) (int, error) {
	if id != nil || ptr.Deref(name, "") == "" {
		return ptr.Deref(id, 0), nil
	}
	entries, _ := w.read(database) // Without the database, no name is known.
	for line := range strings.Lines(string(entries)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] == *name {
			return strconv.Atoi(fields[2])
		}
	}
	return 0, fmt.Errorf("failed to retrieve %s: %s", what, *name)
}

// isShipped reports whether the OS has a version of a file in /etc. The real daemon also asks rpm.
func (w writer) isShipped(name string) bool {
	return strings.HasPrefix(name, "/etc/") && w.has("/usr"+name)
}

// recordOriginal keeps a copy of source if the OS ships the file, or else notes that it does not. An earlier record stands.
func (w writer) recordOriginal(source, name string) error {
	switch shipped := w.isShipped(name) && w.has(name); {
	case shipped && !w.has(originalOf(name)):
		return w.copy(source, originalOf(name))
	case !shipped && !w.has(noOriginalOf(name)):
		return errors.Join(w.remove(originalOf(name)), w.write(noOriginalOf(name), nil, defaultMode))
	}
	return nil
}

// removeStaleFiles looks only at the old config, so it never finds what a failed update has left.
func (w writer) removeStaleFiles(old, wanted ign.Config) (err error) {
	stays := render.IndexEntries(wanted.Storage.Files)
	for _, file := range old.Storage.Files {
		if stays[file.Key()] == nil {
			err = errors.Join(err, w.removeOrRestore(file.Path))
		}
	}
	return err
}

func (w writer) removeOrRestore(name string) error {
	if w.has(noOriginalOf(name)) {
		return errors.Join(w.remove(noOriginalOf(name)), w.remove(name))
	}
	if w.has(originalOf(name)) && w.isShipped(name) {
		return errors.Join(w.copy(originalOf(name), name), w.remove(originalOf(name)))
	}
	return errors.Join(w.remove(originalOf(name)), w.remove(name))
}
