package build

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/lint"
	"nodeperch.dev/perch/render/profile"
)

// compile replaces each NodeProfile and Butane object by the node objects that it yields.
func (s *loader) compile(documents []document, built string, result *Result) []document {
	var objects []document
	var tree *subtree
	files := parseCache{}
	for _, d := range documents {
		source := lint.NewCompilable(d.apiVersion, d.key.Kind)
		if source == nil {
			objects = append(objects, d)
			continue
		}
		if tree == nil {
			tree = &subtree{inputs: s.inputs, root: s.rootOf(built)}
		}
		var output *profile.Output
		problems := lint.Decode(d.body, source)
		if len(problems) == 0 {
			output, problems = source.Compile(tree)
		}
		if len(problems) > 0 {
			s.problems = append(s.problems, tree.locate(problems, d, files)...)
			continue
		}
		result.Warnings = append(result.Warnings, tree.locate(output.Warnings, d, files)...)
		result.Set.Nodes = append(result.Set.Nodes, output.Set.Nodes...)
		d.origin.compiled = output
		result.origins[d.key] = d.origin
		objects = append(objects, s.asDocuments(output.Set, d.origin)...)
		output.Set = render.Set{} // The origins outlive the build, and need only the trace.
	}
	slices.SortStableFunc(result.Set.Nodes, func(a, b render.NodeRule) int { return cmp.Compare(a.Profile, b.Profile) })
	return objects
}

// asDocuments lets compiled objects go through the same checks as written ones.
func (s *loader) asDocuments(set render.Set, from origin) (documents []document) {
	for object := range set.All() {
		body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			s.refuse(render.Problem{File: from.file}, err)
			continue
		}
		apiVersion := object.GetObjectKind().GroupVersionKind().GroupVersion().String()
		documents = append(documents, document{apiVersion: apiVersion, key: render.KeyOf(object), body: body, origin: from})
	}
	return documents
}

func (r *Result) checkProfiles() (problems render.Problems) {
	files := parseCache{}
	for _, config := range r.Set.KubeletConfigs {
		if from := r.origins[render.KeyOf(config)]; from.compiled != nil {
			for _, problem := range from.compiled.CheckKubelets(r.Set.KubeletConfigs) {
				problems = append(problems, files.locate(problem, from))
			}
		}
	}
	return problems
}
