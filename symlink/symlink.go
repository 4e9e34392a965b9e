// Package symlink follows symbolic links inside a repository, and refuses those that leave it.
package symlink

import (
	"errors"
	"path"
	"strings"
)

const maxLinks = 40 // Linux has the same limit.

// The ways in which a path can fail to resolve, besides the errors of a ReadFunc.
var (
	ErrOutside = errors.New("a symbolic link leads out of the repository")
	ErrLoop    = errors.New("symbolic links lead in a circle")
)

// ReadFunc reports whether a path is a symbolic link, and to what. No folder above the path is a link.
type ReadFunc func(name string) (target string, isLink bool, err error)

// Resolve returns the path without links that a slash-separated name leads to.
// As in a kernel, ".." after a link means the parent of the link's target.
func Resolve(name string, read ReadFunc) (string, error) {
	resolved, links := ".", 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		if rest = rest[1:]; next == ".." {
			return "", ErrOutside
		}
		target, isLink, err := read(next)
		switch {
		case err != nil:
			return "", err
		case !isLink:
			resolved = next
		case path.IsAbs(target):
			return "", ErrOutside
		case links == maxLinks:
			return "", ErrLoop
		default:
			links++
			rest = append(strings.Split(target, "/"), rest...)
		}
	}
	return resolved, nil
}
