package noderules

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// managedMetadata is what one Rollout has set on a node. It keeps the values too:
// a label or taint that someone has changed since is no longer Perch's to remove.
type managedMetadata struct {
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are keyed by "key:Effect", the pair that is unique on a node.
	Taints map[string]string `json:"taints,omitempty"`
}

func taintKey(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

func taintValue(node *corev1.Node, key string) (value string, found bool) {
	for _, taint := range node.Spec.Taints {
		if taintKey(taint) == key {
			return taint.Value, true
		}
	}
	return "", false
}

func (m managedMetadata) isOn(node *corev1.Node) bool {
	for key, want := range m.Labels {
		if value, found := node.Labels[key]; !found || value != want {
			return false
		}
	}
	for key, want := range m.Taints {
		if value, found := taintValue(node, key); !found || value != want {
			return false
		}
	}
	return true
}

// removeFrom removes the labels and taints from a node. Taints that next has too stay in place, so that they keep their
// timeAdded.
func (m managedMetadata) removeFrom(node *corev1.Node, next managedMetadata) {
	maps.DeleteFunc(node.Labels, func(key, value string) bool { return hasValue(m.Labels, key, value) })
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return hasValue(m.Taints, taintKey(taint), taint.Value) && !hasValue(next.Taints, taintKey(taint), taint.Value)
	})
}

func hasValue(values map[string]string, key, want string) bool {
	value, found := values[key]
	return found && value == want
}

func (m managedMetadata) setOn(node *corev1.Node) {
	for key, value := range m.Labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	for _, key := range slices.Sorted(maps.Keys(m.Taints)) {
		if _, found := taintValue(node, key); !found {
			name, effect, _ := strings.Cut(key, ":")
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: name, Value: m.Taints[key], Effect: corev1.TaintEffect(effect)})
		}
	}
}

// record writes the labels and taints into the node's annotation, beside the records of other Rollouts.
func (m managedMetadata) record(node *corev1.Node, earlier map[string]managedMetadata, rollout string) error {
	records := map[string]managedMetadata{}
	maps.Copy(records, earlier)
	records[rollout] = m
	if len(m.Labels)+len(m.Taints) == 0 {
		delete(records, rollout)
	}
	if len(records) == 0 {
		delete(node.Annotations, v1alpha1.NodeRulesAnnotation)
		return nil
	}
	text, err := json.Marshal(records)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.NodeRulesAnnotation, string(text))
	return err
}
