package build

import (
	"encoding/json"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// edit is a patch or a change of names. Kustomize makes the real change: an edit
// only lets a problem in its output be traced to the line that caused it.
type edit struct {
	prefix, suffix string

	patch *patch
	// kind and name select the objects. An empty kind or a nil name matches any.
	kind   string
	name   func(string) bool
	rename string
}

func (s *loader) addPatches(l *layer) {
	// Kustomize marks two of these as deprecated, and repositories still have them.
	var k struct {
		PatchesStrategicMerge    []string
		Patches, PatchesJSON6902 []types.Patch
	}
	if data, err := json.Marshal(l.kustomization); err != nil || json.Unmarshal(data, &k) != nil {
		return // The method keep reports this problem.
	}
	var patches []types.Patch
	for _, entry := range k.PatchesStrategicMerge {
		if isInline(entry) {
			patches = append(patches, types.Patch{Patch: entry})
		} else {
			patches = append(patches, types.Patch{Path: entry})
		}
	}
	for _, entry := range slices.Concat(patches, k.Patches, k.PatchesJSON6902) {
		at, documents := s.addYAML(l, entry.Path)
		if entry.Patch != "" {
			at, documents = s.inline(l, entry.Patch)
		}
		for i, parsed := range documents {
			at.index = i
			if version := parsed.APIVersion(); version == "" || s.isStrict(document{apiVersion: version, key: render.Key{Kind: parsed.Kind()}}) {
				s.report(at, parsed.CutValues(at.text))
				s.warnAt(at, parsed.SplitArguments())
			}
			s.apply(l, newEdit(at, parsed, entry.Target))
		}
	}
}

func newEdit(at place, parsed manifest.Document, target *types.Selector) edit {
	name := parsed.Name()
	change := edit{patch: &patch{place: at}, kind: parsed.Kind(), name: func(other string) bool { return other == name }}
	if target != nil {
		change.kind, change.name = target.Kind, nil
		if pattern, err := regexp.Compile("^(?:" + target.Name + ")$"); err == nil && target.Name != "" {
			change.name = pattern.MatchString
		}
		change.patch.unsure = target.LabelSelector+target.AnnotationSelector != ""
	}
	for _, operation := range parsed.Items() {
		if operation.Text("path") == "/metadata/name" && !change.patch.unsure {
			change.rename = operation.Text("value")
		}
	}
	return change
}

func (s *loader) apply(l *layer, change edit) {
	const matchesPerInclusion = 20
	if !s.count(l, 1+len(l.documents)/matchesPerInclusion) {
		return
	}
	l.edits = append(l.edits, change)
	for i := range l.documents {
		d := &l.documents[i]
		if change.patch == nil {
			d.key.Name = change.prefix + d.key.Name + change.suffix
		} else if d.body != nil && change.reaches(d) {
			d.origin.patches = &patched{change.patch, d.origin.patches}
			if change.rename != "" {
				d.key.Name = change.rename
			}
		}
	}
}

func (e edit) reaches(d *document) bool {
	return (e.kind == "" || e.kind == d.key.Kind) && (e.name == nil || e.name(d.key.Name) || e.name(d.origin.name))
}
