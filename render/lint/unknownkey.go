package lint

import (
	"reflect"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/fields"
	"nodeperch.dev/perch/render/profile"
)

const noSuchKey = "there is no such key, so it would be ignored"

// explainUnknown says why a key is unknown in the innermost mapping, and what to do about it.
func (s shape) explainUnknown(key string, value any, field string) (cause, fix string) {
	search := s.search(value)
	if s.isButaneSyntax(field) && search.Move(key, 1) == "" {
		return key + " is Butane syntax, which the MCO does not read", butaneFix(key, fields.Keys(s.levels[len(s.levels)-1].Type))
	}
	return noSuchKey, search.Fix(key)
}

func (s shape) search(value any) fields.Search {
	kubelet := reflect.TypeFor[kubeletv1.KubeletConfiguration]()
	return fields.Search{
		Levels: s.levels,
		Embedded: map[string]reflect.Type{
			ignitionField: reflect.TypeFor[ign.Config](), kubeletField: kubelet, "spec.kubelet.config": kubelet,
			// Only the cluster writes these.
			"status": nil, "spec.configuration": nil, "metadata.managedFields": nil, "metadata.ownerReferences": nil,
		},
		Fits: func(want reflect.Type) bool { return isRawJSON(want) || mismatch(value, behindPointers(want)) == "" },
	}
}

// around returns the mappings around the raw JSON in the spec of a report's object, which a shape of its own checks.
func around(r *Report) []fields.Level {
	object := behindPointers(reflect.TypeOf(r.Object))
	_, spec := fields.Member(object, "spec")
	return []fields.Level{{Type: object}, {Field: "spec", Type: spec}}
}

// isButaneSyntax reports whether an unknown field of a MachineConfig is one that a Butane config has.
func (s shape) isButaneSyntax(field string) bool {
	if s.report.Object == nil || render.KeyOf(s.report.Object).Kind != render.MachineConfigKind {
		return false
	}
	inner := strings.TrimPrefix(strings.TrimPrefix(field, ignitionField+"."), "spec.")
	return !fields.Has(reflect.TypeFor[ign.Config](), inner) && (profile.IsButaneField(inner) || profile.IsButaneField("openshift."+inner))
}

func butaneFix(key string, siblings []string) string {
	const viaButane = "put the config in a .bu file that a Butane object names"
	if key == "inline" || key == "local" {
		return "write source: data:;base64,..., or " + viaButane + ", or use a NodeProfile"
	}
	if meant := render.Nearest(strings.ReplaceAll(strings.TrimSuffix(key, "_local"), "_", ""), siblings); meant != "" {
		return "write " + meant + ", or " + viaButane
	}
	return viaButane
}
