package v1alpha1

// Upstream is another cluster's Rollout, which reports to the same status branch as this Rollout.
type Upstream struct {
	// cluster is the name under which the other cluster reports to the status branch.
	Cluster ClusterName `json:"cluster"`
	// rollout is the name of the other cluster's Rollout. The default is the name of this Rollout.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')",message="must be a Rollout's name"
	// +optional
	Rollout string `json:"rollout,omitempty"`
	// delay is how long to wait after the other Rollout has completed the change.
	// +optional
	Delay Duration `json:"delay,omitempty"`
}
