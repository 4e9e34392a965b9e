package lint

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/render"
)

// shape compares a manifest with the Go type that will decode it, and removes each unknown key and each value of a wrong
// type. It finds them all at once, whereas a decoder stops at the first or ignores them.
type shape struct {
	report *Report
	// anyCase is set where the reader takes keys in any case. The API server does not; the MCO does.
	anyCase bool
	// onUnknownKey, if set, is called first for an unknown key. It may keep the key, or name a fix.
	onUnknownKey func(field string, value any) (keep bool, fix string)
}

// check reports whether the value can stay.
func (s shape) check(value any, want reflect.Type, field string) bool {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if value == nil || want == reflect.TypeFor[json.RawMessage]() {
		return true
	}
	if expected := mismatch(value, want); expected != "" {
		s.report.refuse(field, "must be "+expected+", not "+describe(value), typeFix(value, want))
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
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		value, at := mapping[key], join(field, key)
		name, inner := member(want, key)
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
			keep = s.unknown(key, value, want, at)
		}
		if !keep {
			delete(mapping, key)
		}
	}
}

func (s shape) unknown(key string, value any, in reflect.Type, field string) (keep bool) {
	var fix string
	if s.onUnknownKey != nil {
		if keep, fix = s.onUnknownKey(field, value); keep {
			return true
		}
	}
	if fix == "" {
		var keys []string
		for name := range members(in) {
			keys = append(keys, name)
		}
		fix = render.Suggest(key, keys, "check its spelling and its indentation")
	}
	s.report.refuse(field, "there is no such key, so it would be ignored", fix)
	return false
}

// member finds a key in any case, and returns its right spelling and its type.
func member(in reflect.Type, key string) (string, reflect.Type) {
	if in.Kind() == reflect.Map {
		return key, in.Elem()
	}
	for name, inner := range members(in) {
		if strings.EqualFold(name, key) {
			return name, inner
		}
	}
	return "", nil
}

// members yields a struct's JSON keys with their types.
func members(in reflect.Type) iter.Seq2[string, reflect.Type] {
	return func(yield func(string, reflect.Type) bool) { eachMember(in, yield) }
}

func eachMember(in reflect.Type, yield func(string, reflect.Type) bool) bool {
	for field := range in.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous && !eachMember(field.Type, yield) || name != "" && !yield(name, field.Type) {
			return false
		}
	}
	return true
}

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
