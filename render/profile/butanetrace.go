package profile

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/manifest"
)

// butaneTrace leads from a field of the MachineConfig to the line of the .bu file that it comes from.
type butaneTrace struct {
	file, filesDir string
	// parsed reads the file only once there is a problem.
	parsed func() manifest.File
	// compiled has the names of the MachineConfig's files and units, whose order may differ from that in the file.
	compiled struct {
		Storage struct{ Files []struct{ Path string } }
		Systemd struct{ Units []struct{ Name string } }
	}
}

func newButaneTrace(spec ButaneSpec, source, ignition []byte) *butaneTrace {
	trace := &butaneTrace{file: spec.From, filesDir: spec.FilesDir, parsed: parseOnce(source)}
	_ = json.Unmarshal(ignition, &trace.compiled) // Butane has written it.
	return trace
}

func parseOnce(source []byte) func() manifest.File {
	return sync.OnceValue(func() manifest.File {
		parsed, _ := manifest.Parse(source) // Butane has read it.
		return parsed
	})
}

// locate reports whether the file has the problem's field, or a part of the config around that field.
func (t *butaneTrace) locate(problem render.Problem) (render.Problem, bool) {
	if len(t.parsed().Documents) == 0 {
		return problem, false
	}
	document := t.parsed().Documents[0]
	field := t.writtenField(document, problem.Field)
	line, exact := document.LocateText(field, problem.ContentLine)
	// The Butane object adds metadata of its own.
	keys := strings.Split(field, ".")
	if !document.Has(keys[:min(2, len(keys))]...) || keys[0] == "metadata" && !exact {
		return problem, false
	}
	if field == "version" {
		problem.Fix = "this version of Butane is too new for the cluster: write your release of OpenShift, as in 4.16.0"
	}
	file := t.file
	if local := t.localFile(document, problem.Field, field); local != "" && problem.ContentLine > 0 {
		file, line = path.Join(t.filesDir, local), problem.ContentLine
	} else if inline, found := document.LocateText(field+".inline", problem.ContentLine); found {
		line = inline
	}
	problem.File, problem.Line, problem.Field = file, line, field
	return problem, true
}

// localFile returns the file below filesDir that some contents come from, or "". It takes their field in both configs.
func (t *butaneTrace) localFile(document manifest.Document, compiled, written string) string {
	i, _, isFile := cutIndex(compiled, "spec.config.storage.files.")
	if !isFile || written != "storage.trees" {
		return cmp.Or(document.TextAt(written+".local"), document.TextAt(written+"_local"))
	}
	for _, tree := range document.Items("storage", "trees") {
		if below, found := strings.CutPrefix(t.compiled.Storage.Files[i].Path, strings.TrimSuffix(tree.Text("path"), "/")+"/"); found {
			return path.Join(tree.Text("local"), below)
		}
	}
	return ""
}

func (t *butaneTrace) writtenField(document manifest.Document, field string) string {
	if i, below, isFile := cutIndex(field, "spec.config.storage.files."); isFile && i < len(t.compiled.Storage.Files) {
		return entryField(document, "storage.files", "path", t.compiled.Storage.Files[i].Path, below, "storage.trees")
	}
	if i, below, isUnit := cutIndex(field, "spec.config.systemd.units."); isUnit && i < len(t.compiled.Systemd.Units) {
		return entryField(document, "systemd.units", "name", t.compiled.Systemd.Units[i].Name, below, "storage.filesystems")
	}
	return strings.NewReplacer(
		"spec.config.ignition.version", "version", "spec.config.", "",
		"spec.kernelArguments", "openshift.kernel_arguments", "spec.kernelType", "openshift.kernel_type", "spec.", "openshift.",
	).Replace(field)
}

// cutIndex splits a field such as PREFIX3.mode into 3 and .mode.
func cutIndex(field, prefix string) (i int, below string, found bool) {
	rest, found := strings.CutPrefix(field, prefix)
	index, _, _ := strings.Cut(rest, ".")
	i, err := strconv.Atoi(index)
	return i, rest[len(index):], found && err == nil
}

// entryField finds the entry of a list by its key. An entry that the list lacks comes from the section that generates such.
func entryField(document manifest.Document, list, key, value, below, generator string) string {
	entries := document.Items(strings.Split(list, ".")...)
	if i := slices.IndexFunc(entries, func(entry manifest.Document) bool { return entry.Text(key) == value }); i >= 0 {
		return item(list, i) + strings.TrimSuffix(below, ".source")
	}
	return generator
}
