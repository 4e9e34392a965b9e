package lint

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// pinpoint validates each file and unit of a refused config alone, because Ignition's first problem hides the MCO's own
// checks, and spec 2 does not say where a problem is.
func pinpoint(whole render.Problems, config map[string]any) render.Problems {
	var found render.Problems
	for _, list := range [][2]string{{"storage", "files"}, {"systemd", "units"}} {
		field := ignitionField + "." + list[0] + "." + list[1]
		value, _, _ := unstructured.NestedFieldNoCopy(config, list[0], list[1])
		entries, _ := value.([]any)
		for i, entry := range entries {
			var alone mcfgv1.MachineConfig
			alone.Spec.Config.Raw, _ = json.Marshal(map[string]any{
				"ignition": map[string]any{"version": versionOf(config)},
				list[0]:    map[string]any{list[1]: []any{entry}},
			})
			_, problems := new(mco.Merger).Validate(&alone)
			for _, problem := range problems {
				if inner, inside := strings.CutPrefix(problem.Field, index(field, 0)); inside {
					problem.Field = index(field, i) + inner
				} else if problem.Field == ignitionField {
					problem.Field = index(field, i)
				}
				found = append(found, problem)
			}
		}
	}
	placed := map[string]bool{}
	for _, problem := range found {
		placed[problem.Cause] = true
	}
	return append(found, slices.DeleteFunc(whole, func(problem render.Problem) bool { return placed[problem.Cause] })...)
}

// relay passes on what Ignition found, unless there already is a problem at that place, above it or below it.
func relay(r *Report, problem render.Problem) {
	within := func(inner, outer string) bool {
		return outer != ignitionField && strings.HasPrefix(inner+".", outer+".")
	}
	if slices.ContainsFunc(r.Problems, func(known render.Problem) bool {
		return within(problem.Field, known.Field) || within(known.Field, problem.Field)
	}) {
		return
	}
	problem.Fix = cmp.Or(problem.Fix, ignitionFix(problem.Cause))
	r.add(problem)
}

func ignitionFix(cause string) string {
	switch {
	case strings.Contains(cause, "not absolute"):
		return "start the path with a slash"
	case strings.Contains(cause, "not fully simplified"):
		return "remove //, /./, /../ and a slash at the end"
	case strings.Contains(cause, "duplicate entry"):
		return "keep one of the two"
	case strings.Contains(cause, "drop-in extension"):
		return "end the name in .conf"
	case strings.Contains(cause, "unit extension"):
		return "end the name in .service, .timer, .mount or another unit type"
	case strings.Contains(cause, "line too long"):
		return `break the line with \`
	case strings.Contains(cause, "no filesystem specified"):
		return "add filesystem: root"
	}
	return "see the Ignition specification for this field"
}
