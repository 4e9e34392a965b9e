package build

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/lint"
)

// SkippedNodeConfig has a build's skipped objects that configure nodes. A key has an object for each namespace that has one.
type SkippedNodeConfig map[render.Key][]document

// SkippedChanges warns of each skipped object that configures nodes, and that was added, changed or removed since an
// earlier build. Whatever applies that object changes the nodes without Perch.
func (r *Result) SkippedChanges(earlier SkippedNodeConfig) (warnings render.Problems) {
	all := render.Index{}
	for _, objects := range []SkippedNodeConfig{earlier, r.SkippedNodeConfig} {
		for key := range objects {
			all[key] = nil
		}
	}
	files := parseCache{}
	for _, key := range all.Keys() {
		before, after := earlier[key], r.SkippedNodeConfig[key]
		action, subject, field := compareSkipped(before, after)
		if action == "" {
			continue
		}
		if len(after) == 0 && slices.Contains(r.Skipped, Skipped{Key: key}) {
			action = "lost its node configuration" // It is a wrapper that holds other objects now.
		}
		var warning render.Problem
		if len(after) > 0 {
			warning = files.locate(render.Problem{Field: field}, subject.origin)
			warning.File, warning.Field = r.display(warning.File), ""
		}
		warning.Object = key
		warning.Cause = fmt.Sprintf("%s %s, and Perch skips it: %s", key, action, lint.EffectOnNodes(subject.apiVersion, key.Kind, subject.body))
		warnings = append(warnings, warning)
	}
	return warnings
}

// compareSkipped takes the objects of one key. It returns what has happened to them, if anything,
// with an object that shows it and the first field that differs.
func compareSkipped(before, after []document) (action string, subject document, field string) {
	switch {
	case len(before) == 0:
		return "is new", after[0], ""
	case len(after) == 0:
		return "was removed", before[0], ""
	}
	had := map[string]bool{}
	for _, d := range before {
		had[render.Fingerprint(settingsOf(d))] = true
	}
	for _, d := range after {
		if !had[render.Fingerprint(settingsOf(d))] {
			return "changed", d, firstDifference(settingsOf(before[0]), settingsOf(d))
		}
	}
	if len(before) != len(after) {
		return "changed", after[0], ""
	}
	return "", document{}, ""
}

// settingsOf leaves out what no operator acts on, such as the labels and annotations of GitOps tools.
func settingsOf(d document) map[string]any {
	settings := map[string]any{}
	maps.Copy(settings, d.body)
	delete(settings, "status")
	metadata, _ := settings["metadata"].(map[string]any)
	written, _ := metadata["annotations"].(map[string]any)
	annotations := map[string]any{}
	group, _, _ := strings.Cut(d.apiVersion, "/")
	for key, value := range written {
		// A PerformanceProfile takes kubelet settings in an annotation.
		if strings.HasPrefix(key, group+"/") || key == "kubeletconfig.experimental" {
			annotations[key] = value
		}
	}
	settings["metadata"] = map[string]any{"annotations": annotations}
	return settings
}

// firstDifference returns the dotted path of the first value in which two manifests differ.
func firstDifference(before, after any) string {
	old, current := members(before), members(after)
	for _, key := range slices.Sorted(maps.Keys(current)) {
		if render.Fingerprint(old[key]) != render.Fingerprint(current[key]) {
			return strings.TrimSuffix(key+"."+firstDifference(old[key], current[key]), ".")
		}
	}
	return ""
}

// members returns the entries of a mapping, or those of a list by their index.
func members(value any) map[string]any {
	entries, _ := value.(map[string]any)
	if items, isList := value.([]any); isList {
		entries = map[string]any{}
		for i, item := range items {
			entries[fmt.Sprint(i)] = item
		}
	}
	return entries
}
