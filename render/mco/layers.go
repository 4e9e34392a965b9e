package mco

import (
	"reflect"

	"github.com/coreos/ignition/v2/config/merge"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// ignitionMerger merges Ignition configs with the same result as Ignition's own merge. That merge copies the whole result at
// each step, which is slow for many configs. So files and units are kept in separate lists, and only entries with the same
// key go through Ignition's merge.
type ignitionMerger struct {
	// inheritCompression merges as Ignition itself does, without the MCO's later care for compressed files.
	inheritCompression bool

	count int
	files keyed[ign.File]
	units keyed[ign.Unit]
	rest  ign.Config
}

func (l *ignitionMerger) add(config ign.Config) {
	l.count++
	for _, file := range config.Storage.Files {
		// New contents must not inherit the compression of the old.
		if file.Contents.Compression == nil && l.count > 1 && !l.inheritCompression {
			file.Contents.Compression = new("")
		}
		l.files.add(file)
	}
	for _, unit := range config.Systemd.Units {
		l.units.add(unit)
	}

	// Files, directories and links share their paths, so each displaces the others.
	for _, directory := range config.Storage.Directories {
		l.files.remove(directory.Path)
	}
	for _, link := range config.Storage.Links {
		l.files.remove(link.Path)
	}
	if len(l.rest.Storage.Directories)+len(l.rest.Storage.Links) == 0 {
		config.Storage.Files = nil
	}
	config.Systemd.Units, config.Ignition.Version = nil, ""
	if !reflect.ValueOf(config).IsZero() {
		l.rest = mergeEntry(l.rest, config)
		l.rest.Storage.Files = nil
	}
}

func (l *ignitionMerger) flatten() ign.Config {
	config := l.rest
	config.Ignition.Version = ign.MaxVersion.String()
	config.Storage.Files, config.Systemd.Units = l.files.list(), l.units.list()
	for i := range config.Storage.Files {
		file := &config.Storage.Files[i]
		if ptr.Deref(file.Contents.Compression, "") == "" && l.count > 1 && !l.inheritCompression {
			file.Contents.Compression = nil
		}
		if file.Overwrite == nil {
			file.Overwrite = new(true)
		}
	}
	return config
}

func mergeEntry[T any](earlier, later T) T {
	merged, _ := merge.MergeStructTranscribe(earlier, later)
	entry, _ := merged.(T)
	return entry
}

// keyed is a list in which a new entry is merged into the existing entry with the same key, which keeps its position.
type keyed[T render.Entry] struct {
	entries []T
	at      map[string]int
}

func (k *keyed[T]) add(entry T) {
	if i, found := k.at[entry.Key()]; found {
		k.entries[i] = mergeEntry(k.entries[i], entry)
		return
	}
	if k.at == nil {
		k.at = map[string]int{}
	}
	k.at[entry.Key()] = len(k.entries)
	k.entries = append(k.entries, entry)
}

func (k *keyed[T]) remove(key string) { delete(k.at, key) }

func (k *keyed[T]) list() []T {
	list := k.entries[:0]
	for i, entry := range k.entries {
		if at, found := k.at[entry.Key()]; found && at == i {
			list = append(list, entry)
		}
	}
	return list
}
