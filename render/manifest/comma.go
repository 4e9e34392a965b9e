package manifest

import (
	"strings"
	"unicode/utf8"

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

// SplitArguments warns of each argument that a comma splits, as in kernelArguments: [mitigations=auto,nosmt]. It does not refuse,
// because [audit=1,nosmt] has the same form and means two arguments. A space after the comma says that two are meant.
func (d Document) SplitArguments() (warnings render.Problems) {
	walk(d.node, func(node *yaml.Node) {
		for i := 1; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			key, list := node.Content[i-1].Value, node.Content[i]
			if list.Kind != yaml.SequenceNode || key != "kernelArguments" && key != "kernel_arguments" && key != "command" {
				continue
			}
			for j := 1; j < len(list.Content); j++ {
				if continues(list.Content[j-1], list.Content[j]) {
					warnings = append(warnings, render.Problem{
						Line: list.Content[j].Line, Cause: "between [ and ], a comma ends an item, so " + key + " gets the text after it as an argument of its own",
						Fix: "put the whole argument in quotes; if two are meant, add a space after the comma",
					})
				}
			}
		}
	})
	return warnings
}

// continues reports whether an item without = follows one with =, with only a comma between them.
func continues(first, second *yaml.Node) bool {
	return isPlain(first) && isPlain(second) && strings.Contains(first.Value, "=") && !strings.Contains(second.Value, "=") &&
		first.Line == second.Line && second.Column == first.Column+utf8.RuneCountInString(first.Value)+1
}
