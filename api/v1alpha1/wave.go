package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Wave is a part of a promotion, after which Perch watches the updated nodes before it goes on.
type Wave struct {
	// nodes is how many nodes have the change when the wave ends, canaries and earlier waves included: a number, or a
	// percentage of the pool, rounded up.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	Nodes intstr.IntOrString `json:"nodes"`
	// soak is how long all updated nodes must stay healthy before the next wave starts. By default there is no soak.
	// +optional
	Soak Duration `json:"soak,omitempty"`
	// approval says whether the next wave starts as soon as the soak is over (Automatic), or only after `perch promote` (Manual).
	// +kubebuilder:default=Automatic
	// +optional
	Approval Approval `json:"approval,omitempty"`
}

// WaveStatus is the progress of a promotion in waves.
type WaveStatus struct {
	// number counts the waves from 1. The nodes that are left after the waves of the spec are the last wave.
	Number int32 `json:"number"`
	// of is the number of the last wave.
	Of int32 `json:"of"`
	// nodes is how many nodes have the change when this wave ends.
	Nodes int32 `json:"nodes"`
	// since is when the wave began.
	Since metav1.Time `json:"since"`
	// soakingSince is when the wave's last node became healthy. It is unset while nodes are being updated.
	// +optional
	SoakingSince *metav1.Time `json:"soakingSince,omitempty"`
	// soaked is true once the soak is over. The probe then looks at the updated nodes again.
	// +optional
	Soaked bool `json:"soaked,omitempty"`
	// approved is true once someone has approved the next wave.
	// +optional
	Approved bool `json:"approved,omitempty"`
}

// IsSoaking reports whether there is a wave whose nodes have all been updated, and are being watched.
func (w *WaveStatus) IsSoaking() bool { return w != nil && w.SoakingSince != nil }

// HasMore reports whether there is a wave, and another follows it.
func (w *WaveStatus) HasMore() bool { return w != nil && w.Number < w.Of }
