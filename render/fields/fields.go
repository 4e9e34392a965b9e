// Package fields reads a Go type as the schema of the JSON or YAML that decodes into it.
package fields

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Members yields the keys of a struct with their types. A key is the name in the field's json tag, or else in its yaml tag.
func Members(in reflect.Type) iter.Seq2[string, reflect.Type] {
	return func(yield func(string, reflect.Type) bool) { eachMember(in, yield) }
}

func eachMember(in reflect.Type, yield func(string, reflect.Type) bool) bool {
	if in.Kind() != reflect.Struct {
		return true
	}
	for field := range in.Fields() {
		tag, found := field.Tag.Lookup("json")
		if !found {
			tag = field.Tag.Get("yaml")
		}
		name, _, _ := strings.Cut(tag, ",")
		if name == "" && field.Anonymous && !eachMember(field.Type, yield) || name != "" && !yield(name, field.Type) {
			return false
		}
	}
	return true
}

// Keys returns the keys of a struct.
func Keys(in reflect.Type) (keys []string) {
	for name := range Members(in) {
		keys = append(keys, name)
	}
	return keys
}

// Member finds a key of a struct or a map in any case, and returns its right spelling and its type. The type is nil for an
// unknown key.
func Member(in reflect.Type, key string) (string, reflect.Type) {
	if in.Kind() == reflect.Map {
		return key, in.Elem()
	}
	for name, inner := range Members(in) {
		if strings.EqualFold(name, key) {
			return name, inner
		}
	}
	return "", nil
}

// Item returns the type behind pointers and inside lists.
func Item(in reflect.Type) reflect.Type {
	for in.Kind() == reflect.Pointer || in.Kind() == reflect.Slice {
		in = in.Elem()
	}
	return in
}

// Has reports whether a type has a dotted path such as storage.files.0.mode.
func Has(in reflect.Type, field string) bool {
	for key := range strings.SplitSeq(field, ".") {
		if _, err := strconv.Atoi(key); err == nil {
			continue
		}
		if _, in = Member(Item(in), key); in == nil {
			return false
		}
	}
	return true
}

// Join returns the dotted path of a key below a field, which is empty at the top.
func Join(field, key string) string {
	if field == "" {
		return key
	}
	return field + "." + key
}

// Overlap reports whether two dotted paths are the same, or one lies below the other.
func Overlap(a, b string) bool {
	return strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b+".", a+".")
}

// DropUnknown removes from decoded JSON each key that encoding/json would skip when it fills the type, and returns their
// paths below the given field.
func DropUnknown(value any, want reflect.Type, field string) (dropped []string) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			dropped = append(dropped, DropUnknown(item, want, Join(field, strconv.Itoa(i)))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if _, inner := Member(Item(want), key); inner != nil {
				dropped = append(dropped, DropUnknown(value[key], inner, Join(field, key))...)
			} else {
				dropped = append(dropped, Join(field, key))
				delete(value, key)
			}
		}
	}
	return dropped
}
