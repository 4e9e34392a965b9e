package build

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/lint"
	"nodeperch.dev/perch/render/manifest"
)

// document is an object on its way from a file to the checks.
type document struct {
	apiVersion string
	key        render.Key
	// body is set for the API groups that Perch builds, and for other kinds that configure nodes.
	body map[string]any
	// local is set for an object that kustomize reads, but leaves out of its output.
	local  bool
	origin origin
}

func (options buildOptions) newDocument(at place, parsed manifest.Document, dialect manifest.Dialect) (document, render.Problems) {
	d := document{apiVersion: parsed.APIVersion(), key: render.Key{Kind: parsed.Kind(), Name: parsed.Name()}}
	d.origin = origin{place: at, name: d.key.Name}
	local := []string{"metadata", "annotations", konfig.IgnoredByKustomizeAnnotation}
	d.local = parsed.Has(local...) && parsed.Text(local...) != "false"

	if problem, found := d.identityProblem(parsed, dialect); found {
		return d, render.Problems{problem}
	}
	if !options.isStrict(d) {
		if lint.MayConfigureNodes(d.apiVersion, d.key.Kind) {
			d.body, _ = parsed.Value(dialect) // Perch skips the object, so it is not Perch's to refuse.
		}
		return d, nil
	}
	var problems render.Problems
	d.body, problems = parsed.Value(dialect)
	problems = append(problems, parsed.CutValues(at.text)...)
	for i := 0; i < len(problems) && d.key.Name != ""; i++ {
		problems[i].Object = d.key
	}
	return d, problems
}

// identityProblem says why nothing tells what object a document is.
func (d document) identityProblem(parsed manifest.Document, dialect manifest.Dialect) (problem render.Problem, found bool) {
	unnamed := d.key.Name == "" && dialect == manifest.Kustomize
	problem.Line = parsed.Line()
	switch {
	case manifest.IsEncrypted(d.key.Kind) && parsed.Has("spec"): // A Secret has no spec, and may be skipped.
		problem = manifest.Encrypted(parsed.Line())
	case (d.key.Kind == "" || unnamed) && parsed.TemplateLine() > 0:
		problem = manifest.Template(parsed.TemplateLine())
	case d.key.Kind == "" && isButaneConfig(parsed):
		problem.Cause, problem.Fix = "this is a Butane config, not a Kubernetes object", "name the file in spec.from of a Butane object"
	case d.key.Kind == "":
		problem.Cause, problem.Fix = "the object has no kind", "give it apiVersion, kind and metadata.name, and check for a stray ---"
	case strings.HasPrefix(d.apiVersion, path.Dir(types.KustomizationVersion)+"/") && d.key.Name == "":
		problem.Cause, problem.Fix = "a kustomization stands where objects are expected", "call the file kustomization.yaml, and refer to its folder"
	case unnamed:
		problem.Cause, problem.Fix = "the "+d.key.Kind+" has no name", "add metadata.name"
	}
	return problem, problem.Cause != ""
}

func (d document) isOurs() bool { return slices.Contains(lint.Groups(), path.Dir(d.apiVersion)) }

// isStrict reports whether a slip in a document's YAML refuses the build.
func (options buildOptions) isStrict(d document) bool { return d.isOurs() || options.isBuilt(d) }

func (options buildOptions) isBuilt(d document) bool {
	return lint.IsNodeObject(d.apiVersion, d.key.Kind, options.include...) || lint.NewCompilable(d.apiVersion, d.key.Kind) != nil
}

// readObjects reads a file of objects, and reports whether the file has no problem. In a file that was found in a folder
// and not named explicitly, YAML that is no Kubernetes object is skipped.
func (s *loader) readObjects(name string, dialect manifest.Dialect, found bool) (documents []document, ok bool) {
	known := len(s.problems)
	data, err := s.read(name)
	if err != nil {
		s.refuse(render.Problem{File: name}, err)
		return nil, false
	}
	file, _ := s.parse(place{file: name, text: data})
	for i, parsed := range file.Documents {
		at := place{file: name, text: file.Text, index: i}
		if found && isOtherYAML(parsed) {
			s.warnings = append(s.warnings, render.Problem{File: name, Line: parsed.Line(), Cause: "skipped, as it is no Kubernetes object"})
		} else if d, problems := s.newDocument(at, parsed, dialect); len(problems) > 0 {
			s.report(at, problems)
		} else {
			documents = append(documents, d)
			if d.isOurs() {
				s.warnAt(at, parsed.SplitArguments())
			}
		}
	}
	s.files[name] = file.Text
	return documents, len(s.problems) == known
}

func isOtherYAML(parsed manifest.Document) bool {
	return !parsed.Has("apiVersion") && !parsed.Has("kind") && !parsed.Has("metadata", "name") && !parsed.Has("spec", "config") ||
		isButaneConfig(parsed)
}

func isButaneConfig(parsed manifest.Document) bool {
	return parsed.Has("variant") && parsed.Has("version")
}
