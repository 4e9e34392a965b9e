package planview

import (
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Forecast is what would happen on a cluster if the change were pushed now. A field that is unknown is zero.
type Forecast struct {
	// Summary and Details put the other fields into words.
	Summary string   `json:"summary"`
	Details []string `json:"details,omitempty"`

	Reboots  int                     `json:"reboots"`
	Start    time.Time               `json:"start,omitzero"`
	End      time.Time               `json:"end,omitzero"`
	Windows  int                     `json:"windows,omitempty"`
	Deferred []v1alpha1.DeferredNode `json:"deferred,omitempty"`
	// FullPools maps each pool in which no node can start to the deferred nodes that use up its maxUnavailable.
	FullPools map[string][]string `json:"fullPools,omitempty"`
	// Blocked maps each disruption budget, as NAMESPACE/NAME, to the nodes whose drain it holds up.
	Blocked map[string][]string `json:"blocked,omitempty"`
}
