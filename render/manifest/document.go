package manifest

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// Document is one YAML document, or a part of one.
type Document struct{ node *yaml.Node }

// APIVersion is "" where the document has none.
func (d Document) APIVersion() string { return d.Text("apiVersion") }

// Kind is "" where the document has none.
func (d Document) Kind() string { return d.Text("kind") }

// Name is "" where the document has none.
func (d Document) Name() string { return d.Text("metadata", "name") }

// Line is where the document starts.
func (d Document) Line() int { return d.node.Line }

// Has reports whether the document has these keys, one inside the other.
func (d Document) Has(keys ...string) bool { return d.under(keys) != nil }

// Text returns the scalar under these keys, or "".
func (d Document) Text(keys ...string) string {
	if node := d.under(keys); node != nil && node.ShortTag() != nullTag {
		return node.Value
	}
	return ""
}

// Items returns the entries of the list under these keys.
func (d Document) Items(keys ...string) []Document {
	var items []Document
	if list := d.under(keys); list != nil && list.Kind == yaml.SequenceNode {
		for _, item := range list.Content {
			items = append(items, Document{follow(item)})
		}
	}
	return items
}

func (d Document) under(keys []string) *yaml.Node {
	node := d.node
	for _, key := range keys {
		node = child(node, key)
	}
	return node
}

// Locate returns the line of a dotted path such as spec.extensions.0. Where the document
// lacks the field, that is the line of the nearest field above it, and found is false.
func (d Document) Locate(field string) (line int, found bool) { return d.LocateText(field, 0) }

// LocateText is Locate for a line of the text that a field holds. Only a | block has its lines as the file has them.
func (d Document) LocateText(field string, textLine int) (line int, found bool) {
	node, line := d.find(field)
	if node != nil && node.Style&yaml.LiteralStyle != 0 && textLine > 0 {
		line = node.Line + textLine
	}
	return line, node != nil
}

// TextAt returns the scalar at a dotted path, or "".
func (d Document) TextAt(field string) string {
	node, _ := d.find(field)
	return Document{node}.Text()
}

// find returns the value at a dotted path, or nil, and the line of the last key that it came to.
func (d Document) find(field string) (node *yaml.Node, line int) {
	node, line = d.node, d.node.Line
	for field != "" {
		key, value, rest := step(node, field)
		if key == nil {
			return nil, line
		}
		node, line, field = follow(value), key.Line, rest
	}
	return node, line
}

// step takes the first key off a dotted path. It tries the node's own keys, since those may hold dots.
func step(node *yaml.Node, field string) (key, value *yaml.Node, rest string) {
	if node.Kind == yaml.SequenceNode {
		head, rest, _ := strings.Cut(field, ".")
		if i, err := strconv.Atoi(head); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i], rest
		}
	}
	for _, entry := range entries(node) {
		if rest, starts := strings.CutPrefix(field+".", entry.key.Value+"."); starts {
			return entry.key, entry.value, strings.TrimSuffix(rest, ".")
		}
	}
	return nil, nil, ""
}

// Lines maps each key and value to the first line that has it.
func (d Document) Lines() map[string]int {
	lines := map[string]int{}
	walk(d.node, func(node *yaml.Node) {
		if node.Kind == yaml.ScalarNode && lines[node.Value] == 0 {
			lines[node.Value] = node.Line
		}
	})
	return lines
}

// walk visits a node and all that is written inside it. It follows no alias.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, inner := range node.Content {
		walk(inner, visit)
	}
}

type entry struct {
	key, value *yaml.Node
	merged     bool
}

// entries returns a mapping's own entries and then those that << merges in, so the first of a key counts.
func entries(node *yaml.Node) []entry {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	own := make([]entry, 0, len(node.Content)/2)
	var sources []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		switch key, value := follow(node.Content[i]), follow(node.Content[i+1]); {
		case key.Tag == mergeTag && value.Kind == yaml.MappingNode:
			sources = append(sources, value)
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			own = append(own, entry{key: key, value: value})
		}
	}
	for _, source := range sources {
		for _, merged := range entries(follow(source)) {
			own = append(own, entry{merged.key, merged.value, true})
		}
	}
	return own
}

func child(node *yaml.Node, key string) *yaml.Node {
	for _, entry := range entries(node) {
		if entry.key.Value == key {
			return entry.value
		}
	}
	return nil
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
