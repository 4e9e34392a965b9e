package content

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// maxTextSize is the most that is read of a file. No configuration is that large, and parsers need many times the size in memory.
const maxTextSize = 1 << 20

// file is an entry of the merged config. The merge works field by field, so its contents and its mode may come from two configs.
type file struct {
	*ign.File
	// at is the entry that gave the contents, and modeAt the field that gave the mode, if any did.
	at, modeAt place
	decoded    *text
	whole      bool
}

func (c *checker) readFiles() {
	entries, modes := map[string]place{}, map[string]place{}
	for _, source := range c.Sources {
		ignition, _ := c.Merger.Parse(source.Spec.Config.Raw)
		for _, written := range ignition.Storage.Files {
			at := place{object: source, file: written.Path}
			if _, known := entries[written.Path]; !known || written.Contents.Source != nil {
				entries[written.Path] = at
			}
			if written.Mode != nil {
				modes[written.Path] = at.with("mode")
			}
		}
	}
	merged := c.Merged.Ignition.Storage.Files
	for i := range merged {
		at := entries[merged[i].Path]
		c.files = append(c.files, &file{File: &merged[i], at: at, modeAt: cmp.Or(modes[merged[i].Path], at)})
	}
	slices.SortFunc(c.files, func(a, b *file) int { return cmp.Compare(a.Path, b.Path) })
	c.byPath = make(map[string]*file, len(c.files))
	for _, f := range c.files {
		c.byPath[realPath(f.Path)] = f
	}
}

// realPath resolves the OS's own links, so that two names of one file are equal.
func realPath(name string) string { return render.FollowOSLinks(path.Clean(name)) }

// mode returns the mode that the MCO's daemon sets.
func (f *file) mode() int { return ptr.Deref(f.Mode, 0o644) }

func (f *file) ownedByRoot() bool {
	return ptr.Deref(f.User.ID, 0) == 0 && cmp.Or(ptr.Deref(f.User.Name, ""), "root") == "root"
}

// text returns the start of the contents, and whether that is all of them.
func (f *file) text() (t *text, whole bool) {
	if f.decoded == nil {
		data, err := render.Contents(f.Contents)
		f.decoded = &text{name: f.Path, at: f.at.with("contents"), data: string(data[:min(len(data), maxTextSize)])}
		f.whole = err == nil && f.Contents.Source != nil && len(data) <= maxTextSize
	}
	return f.decoded, f.whole
}

func (f *file) pathSpot() spot { return spot{place: f.at.with("path"), name: f.Path} }

func (f *file) modeSpot() spot {
	return spot{place: f.modeAt, name: f.Path, evidence: strconv.Itoa(f.mode())}
}

// filesMatching returns the files at some of the paths, which are as in the table of formats.
func (c *checker) filesMatching(patterns ...string) (files []*file) {
	for _, f := range c.files {
		if matchesAny(f.Path, patterns...) {
			files = append(files, f)
		}
	}
	return files
}
