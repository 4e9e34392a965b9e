package render

import (
	"cmp"
	"reflect"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
)

// Entry is an item of an Ignition list.
type Entry interface{ Key() string }

// EntryPair is an entry before and after. Either side is nil where the entry is absent.
type EntryPair[T Entry] struct {
	Key           string
	Before, After *T
}

// DifferingEntries returns the entries that were added, changed or removed, by key.
func DifferingEntries[T Entry](before, after []T) []EntryPair[T] {
	earlier := IndexEntries(before)
	var pairs []EntryPair[T]
	for i := range after {
		key := after[i].Key()
		if !reflect.DeepEqual(earlier[key], &after[i]) {
			pairs = append(pairs, EntryPair[T]{key, earlier[key], &after[i]})
		}
		delete(earlier, key)
	}
	for key, removed := range earlier {
		pairs = append(pairs, EntryPair[T]{key, removed, nil})
	}
	slices.SortFunc(pairs, func(a, b EntryPair[T]) int { return cmp.Compare(a.Key, b.Key) })
	return pairs
}

// IndexEntries maps each entry's key to the entry.
func IndexEntries[T Entry](entries []T) map[string]*T {
	index := make(map[string]*T, len(entries))
	for i := range entries {
		index[entries[i].Key()] = &entries[i]
	}
	return index
}

// FindFile returns the entry for a path, or an empty one.
func FindFile(config ign.Config, path string) ign.File {
	i := slices.IndexFunc(config.Storage.Files, func(file ign.File) bool { return file.Path == path })
	if i < 0 {
		return ign.File{}
	}
	return config.Storage.Files[i]
}
