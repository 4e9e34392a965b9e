package manifest

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"nodeperch.dev/perch/render"
)

// A file may be the input of another tool, which Perch does not run. The functions here name that tool, in place of the
// symptoms. They run only for a file that has a problem anyway, since a valid file may well hold {{ }} in its text.

const (
	// action is an action of a Go template, or an expression or a statement of Jinja.
	action = `(?:\{\{(?s:.*?)\}\}|\{%.*?%\})`
	// helmAction is an action that uses what only Helm provides.
	helmAction = `\{\{[^}]*(?:\.(?:Values|Release|Chart|Files|Capabilities)\b|\b(?:include|toYaml) )`
)

// Template is the problem with a template that has not been filled in.
func Template(line int) render.Problem {
	return render.Problem{
		Line: line, Cause: "this looks like a {{ template }}, and Perch fills in none",
		Fix: "commit the finished file, such as the output of helm template, or quote a value that is meant as text",
	}
}

// Encrypted is the problem with a file that SOPS has encrypted.
func Encrypted(line int) render.Problem {
	return render.Problem{
		Line: line, Cause: "the file is encrypted with SOPS, and Perch decrypts nothing",
		Fix: "leave the object to a tool that has the key, or commit it decrypted if it holds no secret",
	}
}

// IsEncrypted reports whether a text holds a value that SOPS has encrypted.
func IsEncrypted(text string) bool { return strings.Contains(text, "ENC[AES256_GCM,") }

// EncryptedLine returns the line of the section that SOPS adds to a document, or 0.
func (d Document) EncryptedLine() int {
	if !d.Has("sops", "version") && !d.Has("sops", "mac") {
		return 0
	}
	line, _ := d.Locate("sops")
	return line
}

// TemplateLine returns the first line with an unquoted {{ value }}, which YAML reads as a mapping whose key is a mapping, or 0.
func (d Document) TemplateLine() (line int) {
	walk(d.node, func(node *yaml.Node) {
		if line == 0 && node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode {
			line = node.Line
		}
	})
	return line
}

// Unfinished returns the real problem with a line whose value was refused, if that value is for Helm or SOPS to replace.
func Unfinished(text []byte, line int) (problem render.Problem, found bool) {
	if IsEncrypted(string(text)) {
		return Encrypted(line), true
	}
	value, _, _ := bytes.Cut(text, []byte(" #"))
	return Template(line), bytes.Contains(value, []byte("{{")) && regexp.MustCompile(helmAction).Match(value)
}

// templateLine takes a text that is not YAML, and returns the line of the template action that is the reason, or 0.
func templateLine(text []byte) int {
	code := regexp.MustCompile(`(?m)^[ \t]*#.*`).ReplaceAll(text, nil)
	first := regexp.MustCompile(helmAction).FindIndex(code)
	if first == nil && !isYAMLOnceFilledIn(code) {
		return 0
	}
	// An action that starts a line or a value is likelier to be the reason than one inside a text.
	for _, pattern := range []string{`(?m)^[ \t]*(?:- +)?(?:[\w./-]+: +)?\{[{%]`, `\{[{%]`} {
		if first = regexp.MustCompile(pattern).FindIndex(code); first != nil {
			return 1 + bytes.Count(code[:first[0]], []byte("\n"))
		}
	}
	return 0
}

func isYAMLOnceFilledIn(text []byte) bool {
	filled := regexp.MustCompile(action).ReplaceAll(text, []byte("FILLED"))
	if bytes.Equal(filled, text) {
		return false
	}
	// An action on a line of its own, such as {{ end }}, stands for no value.
	filled = regexp.MustCompile(`(?m)^[ \t]*(?:FILLED[ \t]*)+\r?$`).ReplaceAll(filled, nil)
	_, err := parse(filled)
	return err == nil
}
