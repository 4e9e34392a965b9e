package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Including returns the names with one more, unless they have it.
func Including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// Excluding removes a name, in place.
func Excluding(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}

// AppendKeeping appends to a list that keeps only its newest entries.
func AppendKeeping[T any](limit int, list []T, entry T) []T {
	list = append(list, entry)
	return list[max(0, len(list)-limit):]
}

// Without returns a copy of labels or annotations without some keys. The copy is never nil.
func Without(values map[string]string, keys ...string) map[string]string {
	rest := make(map[string]string, len(values))
	maps.Copy(rest, values)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// DescribeTime formats a time for a message.
func DescribeTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// DescribeCanaries names a few canaries, and counts many.
func DescribeCanaries(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%d canaries", len(names))
	}
	return strings.Join(names, ", ")
}
