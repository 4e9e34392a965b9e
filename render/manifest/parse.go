// Package manifest reads YAML and JSON files within limits, and remembers on which line everything stands.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nodeperch.dev/perch/render"
)

const (
	// maxSeparators bounds the parser's memory before it runs: every value follows a separator.
	maxSeparators = 500_000
	// maxAliasGrowth is how many bytes aliases may add to one file.
	maxAliasGrowth = 4 << 20
	// valueSize is what a value counts for, besides its text.
	valueSize = 32
)

// File is a parsed file.
type File struct {
	// Text is the file in UTF-8.
	Text []byte
	// Documents leaves out empty documents, and has a List's items in its place.
	Documents []Document
	// Size is the file's size in bytes with its aliases expanded.
	Size int
}

// Parse reads a file. Beside a problem, it returns the documents that come before it.
func Parse(data []byte) (File, render.Problems) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return File{}, syntaxProblem(err)
	}
	if separators(text) > maxSeparators {
		return File{}, render.Problems{{Cause: fmt.Sprintf("the file has more than %d values", maxSeparators), Fix: "split it"}}
	}
	file, err := parse(text)
	if problems, overLimit := errors.AsType[render.Problems](err); overLimit || err == nil {
		return file, problems
	}
	if line := templateLine(text); line > 0 {
		return file, render.Problems{Template(line)}
	}
	return file, syntaxProblem(err)
}

func parse(text []byte) (File, error) {
	file := File{Text: text}
	counter := sizeCounter{anchors: map[*yaml.Node]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var root yaml.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF):
			return file, nil
		case err != nil:
			return file, err
		}
		file.Size += counter.measure(&root)
		if counter.overLimit != nil {
			return file, render.Problems{{
				Line:  counter.overLimit.Line,
				Cause: fmt.Sprintf("YAML aliases expand to more than %d MiB", maxAliasGrowth>>20),
				Fix:   "use fewer aliases, and none inside its own anchor",
			}}
		}
		file.add(root.Content)
	}
}

func (f *File) add(nodes []*yaml.Node) {
	for _, node := range nodes {
		document := Document{follow(node)}
		items := child(document.node, "items")
		switch {
		case isEmpty(document.node):
		case strings.HasSuffix(document.Kind(), "List") && items != nil && (items.Kind == yaml.SequenceNode || isEmpty(items)):
			f.add(items.Content)
		default:
			f.Documents = append(f.Documents, document)
		}
	}
}

func isEmpty(node *yaml.Node) bool {
	return node.ShortTag() == nullTag || node.Kind == yaml.MappingNode && len(node.Content) == 0
}

func separators(text []byte) int {
	count := 0
	for _, separator := range []byte(",:-?[{") {
		count += bytes.Count(text, []byte{separator})
	}
	return count
}

// sizeCounter computes the size that documents would have with every alias expanded, without expanding any.
type sizeCounter struct {
	anchors map[*yaml.Node]int
	growth  int
	// overLimit is the alias that went past the limit.
	overLimit *yaml.Node
}

func (s *sizeCounter) measure(node *yaml.Node) int {
	if s.overLimit != nil {
		return 0
	}
	if node.Kind == yaml.AliasNode {
		size, closed := s.anchors[node.Alias]
		if s.growth += size; !closed || s.growth > maxAliasGrowth {
			s.overLimit = node
		}
		return size
	}
	size := valueSize + len(node.Value)
	for _, inner := range node.Content {
		size += s.measure(inner)
	}
	if node.Anchor != "" {
		s.anchors[node] = size
	}
	return size
}

func syntaxProblem(err error) render.Problems {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	problem := render.Problem{Line: line, Cause: "not valid YAML: " + parts[2], Fix: "check the indentation and the quotes from this line on"}
	switch cause := parts[2]; {
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control characters"), strings.Contains(cause, "Unicode"):
		problem.Fix = "save the file as UTF-8 text"
	case strings.Contains(cause, "tab character"), strings.Contains(cause, "cannot start any token"):
		problem.Fix = "indent with spaces, not tabs, and quote a value that starts with @, % or `"
	case strings.Contains(cause, "unknown anchor"):
		// The parser's message quotes the text after the star, which may be a password.
		problem.Cause, problem.Fix = "not valid YAML: an alias has no anchor", "quote a value that starts with *"
	}
	return render.Problems{problem}
}
