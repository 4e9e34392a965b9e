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

func (o managedMetadata) isOn(node *corev1.Node) bool {
	for key, want := range o.Labels {
		if value, found := node.Labels[key]; !found || value != want {
			return false
		}
	}
	for key, want := range o.Taints {
		if value, found := taintValue(node, key); !found || value != want {
			return false
		}
	}
	return true
}

// removeFrom leaves in place the taints that the next outfit has too, so that they keep their timeAdded.
func (o managedMetadata) removeFrom(node *corev1.Node, next managedMetadata) {
	maps.DeleteFunc(node.Labels, func(key, value string) bool { return holds(o.Labels, key, value) })
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return holds(o.Taints, taintKey(taint), taint.Value) && !holds(next.Taints, taintKey(taint), taint.Value)
	})
}

func holds(values map[string]string, key, want string) bool {
	value, found := values[key]
	return found && value == want
}

func (o managedMetadata) setOn(node *corev1.Node) {
	for key, value := range o.Labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	for _, key := range slices.Sorted(maps.Keys(o.Taints)) {
		if _, found := taintValue(node, key); !found {
			name, effect, _ := strings.Cut(key, ":")
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: name, Value: o.Taints[key], Effect: corev1.TaintEffect(effect)})
		}
	}
}

// record notes the outfit on the node, beside those of other Rollouts.
func (o managedMetadata) record(node *corev1.Node, earlier map[string]managedMetadata, rollout string) error {
	records := map[string]managedMetadata{}
	maps.Copy(records, earlier)
	records[rollout] = o
	if len(o.Labels)+len(o.Taints) == 0 {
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
