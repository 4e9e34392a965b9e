package profile

import (
	"fmt"
	"reflect"

	newest "github.com/coreos/butane/config/openshift/v4_21"

	"nodeperch.dev/perch/render/fields"
)

// newestButane is the version of the variant openshift that the package newest reads.
const newestButane = "4.21.0"

// IsButaneField reports whether a Butane config has a dotted path such as storage.files.0.contents.inline.
func IsButaneField(field string) bool { return fields.Has(reflect.TypeFor[newest.Config](), field) }

// suggestKey says how to fix the unknown key at the end of a path in a Butane config.
func suggestKey(path []any) string {
	search := fields.Search{Fits: func(reflect.Type) bool { return true }}
	in, field, key := reflect.TypeFor[newest.Config](), "", ""
	for _, step := range path {
		if _, isIndex := step.(int); !isIndex {
			if in == nil {
				break
			}
			search.Levels = append(search.Levels, fields.Level{Field: field, Type: fields.Item(in)})
			key = fmt.Sprint(step)
			var name string
			if name, in = fields.Member(fields.Item(in), key); name != key {
				in = nil // Butane minds the case.
			}
		}
		field = fields.Join(field, fmt.Sprint(step))
	}
	if in != nil {
		return "use a later version of the variant openshift"
	}
	return search.Fix(key)
}
