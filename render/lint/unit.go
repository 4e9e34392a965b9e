package lint

import (
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render/content"
)

// checkUnit leaves a unit's text to the plan, which reads it with the rest of its pool. A config that Ignition refuses gets no
// further than here, and Ignition does not say which line it stumbled over.
func checkUnit(r *Report, field string, unit ign.Unit, refused bool) {
	check := func(field, name, path string, contents *string) {
		if strings.Contains(name, "/") {
			r.refuse(field+".name", "the name holds a slash", "give the file's name alone")
		}
		if !refused {
			return
		}
		if problem, found := content.UnitSyntax(path, ptr.Deref(contents, "")); found {
			problem.Field = field + ".contents"
			r.add(problem)
		}
	}
	check(field, unit.Name, unit.Name, unit.Contents)
	for i, dropin := range unit.Dropins {
		check(index(field+".dropins", i), dropin.Name, unit.Name+".d/"+dropin.Name, dropin.Contents)
	}
}
