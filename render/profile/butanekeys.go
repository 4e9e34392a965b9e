package profile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	newest "github.com/coreos/butane/config/openshift/v4_21"

	"nodeperch.dev/perch/render"
)

// suggestKey says how to fix the unknown key at the end of a path in a Butane config.
func suggestKey(path []any) string {
	const fallback = "check its spelling and indentation"
	in, key := reflect.TypeFor[newest.Config](), ""
	var siblings map[string]reflect.Type
	for _, step := range path {
		if _, isIndex := step.(int); isIndex {
			continue
		}
		if in == nil {
			return fallback
		}
		siblings, key = yamlKeys(in), fmt.Sprint(step)
		in = siblings[key]
	}
	if in != nil {
		return "use a later version of the variant openshift"
	}
	return render.Suggest(key, slices.Sorted(maps.Keys(siblings)), fallback)
}

// yamlKeys returns the keys of a struct, or of the structs in a list, with their types.
func yamlKeys(in reflect.Type) map[string]reflect.Type {
	for in.Kind() == reflect.Pointer || in.Kind() == reflect.Slice {
		in = in.Elem()
	}
	keys := map[string]reflect.Type{}
	if in.Kind() != reflect.Struct {
		return keys
	}
	for _, field := range reflect.VisibleFields(in) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" {
			keys[name] = field.Type
		}
	}
	return keys
}
