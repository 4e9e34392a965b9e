package probe

import (
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// Request tells the probe what to look at. It holds hashes of secret files, so it travels in a Secret.
type Request struct {
	// Fingerprint lists the files whose fingerprints may be shown, at most MaxFingerprints.
	Fingerprint []string `json:"fingerprint,omitempty"`
	// EvenIfPrivate lists the paths in Fingerprint that get a fingerprint even if only their owner may read them.
	EvenIfPrivate []string `json:"evenIfPrivate,omitempty"`
	// Release decides what the daemon takes for drift.
	Release release.Release `json:"release,omitzero"`
	// Expect is unset before the change, when the probe only takes the baseline.
	Expect *Expectation `json:"expect,omitempty"`
}

// Expectation is what must hold once the node has the change.
type Expectation struct {
	Change mco.DiskChange `json:"change,omitzero"`
	// Baseline is unset for a node that was not seen before the change.
	Baseline *v1alpha1.NodeBaseline `json:"baseline,omitempty"`
	// Crashes is what the last look that found the node sound has counted.
	Crashes v1alpha1.Crashes `json:"crashes,omitzero"`
	// KnownGood is set if the node has gone to a config that is not on trial. Only the units of the change and the
	// services that were running then count, and only with a baseline, since such a config is not to blame for anything else.
	KnownGood bool `json:"knownGood,omitempty"`
	// Checks are the entries of the Rollout's spec.checks that the probe runs.
	Checks []v1alpha1.Check `json:"checks,omitempty"`
	// Waited is for how long earlier looks have found units unsettled. Once it reaches RestartLimit, a unit that keeps
	// restarting has failed. Once it reaches StartLimit, so has a unit that is still starting.
	Waited       time.Duration `json:"waited,omitempty"`
	RestartLimit time.Duration `json:"restartLimit,omitempty"`
	StartLimit   time.Duration `json:"startLimit,omitempty"`
}
