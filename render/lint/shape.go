package lint

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/render/fields"
)

// shape compares a manifest with the Go type that will decode it, and removes each unknown key and each value of a wrong
// type. It finds them all at once, whereas a decoder stops at the first or ignores them.
type shape struct {
	report *Report
	// levels are the mappings around the value.
	levels []fields.Level
	// anyCase is set where the reader takes keys in any case. The API server does not; the MCO does.
	anyCase bool
	// onUnknownKey, if set, is called first for an unknown key. It may keep the key, or name a fix.
	onUnknownKey func(field string, value any) (keep bool, fix string)
}

// check reports whether the value can stay.
func (s shape) check(value any, want reflect.Type, field string) bool {
	if want = behindPointers(want); value == nil || isRawJSON(want) {
		return true
	}
	if expected := mismatch(value, want); expected != "" {
		s.wrongType(value, want, field, expected)
		return false
	}
	switch value := value.(type) {
	case []any:
		s.list(value, want.Elem(), field)
	case map[string]any:
		if want != reflect.TypeFor[runtime.RawExtension]() {
			s.mapping(value, want, field)
		}
	}
	return true
}

func (s shape) list(items []any, want reflect.Type, field string) {
	for i, item := range items {
		if item == nil {
			s.report.refuse(index(field, i), "the list has an empty item", "remove the stray -")
		}
		if !s.check(item, want, index(field, i)) {
			items[i] = nil
		}
	}
}

func (s shape) mapping(mapping map[string]any, want reflect.Type, field string) {
	s.levels = append(s.levels, fields.Level{Field: field, Type: want, Written: mapping})
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		value, at := mapping[key], join(field, key)
		name, inner := fields.Member(want, key)
		var keep bool
		switch {
		case name == key:
			keep = s.check(value, inner, at)
		case name != "" && s.anyCase:
			s.report.warn(at, "the key works only because the MCO ignores case", "write "+name)
			keep = s.check(value, inner, at)
		case isBlank(value):
			keep = s.anyCase
		default:
			keep = s.unknown(key, value, at)
		}
		if !keep {
			delete(mapping, key)
		}
	}
}

func (s shape) unknown(key string, value any, field string) (keep bool) {
	cause, fix := noSuchKey, ""
	if s.onUnknownKey != nil {
		if keep, fix = s.onUnknownKey(field, value); keep {
			return true
		}
	}
	if fix == "" {
		cause, fix = s.explainUnknown(key, value, field)
	}
	s.report.refuse(field, cause, fix)
	return false
}

// wrongType reports a value that does not fit. A list or a mapping may be right, and only indented too far or too little.
func (s shape) wrongType(value any, want reflect.Type, field, expected string) {
	fix := typeFix(value, want)
	if got := describe(value); len(s.levels) > 0 && (got == aList || got == aMapping) {
		key := strings.TrimPrefix(field, fields.Join(s.levels[len(s.levels)-1].Field, ""))
		fix = cmp.Or(s.search(value).Move(key, 1), fix)
	}
	s.report.refuse(field, "must be "+expected+", not "+describe(value), fix)
}

func behindPointers(in reflect.Type) reflect.Type {
	for in.Kind() == reflect.Pointer {
		in = in.Elem()
	}
	return in
}

func isRawJSON(in reflect.Type) bool { return in == reflect.TypeFor[json.RawMessage]() }

// isBlank reports whether ignoring the value loses nothing.
func isBlank(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		for _, inner := range value {
			if !isBlank(inner) {
				return false
			}
		}
		return true
	}
	return value == nil || value == ""
}
