package simulator

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// disk is a node's root folder. Its methods take paths as the node sees them, and name them so in errors.
type disk string

// noDisk belongs to a node that keeps no files.
const noDisk disk = ""

const defaultMode fs.FileMode = 0o644

// Root returns the folder that stands for a node's root file system, or "" if nodes have none.
func (c *Cluster) Root(node string) string {
	if machine := c.Machine(node); machine != nil {
		return machine.Root()
	}
	return c.Folder(node)
}

// Folder is Root for a node with a simulated machine. Unlike the other methods, it may be called at any time.
func (c *Cluster) Folder(node string) string {
	if c.options.Dir == "" {
		return ""
	}
	return filepath.Join(c.options.Dir, node)
}

// at calls a function with the real place of a path. No link among the path's folders can lead out of the disk.
func (d disk) at(name string, do func(place string) error) error {
	if d == noDisk {
		return fs.ErrNotExist
	}
	name = path.Clean("/" + name)
	dir, err := securejoin.SecureJoin(string(d), path.Dir(name))
	if err == nil {
		err = do(filepath.Join(dir, path.Base(name)))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = name
	}
	return err
}

func (d disk) lstat(name string) (info fs.FileInfo, err error) {
	err = d.at(name, func(place string) (err error) { info, err = os.Lstat(place); return err })
	return info, err
}

func (d disk) has(name string) bool {
	_, err := d.lstat(name)
	return err == nil
}

// linkAt returns the target of a symbolic link, or "" if there is no link.
func (d disk) linkAt(name string) (target string) {
	_ = d.at(name, func(place string) (err error) { target, err = os.Readlink(place); return err })
	return target
}

func (d disk) read(name string) ([]byte, error) {
	if d == noDisk {
		return nil, fs.ErrNotExist
	}
	place, err := securejoin.SecureJoin(string(d), name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(place)
}

// list returns the names in a folder, in order. A folder that is missing is empty.
func (d disk) list(dir string) (names []string) {
	_ = d.at(dir, func(place string) error {
		entries, err := os.ReadDir(place)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return err
	})
	return names
}

// replace creates something beside a path and renames it, so that a reader never finds the path missing or half written.
func (d disk) replace(name string, create func(place string) error) error {
	return d.at(name, func(place string) error {
		fresh := filepath.Join(filepath.Dir(place), ".simulator-new")
		err := create(fresh)
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.Join(os.MkdirAll(filepath.Dir(place), 0o755), create(fresh))
		}
		if err == nil {
			err = os.Rename(fresh, place)
		}
		if err != nil {
			_ = os.Remove(fresh) // The first error is the one that explains the failure.
		}
		return err
	})
}

func (d disk) write(name string, contents []byte, mode fs.FileMode) error {
	return d.replace(name, func(place string) error {
		if err := os.WriteFile(place, contents, 0o600); err != nil {
			return err
		}
		return os.Chmod(place, mode)
	})
}

func (d disk) link(name, target string) error {
	return d.replace(name, func(place string) error { return os.Symlink(target, place) })
}

// copy keeps the mode, and copies a link as a link.
func (d disk) copy(from, to string) error {
	if target := d.linkAt(from); target != "" {
		return d.link(to, target)
	}
	info, errStat := d.lstat(from)
	contents, errRead := d.read(from)
	if err := errors.Join(errStat, errRead); err != nil {
		return err
	}
	return d.write(to, contents, info.Mode())
}

// remove takes a path that is missing for removed.
func (d disk) remove(name string) error {
	if err := d.at(name, os.Remove); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
