package profile

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	butaneerrors "github.com/coreos/butane/config/common"
	newest "github.com/coreos/butane/config/openshift/v4_21"
	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"go.yaml.in/yaml/v3"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/content"
	"nodeperch.dev/perch/render/fields"
	"nodeperch.dev/perch/render/manifest"
)

// explain gives a cause and a line to a translation that failed. Butane gives up at a file that does not decode, and
// then names neither.
func (t *translator) explain(source []byte, options butaneerrors.TranslateBytesOptions, err error) {
	file, unreadable := manifest.Parse(source)
	var document manifest.Document
	if len(file.Documents) > 0 {
		document = file.Documents[0]
	}
	switch {
	case len(unreadable) > 0:
		t.refuseFile(unreadable[0])
	case len(file.Documents) == 0:
		t.refuseFile(render.Problem{Cause: "the file is empty", Fix: "start it with variant: openshift"})
	case document.EncryptedLine() > 0:
		t.problems = nil
		t.refuseFile(manifest.Encrypted(document.EncryptedLine()))
	case len(t.problems) > 0:
	case document.TemplateLine() > 0:
		t.refuseFile(manifest.Template(document.TemplateLine()))
	case isVersionError(err):
		t.refuseFile(versionProblem(document))
	default:
		if t.refuseWrongTypes(source, options, document); len(t.problems) == 0 {
			t.refuseFile(render.Problem{Cause: withoutExcerpts(err.Error())})
		}
	}
}

func (t *translator) refuseFile(problem render.Problem) {
	problem.File, problem.Object = t.From, t.object
	t.problems = append(t.problems, problem)
}

// explainUnit gives a unit or drop-in that Ignition cannot parse the message that it would get in a MachineConfig. Ignition
// names neither the line nor a fix.
func (t *translator) explainUnit(problem render.Problem, document manifest.Document) render.Problem {
	entry := strings.TrimSuffix(strings.TrimSuffix(problem.Field, "_local"), ".contents")
	name, contents := document.TextAt(entry+".name"), document.TextAt(entry+".contents")
	if unit, _, isDropIn := strings.Cut(entry, ".dropins."); isDropIn {
		name = document.TextAt(unit+".name") + ".d/" + name
	}
	local := document.TextAt(entry + ".contents_local")
	if local != "" {
		data, _ := t.repository.file(path.Join(t.FilesDir, local)) // The file has been read for Butane.
		contents = string(data)
	}
	broken, found := content.UnitSyntax(name, contents)
	if !found {
		return problem
	}
	problem.Cause, problem.Fix, problem.ContentLine = broken.Cause, broken.Fix, broken.ContentLine
	if local != "" {
		problem.File, problem.Line = path.Join(t.FilesDir, local), broken.ContentLine
	} else {
		problem.Line, _ = document.LocateText(problem.Field, broken.ContentLine)
	}
	return problem
}

func isVersionError(err error) bool {
	_, unknown := errors.AsType[butaneerrors.ErrUnknownVersion](err)
	return unknown || errors.Is(err, butaneerrors.ErrInvalidVersion) || errors.Is(err, butaneerrors.ErrNoVariant) ||
		errors.Is(err, butaneerrors.ErrRhcosVariantUnsupported)
}

func versionProblem(document manifest.Document) render.Problem {
	problem := render.Problem{Field: "variant", Cause: "only the variant openshift yields a MachineConfig", Fix: "write variant: openshift"}
	if document.Text("variant") == "openshift" {
		problem = render.Problem{
			Field: "version", Cause: fmt.Sprintf("the Butane in Perch has no version %.32q, and its newest is %s", document.Text("version"), newestButane),
			Fix: "write " + newestButane + ", which later releases of OpenShift take too, or your release if that is older, as in 4.16.0",
		}
	}
	problem.Line, _ = document.Locate(problem.Field)
	return problem
}

// refuseWrongTypes reports each value of a wrong type, and then translates the config without those for its other problems.
func (t *translator) refuseWrongTypes(source []byte, options butaneerrors.TranslateBytesOptions, written manifest.Document) {
	var root yaml.Node
	if yaml.Unmarshal(source, &root) != nil || len(root.Content) == 0 {
		return
	}
	t.dropWrongTypes(root.Content[0], reflect.TypeFor[newest.Config](), "")
	rest, err := yaml.Marshal(&root)
	if err != nil || len(t.problems) == 0 {
		return
	}
	again := translator{report: report{object: t.object}, ButaneSpec: t.ButaneSpec, repository: t.repository}
	_, _ = again.run(rest, options) // Its findings are all that is wanted.
	wrong := t.problems
	for _, problem := range again.problems {
		follows := slices.ContainsFunc(wrong, func(known render.Problem) bool { return fields.Overlap(known.Field, problem.Field) })
		if !follows && problem.Cause != ignerrors.ErrOverwriteAndNilSource.Error() {
			if problem.File == t.From {
				problem.Line, _ = written.LocateText(problem.Field, problem.ContentLine)
			}
			t.problems = append(t.problems, problem)
		}
	}
}

func (t *translator) dropWrongTypes(node *yaml.Node, want reflect.Type, field string) {
	if node = anchored(node); want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	switch {
	case node.Kind == yaml.MappingNode && (want.Kind() == reflect.Struct || want.Kind() == reflect.Map):
		for i := 0; i < len(node.Content); i += 2 {
			if name, inner := fields.Member(want, node.Content[i].Value); inner != nil && name == node.Content[i].Value {
				t.dropWrongTypes(node.Content[i+1], inner, fields.Join(field, name))
			}
		}
	case node.Kind == yaml.SequenceNode && want.Kind() == reflect.Slice:
		for i, entry := range node.Content {
			t.dropWrongTypes(entry, want.Elem(), item(field, i))
		}
	case node.Decode(reflect.New(want).Interface()) != nil:
		t.refuseFile(render.Problem{Line: node.Line, Field: field, Cause: "must be " + describe(want), Fix: "check the quotes, the dashes and the indentation"})
		// An empty value in its place keeps the indexes of a list.
		anchor := node.Anchor
		_ = node.Encode(reflect.Zero(want).Interface()) // Butane's own types encode.
		node.Anchor = anchor
	}
}

func describe(want reflect.Type) string {
	switch want.Kind() {
	case reflect.Struct, reflect.Map:
		return "a mapping"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	default:
		return "a whole number"
	}
}
