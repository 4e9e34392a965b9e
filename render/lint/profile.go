package lint

import (
	"io/fs"
	"reflect"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/profile"
)

// Compilable is an object of a kind that exists only in Git.
type Compilable interface {
	Compile(repository fs.FS) (*profile.Output, render.Problems)
}

// NewCompilable returns an empty object of such a kind, or nil for any other.
func NewCompilable(apiVersion, kind string) Compilable {
	switch apiVersion + " " + kind {
	case perchVersion + " " + profile.NodeProfileKind:
		return &profile.NodeProfile{}
	case perchVersion + " " + profile.ButaneKind:
		return &profile.Butane{}
	}
	return nil
}

// Decode fills the object, and returns the manifest's unknown keys and wrong types. It changes the manifest.
func Decode(manifest map[string]any, into Compilable) render.Problems {
	r := &Report{}
	clean(manifest)
	shape{report: r}.check(manifest, reflect.TypeOf(into), "")
	decode(r, manifest, into)
	for i, problem := range r.Problems {
		if problem.Field == "spec.role" && strings.HasSuffix(problem.Cause, aList) {
			r.Problems[i].Fix = "write roles for a list"
		}
	}
	return r.Problems
}
