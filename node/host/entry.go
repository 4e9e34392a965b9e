package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"nodeperch.dev/perch/render/mco"
)

// Entry is a regular file or a symbolic link, with all that it takes to put it back.
type Entry struct {
	// Link is the target of a link, and empty for a file.
	Link     string      `json:"link,omitempty"`
	Contents []byte      `json:"contents,omitempty"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	UID      int         `json:"uid,omitempty"`
	GID      int         `json:"gid,omitempty"`
	// Label is the SELinux context. Without one, a new file gets that of its folder.
	Label string `json:"label,omitempty"`
}

// SameOwner is a UID or GID that leaves a new file to the user who writes it.
const SameOwner = -1

// NewFile returns a file that belongs to the user who writes it.
func NewFile(contents []byte, mode fs.FileMode) *Entry {
	return &Entry{Contents: contents, Mode: mode, UID: SameOwner, GID: SameOwner}
}

// Mask returns the link that masks a unit.
func Mask() *Entry { return &Entry{Link: os.DevNull} }

// Is reports whether the entry, which may be nil, has the contents that a config gives its path, or is its mask.
func (e *Entry) Is(wanted mco.DiskEntry) bool {
	if e == nil || e.Link != "" {
		return e != nil && wanted.Mask && e.Link == os.DevNull
	}
	return mco.FileEntry(e.Contents, 0).SHA256 == wanted.SHA256
}

// ErrUnsafePath is the error for a path that leads through a symbolic link, or ends in a folder or a device. Whoever can
// write a folder on the way could otherwise steer root's write to any other place.
var ErrUnsafePath = errors.New("leads through a symbolic link, or is not a file")

// Get returns what is at a path, or nil if there is nothing. It does not follow a link at the path itself.
func (h Host) Get(name string) (*Entry, error) {
	dir, base, err := h.openParent(name, false)
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	defer func() { _ = dir.Close() }()
	info, err := dir.Lstat(base)
	switch {
	case err != nil:
		return nil, ignoreAbsent(err)
	case info.Mode().Type() == fs.ModeSymlink:
		link, err := dir.Readlink(base)
		return &Entry{Link: link}, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s %w", name, ErrUnsafePath)
	}
	file, err := dir.Open(base)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	entry := &Entry{Mode: info.Mode()}
	entry.UID, entry.GID = owner(info)
	if entry.Label, err = labelOf(file); err == nil {
		entry.Contents, err = io.ReadAll(file)
	}
	return entry, err
}

// Put replaces what is at a path in one step, or removes it if the entry is nil. The result survives a power cut.
func (h Host) Put(name string, entry *Entry) error {
	dir, base, err := h.openParent(name, entry != nil)
	if err != nil && entry == nil {
		return ignoreAbsent(err)
	} else if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	// The name is fixed, so that the next try removes what a power cut has left.
	const temporary = ".perch-new"
	err = ignoreAbsent(dir.Remove(temporary))
	switch {
	case err != nil:
	case entry == nil:
		err = ignoreAbsent(dir.Remove(base))
	default:
		if err = entry.create(dir, temporary); err == nil {
			err = dir.Rename(temporary, base)
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	self, err := dir.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(self.Sync(), self.Close())
}

func (e *Entry) create(dir *os.Root, name string) error {
	if e.Link != "" {
		return dir.Symlink(e.Link, name)
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(e.Contents)
	// A change of the owner clears the setuid bit, so the mode comes after it.
	return errors.Join(err, file.Chown(e.UID, e.GID), file.Chmod(e.Mode), setLabel(file, e.Label), file.Sync(), file.Close())
}

// openParent opens the folder of a path. It follows only the links that CoreOS has in / and /usr, which are read-only.
func (h Host) openParent(name string, create bool) (dir *os.Root, base string, err error) {
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
		return nil, "", fmt.Errorf("%s %w", name, ErrUnsafePath)
	}
	folders := strings.Split(name[1:], "/")
	base, folders = folders[len(folders)-1], folders[:len(folders)-1]
	ofImage := min(1, len(folders))
	if len(folders) > 1 && slices.Equal(folders[:2], []string{"usr", "local"}) {
		ofImage = 2
	}
	start, err := h.Resolve(path.Join(folders[:ofImage]...))
	if err == nil {
		dir, err = os.OpenRoot(start)
	}
	for _, folder := range folders[ofImage:] {
		if err == nil {
			dir, err = descend(dir, folder, create)
		}
	}
	if errors.Is(err, ErrUnsafePath) {
		err = fmt.Errorf("%s %w", name, err)
	}
	return dir, base, err
}

// descend closes a folder, and opens one in it.
func descend(parent *os.Root, name string, create bool) (*os.Root, error) {
	defer func() { _ = parent.Close() }()
	if create {
		if err := parent.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	seen, err := parent.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case seen.Mode().Type() == fs.ModeSymlink:
		return nil, ErrUnsafePath
	case !seen.IsDir():
		return nil, syscall.ENOTDIR
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(ErrUnsafePath, dir.Close())
	}
	return dir, nil
}

// IsAbsent reports whether an error means that nothing is at a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func ignoreAbsent(err error) error {
	if IsAbsent(err) {
		return nil
	}
	return err
}
