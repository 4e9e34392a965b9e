package build

import (
	"path"
	"strings"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
	"nodeperch.dev/perch/render/profile"
)

// place is where a YAML document was written. Lines are looked up only for a problem, by parsing the text again.
type place struct {
	file string
	text []byte
	// index counts the text's documents.
	index int
	// offset is the number of lines above a text that is written inside its file.
	offset int
}

// origin is where an object comes from.
type origin struct {
	place
	// name is the object's name in that place.
	name    string
	patches *patched
	// compiled is set for an object that a NodeProfile or Butane object yields. The place is then that of the NodeProfile or
	// Butane object.
	compiled *profile.Output
	// root is the folder that the paths of that NodeProfile or Butane object start from.
	root string
	// incomplete is set if that object has problems, so that the compiled one lacks parts.
	incomplete bool
}

type patch struct {
	place
	// unsure is set for a patch that picks its objects by label or annotation.
	unsure bool
}

// patched lists an object's patches from the last to the first.
type patched struct {
	*patch
	earlier *patched
}

// parseCache holds the last few texts that were parsed again. It is small, because a parsed text takes many times the text's size.
type parseCache map[*byte]manifest.File

func (r parseCache) document(at place) manifest.Document {
	file, parsed := r[&at.text[0]]
	if !parsed {
		if len(r) == 32 {
			clear(r)
		}
		file, _ = manifest.Parse(at.text)
		r[&at.text[0]] = file
	}
	return file.Documents[at.index]
}

// locate gives a problem the place that last set its field: a patch, or else the object's own file.
func (r parseCache) locate(problem render.Problem, from origin) render.Problem {
	if from.compiled != nil {
		if problem = from.compiled.Trace(problem); problem.File != "" {
			problem.File = path.Join(from.root, problem.File)
			return problem
		}
	}
	problem.File = from.file
	if len(from.text) == 0 {
		return problem
	}
	var written bool
	problem.Line, written = r.document(from.place).LocateText(problem.Field, problem.ContentLine)
	for p := from.patches; p != nil && problem.Field != ""; p = p.earlier {
		if line := lineInPatch(r.document(p.place), problem.Field, problem.ContentLine); line > 0 && (!p.unsure || !written) {
			problem.File, problem.Line = p.file, p.offset+line
			break
		}
	}
	return problem
}

// lineInPatch returns the line on which a merge patch or a JSON patch sets a field, or 0.
func lineInPatch(patch manifest.Document, field string, textLine int) int {
	// A merge patch holds a name only to pick its object, and does not set that name.
	if line, found := patch.LocateText(field, textLine); found && field != "metadata.name" {
		return line
	}
	line := 0
	for _, operation := range patch.Items() {
		pointer, appends := strings.CutSuffix(operation.Text("path"), "/-")
		dotted := strings.NewReplacer("/", ".", "~1", "/", "~0", "~").Replace(strings.TrimPrefix(pointer, "/"))
		rest, below := strings.CutPrefix(field+".", dotted+".")
		if appends {
			_, rest, _ = strings.Cut(rest, ".")
		}
		if at, found := operation.LocateText(strings.TrimSuffix("value."+rest, "."), textLine); below && found && operation.Text("op") != "test" {
			line = at
		}
	}
	return line
}
