package build

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/lint"
	"nodeperch.dev/perch/render/manifest"
)

// Skipped is an object of a kind that Perch leaves to other tools.
type Skipped struct {
	render.Key
	// Effect says what the object does to nodes. It is empty for an object that is not node configuration.
	Effect string
}

// skip lists the documents as skipped, and keeps those that configure nodes for SkippedChanges.
func (r *Result) skip(documents []document) {
	r.SkippedNodeConfig = SkippedNodeConfig{}
	for _, d := range documents {
		if manifest.IsEncrypted(d.key.Kind) {
			d.key = render.Key{Kind: "encrypted object"}
		}
		effect := lint.EffectOnNodes(d.apiVersion, d.key.Kind, d.body)
		if r.Skipped = append(r.Skipped, Skipped{d.key, effect}); effect != "" {
			r.SkippedNodeConfig[d.key] = append(r.SkippedNodeConfig[d.key], d)
		}
	}
	slices.SortFunc(r.Skipped, func(a, b Skipped) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Name, b.Name))
	})
}

// Notes returns a line for each skipped kind that configures nodes, and then one line for all other skipped objects.
// It leaves out the objects that the given warnings already tell of.
func (r *Result) Notes(warnings ...render.Problem) []string {
	warned := map[render.Key]bool{}
	for _, warning := range warnings {
		warned[warning.Object] = true
	}
	var notes []string
	var unrelated [][]Skipped
	for rest := slices.DeleteFunc(slices.Clone(r.Skipped), func(object Skipped) bool { return warned[object.Key] }); len(rest) > 0; {
		alike := 1
		for alike < len(rest) && rest[alike].Kind == rest[0].Kind && rest[alike].Effect == rest[0].Effect {
			alike++
		}
		if effect := rest[0].Effect; effect != "" {
			notes = append(notes, "skipped "+named(rest[:alike])+": "+effect)
		} else {
			unrelated = append(unrelated, rest[:alike])
		}
		rest = rest[alike:]
	}
	if len(unrelated) > 0 {
		notes = append(notes, unrelatedNote(unrelated))
	}
	return notes
}

// named names objects of one kind.
func named(objects []Skipped) string {
	const most = 10
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	return strings.TrimSpace(objects[0].Kind + " " + firstOf(slices.Compact(names), most))
}

// unrelatedNote names a few objects, and only counts many. It takes the objects by kind.
func unrelatedNote(kinds [][]Skipped) string {
	const fewObjects, mostKinds = 5, 50
	var names, counts []string
	total := 0
	for _, objects := range kinds {
		total += len(objects)
		count := objects[0].Kind
		if len(objects) > 1 {
			count += fmt.Sprintf(" (%d)", len(objects))
		}
		names, counts = append(names, named(objects)), append(counts, count)
	}
	if total <= fewObjects {
		return "skipped " + strings.Join(names, "; ") + ": not node configuration"
	}
	return fmt.Sprintf("skipped %d objects that are not node configuration: %s", total, firstOf(counts, mostKinds))
}

func firstOf(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
