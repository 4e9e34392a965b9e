package machineconfig

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Target is what a node runs, or is to run. It is the only type that knows how a node's annotations say so.
type Target struct {
	// Config names a rendered config.
	Config string
	// Image is the OS image that the MCO has built for a layered pool, by its digest. It is empty in any other pool.
	Image string
}

// Current returns what a node's daemon last applied.
func Current(node metav1.Object) Target {
	return Target{Config: node.GetAnnotations()[CurrentConfig], Image: node.GetAnnotations()[CurrentImage]}
}

// Desired returns what a node's daemon is asked to apply.
func Desired(node metav1.Object) Target {
	return Target{Config: node.GetAnnotations()[DesiredConfig], Image: node.GetAnnotations()[DesiredImage]}
}

// SameContent reports whether a node goes from one target to the other without a change to its disk.
// The configs may have been rendered for different pools.
func (t Target) SameContent(other Target) bool {
	return Hash(t.Config) == Hash(other.Config) && t.Image == other.Image
}

// IsOn reports whether the target is both the node's current and its desired one, whatever the node's health.
func (t Target) IsOn(node metav1.Object) bool { return Current(node) == t && Desired(node) == t }

// SetDesired writes the target into a node's annotations, which makes the node's daemon apply it.
func (t Target) SetDesired(annotations map[string]string) {
	annotations[DesiredConfig], annotations[DesiredImage] = t.Config, t.Image
	if t.Image == "" {
		delete(annotations, DesiredImage) // The MCO never counts a node with an empty annotation as done.
	}
}
