package lint

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/fields"
	"nodeperch.dev/perch/render/mco"
)

// pinpoint validates each file and unit of a refused config alone, because Ignition's first problem hides the MCO's own
// checks, and spec 2 does not say where a problem is.
func pinpoint(whole render.Problems, config map[string]any) render.Problems {
	var found render.Problems
	version := versionOf(config)
	if slices.ContainsFunc(whole, func(problem render.Problem) bool { return problem.Field == ignitionField+".ignition.version" }) {
		version = ign.MaxVersion.String() // Ignition looks no further than a version that it does not know.
	}
	for _, list := range [][2]string{{"storage", "files"}, {"systemd", "units"}} {
		field := ignitionField + "." + list[0] + "." + list[1]
		value, _, _ := unstructured.NestedFieldNoCopy(config, list[0], list[1])
		entries, _ := value.([]any)
		for i, entry := range entries {
			var alone mcfgv1.MachineConfig
			alone.Spec.Config.Raw, _ = json.Marshal(map[string]any{
				"ignition": map[string]any{"version": version},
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
		return within(problem.Field, known.Field) || within(known.Field, problem.Field) || ExplainsMissingSource(known, problem)
	}) {
		return
	}
	problem.Fix = cmp.Or(problem.Fix, ignitionFix(problem.Cause))
	r.add(problem)
}

// ExplainsMissingSource reports whether Ignition objects to a file's overwrite only because the file's source stands under
// a key that was refused.
func ExplainsMissingSource(known, found render.Problem) bool {
	file := strings.TrimSuffix(found.Field, "overwrite")
	key, inFile := strings.CutPrefix(known.Field, file)
	return found.Cause == ignerrors.ErrOverwriteAndNilSource.Error() && inFile &&
		(strings.HasPrefix(key, "contents") || !fields.Has(reflect.TypeFor[ign.File](), key))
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
