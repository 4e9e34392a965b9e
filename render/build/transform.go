package build

import (
	"context"
	"errors"
	"slices"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/kustomize"
	"nodeperch.dev/perch/render/lint"
)

// transform runs kustomize on the layers that need it, and returns their objects.
func (s *loader) transform(ctx context.Context) ([]document, error) {
	if len(s.layers) == 0 || s.incomplete {
		return nil, nil
	}
	job := kustomize.Job{Files: s.files, Groups: lint.Groups(), Kinds: lint.SkippedNodeKinds(), NoSchema: !s.needsSchema, Limits: kustomizeLimits()}
	var written []document
	for _, l := range s.layers {
		job.Folders = append(job.Folders, l.folder)
		written = append(written, l.documents...)
	}
	objects, err := kustomize.Run(ctx, job)
	if problems, refused := errors.AsType[render.Problems](err); refused {
		// After an earlier problem, kustomize's error most likely follows from the file that was left out.
		if len(s.problems) == 0 {
			s.problems = s.trace(problems)
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	documents := make([]document, len(objects))
	for i, object := range objects {
		documents[i] = document{apiVersion: object.APIVersion, key: render.Key{Kind: object.Kind, Name: object.Name}}
		documents[i].origin.file = s.layers[0].file
		if object.JSON == nil {
			if s.isBuilt(documents[i]) {
				return nil, render.Problems{{File: s.display(s.layers[0].file), Object: documents[i].key, Cause: "a patch gives it a key that is not text", Fix: "put that key in quotes"}}
			}
			continue
		}
		var exact bool
		if documents[i].body, exact, err = s.numbers.decode(object.JSON); err != nil {
			return nil, err
		} else if !exact && documents[i].isOurs() {
			s.problems = append(s.problems, render.Problem{
				File: s.layers[0].file, Object: documents[i].key,
				Cause: "kustomize has rounded a large number, and the files have several that it could be", Fix: "put numbers of more than 15 digits in quotes",
			})
		}
	}
	inherit(documents, written)
	return documents, nil
}

// trace gives each of kustomize's problems a file, and rewords the error about an object that is defined twice.
func (s *loader) trace(problems render.Problems) render.Problems {
	var traced render.Problems
	for _, problem := range problems {
		l := s.visited[problem.File]
		if l == nil {
			l = s.layers[0]
		}
		problem.File = l.file
		if _, duplicates := distinct(l.documents, s.display); len(duplicates) > 0 && strings.Contains(problem.Cause, "already registered") {
			traced = append(traced, duplicates...)
		} else {
			traced = append(traced, problem)
		}
	}
	return traced
}

// inherit gives each object of kustomize's output the origin of an input. It matches by name first, and the rest of each
// kind by order.
func inherit(built, written []document) {
	written = slices.DeleteFunc(written, func(d document) bool { return d.local })
	for _, keyOf := range []func(document) render.Key{
		func(d document) render.Key { return d.key },
		func(d document) render.Key { return render.Key{Kind: d.key.Kind} },
	} {
		waiting := map[render.Key][]*document{}
		for i, d := range written {
			if d.origin.text != nil {
				waiting[keyOf(d)] = append(waiting[keyOf(d)], &written[i])
			}
		}
		for i, d := range built {
			if queue := waiting[keyOf(d)]; d.origin.text == nil && len(queue) > 0 {
				built[i].origin, queue[0].origin = queue[0].origin, origin{}
				waiting[keyOf(d)] = queue[1:]
			}
		}
	}
}
