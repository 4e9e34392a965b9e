package render

import (
	"cmp"
	"reflect"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
)

// entry is an item of an Ignition list.
type entry interface{ Key() string }

// pair is an entry before and after. Either side is nil where the entry is absent.
type pair[T entry] struct {
	key           string
	before, after *T
}

// differing returns the entries that were added, changed or removed, by key.
func differing[T entry](before, after []T) []pair[T] {
	earlier := indexEntries(before)
	var pairs []pair[T]
	for i := range after {
		key := after[i].Key()
		if !reflect.DeepEqual(earlier[key], &after[i]) {
			pairs = append(pairs, pair[T]{key, earlier[key], &after[i]})
		}
		delete(earlier, key)
	}
	for key, removed := range earlier {
		pairs = append(pairs, pair[T]{key, removed, nil})
	}
	slices.SortFunc(pairs, func(a, b pair[T]) int { return cmp.Compare(a.key, b.key) })
	return pairs
}

// indexEntries maps each entry's key to the entry.
func indexEntries[T entry](entries []T) map[string]*T {
	index := make(map[string]*T, len(entries))
	for i := range entries {
		index[entries[i].Key()] = &entries[i]
	}
	return index
}

// findFile returns the entry for a path, or an empty one.
func findFile(config ign.Config, path string) ign.File {
	i := slices.IndexFunc(config.Storage.Files, func(file ign.File) bool { return file.Path == path })
	if i < 0 {
		return ign.File{}
	}
	return config.Storage.Files[i]
}
