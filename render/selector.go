package render

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selects reads a selector as the MCO does: an empty one matches nothing.
func Selects(selector *metav1.LabelSelector, labels map[string]string) bool {
	return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 &&
		SelectsFunc(selector, func(key string) (string, bool) {
			value, found := labels[key]
			return value, found
		})
}

// SelectsFunc evaluates a LabelSelector directly. Converting it to a labels.Selector would validate it again for each node,
// which costs far more than the match. As everywhere in Kubernetes, a nil selector matches nothing.
func SelectsFunc(selector *metav1.LabelSelector, label func(key string) (string, bool)) bool {
	if selector == nil {
		return false
	}
	for key, want := range selector.MatchLabels {
		if value, found := label(key); !found || value != want {
			return false
		}
	}
	for _, term := range selector.MatchExpressions {
		value, holds := label(term.Key)
		if term.Operator == metav1.LabelSelectorOpIn || term.Operator == metav1.LabelSelectorOpNotIn {
			holds = holds && slices.Contains(term.Values, value)
		}
		if holds == (term.Operator == metav1.LabelSelectorOpNotIn || term.Operator == metav1.LabelSelectorOpDoesNotExist) {
			return false
		}
	}
	return true
}
