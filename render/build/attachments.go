package build

import (
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"nodeperch.dev/perch/render/manifest"
)

// addFile hands kustomize a file that is not a resource. It goes under the name that kustomize will ask for.
func (s *loader) addFile(l *layer, reference string) (at place, ok bool) {
	target, isFolder, ok := s.follow(l, reference)
	if !ok {
		return place{}, false
	}
	if isFolder {
		s.refuseReference(l, reference, refusal{"it is a folder", "name a file"})
		return place{}, false
	}
	data, err := s.read(target)
	if err != nil {
		s.refuseReference(l, reference, err)
		return place{}, false
	}
	s.files[path.Join(l.folder, reference)] = data
	return place{file: target, text: data}, true
}

// addYAML is addFile for a file that kustomize parses. It leaves the file in UTF-8.
func (s *loader) addYAML(l *layer, reference string) (place, []manifest.Document) {
	if reference == "" {
		return place{}, nil
	}
	at, ok := s.addFile(l, reference)
	if !ok {
		return place{}, nil
	}
	file, _ := s.parse(at)
	s.files[path.Join(l.folder, reference)] = file.Text
	at.text = file.Text // The documents' lines and columns count in UTF-8.
	return at, file.Documents
}

// inline parses YAML that is written into the kustomization itself.
func (s *loader) inline(l *layer, text string) (place, []manifest.Document) {
	at := place{file: l.file, text: []byte(text), offset: l.lines[text]}
	if !strings.Contains(text, "\n") {
		at.offset-- // Only a block starts on the next line.
	}
	file, _ := s.parse(at)
	return at, file.Documents
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

func (s *loader) addOtherFiles(l *layer) {
	k := &l.kustomization
	for _, reference := range k.Configurations {
		s.addYAML(l, reference)
	}
	for _, replacement := range k.Replacements {
		s.addYAML(l, replacement.Path)
	}
	for _, reference := range k.Crds {
		s.addFile(l, reference)
	}
	if schema, found := k.OpenAPI["path"]; found {
		s.addFile(l, schema)
	}
	for _, generator := range k.ConfigMapGenerator {
		s.addSources(l, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		s.addSources(l, generator.KvPairSources)
	}
	s.needsSchema = s.needsSchema || len(k.OpenAPI)+len(k.ConfigMapGenerator)+len(k.SecretGenerator) > 0
}

func (s *loader) addSources(l *layer, sources types.KvPairSources) {
	for _, source := range sources.FileSources {
		if key, reference, keyed := strings.Cut(source, "="); keyed && !strings.Contains(key, "/") {
			l.lines[reference], source = l.lines[source], reference
		}
		s.addFile(l, source)
	}
	for _, reference := range sources.EnvSources {
		s.addFile(l, reference)
	}
}
