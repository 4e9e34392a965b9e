package build

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"nodeperch.dev/perch/symlink"
)

// query is one read that a build makes of a tree.
type query struct {
	about queryKind
	name  string
}

type queryKind int

const (
	queryType queryKind = iota
	queryContents
	queryEntries
	queryManifests
	queryMode
)

// The results of a queryType.
const (
	typeFile       = "file"
	typeFolder     = "folder"
	typeLinkPrefix = "link to "
)

func (q query) ask(tree fs.FS) ([]byte, error) {
	switch q.about {
	case queryType:
		answer, err := typeOf(tree, q.name)
		return []byte(answer), err
	case queryMode:
		info, err := fs.Stat(tree, q.name)
		return strconv.AppendBool(nil, err == nil && info.Mode()&0o100 != 0), err
	case queryContents:
		file, err := tree.Open(q.name)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
		return data, errors.Join(err, file.Close())
	default:
		entries, err := fs.ReadDir(tree, q.name)
		var names []byte
		for _, entry := range entries {
			if q.about == queryEntries || mayHoldManifests(entry) {
				names = append(append(names, entry.Name()...), '/')
			}
		}
		return names, err
	}
}

func typeOf(tree fs.FS, name string) (string, error) {
	info, err := fs.Lstat(tree, name)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return typeFolder, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(tree, name)
		return typeLinkPrefix + target, err
	case info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0:
		return "", refusal{"it is not a regular file", "name a file or a folder"}
	}
	return typeFile, nil
}

// readDigests holds a digest of the result of each query of a build. Result.Current repeats the queries and compares.
type readDigests map[query][sha256.Size]byte

func digest(answer []byte, err error) [sha256.Size]byte {
	if err != nil {
		sum := sha256.Sum256([]byte(err.Error()))
		sum[0]++ // This keeps a file that holds an error's text from having the same digest as that error.
		return sum
	}
	return sha256.Sum256(answer)
}

// refusal is an error with a fix.
type refusal struct{ cause, fix string }

func (r refusal) Error() string { return r.cause }

// inputs is a build's only way to the tree. It keeps paths inside the tree, holds reads to the limits, and records them.
type inputs struct {
	tree        fs.FS
	readDigests readDigests
	types       map[string]string
	contents    map[string][]byte
	size        int
	// exhausted is set once the build has read all that it may.
	exhausted bool
}

func newInputs(tree fs.FS) *inputs {
	return &inputs{tree: tree, readDigests: readDigests{}, types: map[string]string{}, contents: map[string][]byte{}}
}

func (in *inputs) ask(about queryKind, name string) ([]byte, error) {
	if len(in.types) > maxPaths || in.size > maxTotalSize {
		in.exhausted = true
		return nil, refusal{
			fmt.Sprintf("the build reads more than %d files and folders, or more than %d MiB", maxPaths, maxTotalSize>>20),
			"point it at a smaller folder",
		}
	}
	q := query{about, name}
	answer, err := q.ask(in.tree)
	in.readDigests[q] = digest(answer, err)
	return answer, err
}

func (in *inputs) typeOf(name string) (string, error) {
	if known, found := in.types[name]; found {
		return known, nil
	}
	answer, err := in.ask(queryType, name)
	if err == nil {
		in.types[name] = string(answer)
	}
	return string(answer), err
}

// resolve follows every symbolic link in a path, and returns where it ends.
func (in *inputs) resolve(name string) (target string, isFolder bool, err error) {
	var kind string
	outside := refusal{"it leads out of the repository", "keep all that the build needs inside"}
	target, err = symlink.Resolve(name, func(name string) (link string, isLink bool, err error) {
		if path.Base(name) == ".git" {
			return "", false, symlink.ErrOutside
		}
		kind, err = in.typeOf(name)
		if link, isLink = strings.CutPrefix(kind, typeLinkPrefix); isLink {
			outside.cause = fmt.Sprintf("the symbolic link %s leads out of the repository", path.Base(name))
		}
		return link, isLink, err
	})
	switch {
	case errors.Is(err, symlink.ErrOutside):
		return "", false, outside
	case errors.Is(err, symlink.ErrLoop):
		return "", false, refusal{"its symbolic links form a loop", "remove one of them"}
	case err != nil:
		return "", false, err
	}
	return target, kind == typeFolder, nil
}

// read takes a path that resolve has returned.
func (in *inputs) read(name string) ([]byte, error) {
	data, known := in.contents[name]
	if !known {
		var err error
		if data, err = in.ask(queryContents, name); err != nil {
			return nil, err
		}
		in.contents[name], in.size = data, in.size+len(data)
	}
	if len(data) > maxFileSize {
		return nil, refusal{fmt.Sprintf("it is larger than %d MiB", maxFileSize>>20), "split it, or ship it in an image"}
	}
	return data, nil
}

// Open makes inputs an fs.FS, for the steps that read files of their own.
func (in *inputs) Open(name string) (fs.File, error) {
	target, isFolder, err := in.resolve(name)
	switch {
	case err != nil:
	case isFolder:
		_, err = in.ask(queryEntries, target)
	default:
		_, _ = in.ask(queryMode, target) // Butane goes by whether a file is executable.
		_, err = in.read(target)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: withoutPath(err)}
	}
	return in.tree.Open(target)
}

// withoutPath drops the operation and path from an error.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
