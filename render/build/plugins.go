package build

import (
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

const (
	noHelm  = "Perch does not run Helm"
	helmFix = "commit the output of helm template"
)

// addPlugins lets kustomize's built-in generators and transformers through, and nothing that runs a program.
func (s *loader) addPlugins(l *layer) {
	k := &l.kustomization
	if len(k.HelmCharts) > 0 {
		for _, key := range []string{"helmCharts", "helmChartInflationGenerator"} {
			if line, found := l.lines[key]; found {
				s.refuse(render.Problem{File: l.file, Line: line, Field: key}, refusal{noHelm, helmFix})
			}
		}
	}
	for _, entries := range [][]string{k.Generators, k.Transformers, k.Validators} {
		for i, entry := range entries {
			entries[i] = s.addPlugin(l, entry)
		}
	}
}

// addPlugin returns the entry as kustomize is to see it.
func (s *loader) addPlugin(l *layer, entry string) string {
	s.needsSchema = true
	if isInline(entry) {
		at, configs := s.inline(l, entry)
		for _, config := range configs {
			s.checkPlugin(l, at, config)
		}
		return entry
	}
	target, isFolder, ok := s.follow(l, entry)
	if !ok {
		return entry
	}
	var documents []document
	if !isFolder {
		documents = s.resourceFile(target).documents
	} else if base := s.base(l, entry, target); base != nil {
		s.keep(base)
		s.add(l, contents{transforms: base.transforms})
		documents = base.documents
	}
	for _, d := range documents {
		if s.count(l, 1) {
			s.checkPlugin(l, d.origin.place, s.plugins.document(d.origin.place))
		}
	}
	return l.refer(target)
}

func (s *loader) checkPlugin(l *layer, at place, config manifest.Document) {
	problem := render.Problem{File: at.file, Line: at.offset + config.Line()}
	switch {
	case config.APIVersion() != konfig.BuiltinPluginApiVersion:
		s.refuse(problem, refusal{fmt.Sprintf("%.64q is a plugin, and Perch runs none", config.Kind()), "use kustomize's built-in fields, or commit the plugin's output"})
		return
	case config.Kind() == "HelmChartInflationGenerator":
		s.refuse(problem, refusal{noHelm, helmFix})
		return
	}
	// These are all the keys through which a built-in plugin loads a file.
	references := slices.Concat([]string{config.Text("path"), config.Text("targetFilePath")}, texts(config.Items("paths")))
	for _, replacement := range config.Items("replacements") {
		references = append(references, replacement.Text("path"))
	}
	for _, reference := range slices.DeleteFunc(references, isInline) {
		s.addYAML(l, reference)
	}
	s.addSources(l, types.KvPairSources{FileSources: texts(config.Items("files")), EnvSources: texts(config.Items("envs"))})
}

func texts(items []manifest.Document) []string {
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = item.Text()
	}
	return values
}
