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
		output, problems := compileDocument(d, source, tree)
		s.problems = append(s.problems, tree.locate(problems, d, files)...)
		result.Warnings = append(result.Warnings, tree.locate(output.Warnings, d, files)...)
		d.origin.compiled, d.origin.root, d.origin.incomplete = output, tree.root, len(problems) > 0
		result.origins[d.key] = d.origin
		if len(problems) == 0 {
			result.Set.Nodes = append(result.Set.Nodes, output.Set.Nodes...)
		}
		for _, rule := range output.Set.Nodes {
			result.origins[render.Key{Kind: d.key.Kind, Name: rule.Profile}] = d.origin
		}
		objects = append(objects, s.asDocuments(output.Set, d.origin)...)
		output.Set = render.Set{} // The origins outlive the build, and need only the trace.
	}
	slices.SortStableFunc(result.Set.Nodes, func(a, b render.NodeRule) int { return cmp.Compare(a.Profile, b.Profile) })
	return objects
}

// compileDocument goes on past unknown keys and wrong types, so that they hide no other problem.
func compileDocument(d document, source lint.Compilable, tree *subtree) (*profile.Output, render.Problems) {
	malformed := lint.Decode(d.body, source)
	output, problems := source.Compile(tree)
	return output, append(malformed, slices.DeleteFunc(problems, func(problem render.Problem) bool {
		return problem.File == "" && slices.ContainsFunc(malformed, func(earlier render.Problem) bool { return output.FollowsFrom(problem, earlier) })
	})...)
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
			for _, problem := range from.compiled.CheckKubelet(config, r.Set.KubeletConfigs) {
				problems = append(problems, files.locate(problem, from))
			}
		}
	}
	return problems
}
