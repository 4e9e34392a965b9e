package lint

import (
	"nodeperch.dev/perch/render/mco"
)

// maxMirrors is Perch's own limit for one entry. A node tries the mirrors one after the other.
const maxMirrors = 100

func checkMirrorSet(r *Report) {
	for _, rule := range mco.MirrorRules(r.Object) {
		for _, problem := range rule.Problems() {
			r.refuse(problem.Field, problem.Cause, problem.Fix)
		}
		oneOf(r, rule.Field+".mirrorSourcePolicy", rule.Policy, "NeverContactSource", "AllowContactingSource")
		checkList(r, rule.Field+".mirrors", rule.Mirrors, maxMirrors)
		if rule.IsIgnored() && !r.refused(rule.Field+".mirrors") {
			r.warn(rule.Field, "the entry has no mirror, so the MCO ignores it", "add mirrors; to block a registry, use the cluster's Image")
		}
	}
}
