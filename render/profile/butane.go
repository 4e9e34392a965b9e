package profile

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"

	butane "github.com/coreos/butane/config"
	butaneoptions "github.com/coreos/butane/config/common"
	butanereport "github.com/coreos/vcontext/report"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// Compile translates the config that the object names, and warns if a MachineConfig that was generated from it is stale.
func (b *Butane) Compile(repository fs.FS) (*Output, render.Problems) {
	t := translator{
		report:     report{object: render.Key{Kind: ButaneKind, Name: b.Name}},
		ButaneSpec: b.Spec, repository: &reader{tree: repository},
	}
	config := t.translate()
	if config == nil {
		return t.result()
	}
	t.checkGeneratedCopy(config)
	maps.Copy(config.Labels, b.Labels)
	for key, value := range b.Annotations {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, key, value)
	}
	t.trace("spec", origin{field: "spec.from"})
	t.output.Set.MachineConfigs = append(t.output.Set.MachineConfigs, config)
	return t.result()
}

type translator struct {
	report
	ButaneSpec
	repository *reader
}

func (t *translator) translate() *mcfgv1.MachineConfig {
	if t.From == "" {
		t.refuse("spec.from", "no file is named", "give the .bu file's path from the repository's root")
		return nil
	}
	source, err := t.repository.file(t.From)
	if err != nil {
		t.unreadable("spec.from", err)
		return nil
	}
	var options butaneoptions.TranslateBytesOptions
	if locals := localPaths(source); len(locals) > 0 {
		options.FilesDir = t.stage(locals)
		defer func() { _ = os.RemoveAll(options.FilesDir) }()
	}
	if len(t.problems) > 0 {
		t.explain(source, options, nil)
		return nil
	}
	generated, err := t.run(source, options)
	var config mcfgv1.MachineConfig
	switch {
	case len(t.problems) > 0 || err != nil:
		t.explain(source, options, err)
	case yaml.Unmarshal(generated, &config) != nil || config.Kind != "MachineConfig":
		t.refuseFile(render.Problem{Field: "variant", Cause: "this variant yields no MachineConfig", Fix: "use openshift"})
	default:
		t.output.butane = newButaneTrace(t.ButaneSpec, source, config.Spec.Config.Raw)
		return &config
	}
	return nil
}

func (t *translator) run(source []byte, options butaneoptions.TranslateBytesOptions) ([]byte, error) {
	generated, findings, err := butane.TranslateBytes(source, options)
	parsed := parseOnce(source)
	for _, finding := range findings.Entries {
		t.relay(finding, parsed)
	}
	return generated, err
}

// relay passes on one of Butane's findings. Butane only warns of an unknown key, but the node would lose that setting.
func (t *translator) relay(finding butanereport.Entry, parsed func() manifest.File) {
	// Butane names a key that is missing by its place in the MachineConfig.
	field := strings.TrimPrefix(strings.TrimPrefix(finding.Context.String(), "$."), render.ConfigField+".")
	problem := render.Problem{File: t.From, Object: t.object, Field: field, Cause: withoutExcerpts(finding.Message)}
	if start := finding.Marker.StartP; start != nil {
		problem.Line = int(start.Line)
	}
	switch {
	case strings.HasPrefix(finding.Message, "invalid unit content") && len(parsed().Documents) > 0:
		t.problems = append(t.problems, t.explainUnit(problem, parsed().Documents[0]))
	case strings.HasPrefix(finding.Message, "unused key"):
		problem.Cause, problem.Fix = "Butane has no such key in this version", suggestKey(finding.Context.Path)
		fallthrough
	case finding.Kind.IsFatal():
		t.problems = append(t.problems, problem)
	case finding.Kind == butanereport.Warn:
		t.output.Warnings = append(t.output.Warnings, problem)
	}
}

// withoutExcerpts drops the values that the YAML library quotes, since they may be a file's contents.
func withoutExcerpts(message string) string {
	return strings.Join(strings.Fields(regexp.MustCompile("(?s)`.*?`").ReplaceAllString(message, "")), " ")
}

// checkGeneratedCopy compares what would reach a node, because each build of the butane tool may compress differently.
func (t *translator) checkGeneratedCopy(config *mcfgv1.MachineConfig) {
	for _, extension := range []string{".yaml", ".yml"} {
		name := strings.TrimSuffix(t.From, path.Ext(t.From)) + extension
		data, err := t.repository.file(name)
		var generatedCopy mcfgv1.MachineConfig
		if err != nil || yaml.Unmarshal(data, &generatedCopy) != nil || generatedCopy.Kind != config.Kind {
			continue
		}
		if digest(&generatedCopy) != digest(config) {
			t.output.Warnings = append(t.output.Warnings, render.Problem{
				File: name, Object: t.object, Cause: "this is not what " + t.From + " yields, and Perch goes by that file",
				Fix: "run butane again, or delete this file",
			})
		}
	}
}

func digest(config *mcfgv1.MachineConfig) string {
	return render.Digest(render.Set{MachineConfigs: []*mcfgv1.MachineConfig{config}})
}
