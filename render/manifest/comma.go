package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"nodeperch.dev/perch/render"
)

// CutValues finds each value that a comma cuts short, as in {inline: Managed in Git, do not edit}. YAML reads the
// rest as a key without a value, which kustomize and the checks both drop. The text is that of the document's file.
func (d Document) CutValues(text []byte) (problems render.Problems) {
	var lines []string
	walk(d.node, func(node *yaml.Node) {
		if node.Kind != yaml.MappingNode || node.Style&yaml.FlowStyle == 0 {
			return
		}
		for i := 2; i < len(node.Content); i += 2 {
			cut, key, value := node.Content[i-1], node.Content[i], node.Content[i+1]
			if !isPlain(cut) || cut.Value == "" || !isPlain(key) || !isPlain(value) || value.Value != "" {
				continue
			}
			if lines == nil {
				lines = strings.Split(string(text), "\n")
			}
			if !hasColon(key, lines) {
				problems = append(problems, render.Problem{
					Line: cut.Line, Cause: "between { and }, a comma ends the value, and the text after it would be lost",
					Fix: `put the whole value in quotes; if an empty key is meant, write key: ""`,
				})
			}
		}
	})
	return problems
}

func isPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

// hasColon tells {a: b, key: } from {a: b, key}, which the parser gives the same nodes.
func hasColon(key *yaml.Node, lines []string) bool {
	if key.Line > len(lines) {
		return true // The file has line ends other than \n, so the key cannot be found.
	}
	line := []rune(lines[key.Line-1])
	rest, found := strings.CutPrefix(string(line[min(key.Column-1, len(line)):]), key.Value)
	return found && strings.HasPrefix(strings.TrimSpace(rest), ":")
}
