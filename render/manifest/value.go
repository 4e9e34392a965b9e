package manifest

import (
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"

	"nodeperch.dev/perch/render"
)

// Dialect chooses whose reading of YAML applies where kustomize and kubectl differ.
type Dialect int

const (
	// Kustomize reads a bare yes, no, on or off as text.
	Kustomize Dialect = iota
	// Kubectl reads them as true and false.
	Kubectl
)

// Value returns a document that is a mapping as JSON would hold it, with whole numbers as int64, or as json.Number if too large.
func (d Document) Value(dialect Dialect) (map[string]any, render.Problems) {
	c := converter{dialect: dialect}
	value := c.mapping(d.node)
	// Kustomize makes text of annotations, so people leave numbers such as sync waves unquoted.
	metadata, _ := value["metadata"].(map[string]any)
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		for _, entry := range entries(d.under([]string{"metadata", "annotations"})) {
			if _, isText := annotations[entry.key.Value].(string); !isText && entry.value.Kind == yaml.ScalarNode {
				annotations[entry.key.Value] = entry.value.Value
			}
		}
	}
	return value, c.problems
}

type converter struct {
	dialect  Dialect
	problems render.Problems
}

func (c *converter) refuse(node *yaml.Node, cause, fix string) {
	c.problems = append(c.problems, render.Problem{Line: node.Line, Cause: cause, Fix: fix})
}

func (c *converter) value(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		return c.mapping(node)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = c.value(follow(item))
		}
		return list
	default:
		return c.scalar(node)
	}
}

func (c *converter) mapping(node *yaml.Node) map[string]any {
	mapping := make(map[string]any, len(node.Content)/2)
	for _, entry := range entries(node) {
		switch _, repeated := mapping[entry.key.Value]; {
		case entry.key.Kind != yaml.ScalarNode:
			c.problems = append(c.problems, Template(entry.key.Line))
		case !repeated:
			mapping[entry.key.Value] = c.value(entry.value)
		case !entry.merged:
			c.refuse(entry.key, fmt.Sprintf("the key %.64q is there twice, and one would be lost", entry.key.Value),
				"join the two, or add the missing - or ---")
		}
	}
	return mapping
}

func (c *converter) scalar(node *yaml.Node) any {
	switch node.ShortTag() {
	case nullTag:
		return nil
	case "!!str", "!!timestamp", mergeTag:
		if truth, isBool := oldBool(node.Value); isBool && c.dialect == Kubectl && node.Style == 0 {
			return truth
		}
		return node.Value
	case "!!int", "!!float":
		return c.number(node)
	case "!!bool", "!!binary":
		var value any
		if node.Decode(&value) == nil {
			return value
		}
	}
	c.refuse(node, "the value has a YAML tag that Perch cannot resolve", "quote a value that starts with !")
	return nil
}

func (c *converter) number(node *yaml.Node) any {
	var whole int64
	if node.ShortTag() == "!!int" && node.Decode(&whole) == nil {
		return whole
	}
	if digits, isLarge := largeNumber(node); isLarge {
		return digits
	}
	var number float64
	if node.Decode(&number) != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		c.refuse(node, "JSON cannot hold this number", "quote it")
		return nil
	}
	if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return int64(number)
	}
	return number
}

// oldBool reads the booleans that YAML 1.1 has besides true and false.
func oldBool(text string) (truth, isBool bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}
