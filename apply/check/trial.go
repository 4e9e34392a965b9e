package check

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/release"
)

// Trial is one attempt to try a change on a pool's canaries.
type Trial struct {
	Rollout *v1alpha1.Rollout
	Pool    string
	// ID differs for each attempt, and is the same before and after the change.
	ID string
	// Nodes are the canaries.
	Nodes []string
	// Updated, if it is set, takes the place of Nodes in the queries.
	Updated []string
	// From and To are the rendered configs before and after the change.
	From, To *mcfgv1.MachineConfig
	// NewImage is set if the canaries also get another layered OS image.
	NewImage bool
	// Sources are the configs that To was merged from. Their annotations say which files may be shown.
	Sources []*mcfgv1.MachineConfig
	// Policy says which services the daemon reloads or restarts in place of a reboot.
	Policy  operatorv1.NodeDisruptionPolicyClusterStatus
	Release release.Release
	Moment  Moment
	// Soaked is true once the soak has ended. The probe's earlier results then no longer count.
	Soaked bool
}

// Moment says whether the canaries have the change yet.
type Moment int

const (
	// Before means that the canaries are chosen but not updated. New machines boot with the change, so they skip this
	// moment.
	Before Moment = iota
	// After means that the canaries run the change and are healthy.
	After
)

// checks returns those of the Rollout's checks that apply to the pool's canaries.
func (t Trial) checks() []v1alpha1.Check {
	return slices.DeleteFunc(slices.Clone(t.Rollout.Spec.Checks), func(check v1alpha1.Check) bool {
		return !check.AppliesTo(t.Pool) || !check.RunsAt(v1alpha1.WhenCanary)
	})
}

// nodeChecks returns the pool's checks that the probe runs.
func (t Trial) nodeChecks() []v1alpha1.Check {
	return slices.DeleteFunc(t.checks(), func(check v1alpha1.Check) bool { return !check.NeedsProbe() })
}

func (t Trial) probes() bool { return t.Rollout.Spec.Probes() }

// key identifies the attempt.
func (t Trial) key() string { return shortHash(t.Rollout.Name, string(t.Rollout.UID), t.Pool, t.ID) }

// roundKey identifies the attempt, the moment and the definitions of the checks, so that editing a check discards its
// results.
func (t Trial) roundKey() string {
	definition, _ := json.Marshal(struct { // Plain data cannot fail to encode.
		Moment Moment
		Probe  bool
		Checks []v1alpha1.Check
	}{t.Moment, t.probes(), t.checks()})
	return shortHash(t.key(), string(definition))
}

func shortHash(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// queriedNodes are those that $nodes stands for.
func (t Trial) queriedNodes() []string {
	if len(t.Updated) > 0 {
		return t.Updated
	}
	return t.Nodes
}
