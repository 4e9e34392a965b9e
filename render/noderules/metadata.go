package noderules

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// Metadata maps a label or taint, as people write it, to the nodes that have it: by name, or by a selector.
type Metadata map[string][]string

// Add records that some nodes have labels and taints.
func (m Metadata) Add(where string, labels map[string]string, taints []corev1.Taint) {
	for key, value := range labels {
		m["label "+key+"="+value] = append(m["label "+key+"="+value], where)
	}
	for _, taint := range taints {
		m["taint "+taint.ToString()] = append(m["taint "+taint.ToString()], where)
	}
}

// Without returns each label and taint with only the nodes on which other does not have it.
func (m Metadata) Without(other Metadata) Metadata {
	rest := Metadata{}
	for entry, places := range m {
		has := sets.New(other[entry]...)
		if only := sets.List(sets.New(places...).Difference(has)); len(only) > 0 {
			rest[entry] = only
		}
	}
	return rest
}

// DescribeSelector says in words which nodes a rule selects.
func DescribeSelector(selector *metav1.LabelSelector) string {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "all nodes"
	}
	return "nodes with " + metav1.FormatLabelSelector(selector)
}

// SoleRollout returns the name of the only Rollout that has set labels or taints on a node, or "". A plan uses it when the
// caller names no Rollout.
func SoleRollout(node *corev1.Node) string {
	var records map[string]managedMetadata
	if json.Unmarshal([]byte(node.Annotations[v1alpha1.NodeRulesAnnotation]), &records) != nil || len(records) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(records))[0]
}

// ShowingRules returns the set with each profile's node rules in an annotation of its MachineConfig.
// That is for people to read, in a form that `oc apply` takes.
func ShowingRules(s render.Set) render.Set {
	lines := map[string]string{}
	for _, rule := range s.Nodes {
		given := Metadata{}
		given.Add("", rule.Labels, rule.Taints)
		lines[rule.Profile] += DescribeSelector(rule.Selector) + ": " + strings.Join(slices.Sorted(maps.Keys(given)), ", ") + "\n"
	}
	s.MachineConfigs = slices.Clone(s.MachineConfigs)
	for i, config := range s.MachineConfigs {
		if text, found := lines[config.Name]; found {
			s.MachineConfigs[i] = config.DeepCopy()
			// The API server takes 256 KiB of annotations.
			const longest = 64 << 10
			if len(text) > longest {
				text = text[:longest] + "...\n"
			}
			metav1.SetMetaDataAnnotation(&s.MachineConfigs[i].ObjectMeta, "nodeperch.dev/node-rules", text)
		}
	}
	return s
}
