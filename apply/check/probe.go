package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/probe"
)

// The names of the built-in results.
const (
	// ProbeCheck says why a canary has no report yet. It is also the CheckLabel of the probe's pods.
	ProbeCheck  = "probe"
	unitsResult = "units"
	// No entry of spec.checks can have a capital letter in its name.
	pullResult    = "imagePull"
	kubeletResult = "kubeletAccess"
)

// runProbe runs the probe on each canary, once in a round and again when the soak is over. Of its own findings, only those
// that did not pass are recorded for each node, which keeps the status of a large stage small.
func (r *round) runProbe(ctx context.Context) error {
	if !r.trial.probes() || len(r.trial.Nodes) == 0 {
		return nil
	}
	done := 0
	for _, node := range r.trial.Nodes {
		if r.hasProbed(node) {
			r.repeatProbeResults(node)
		} else if err := r.probeNode(ctx, node); err != nil {
			return fmt.Errorf("probing %s: %w", node, err)
		}
		if r.hasProbed(node) {
			done++
		}
	}
	if r.trial.Moment == Before {
		return nil
	}
	r.summarizeProbe(done == len(r.trial.Nodes))
	if done == len(r.trial.Nodes) {
		r.evidence.WaitingSince = nil
	} else if r.evidence.WaitingSince == nil {
		r.evidence.WaitingSince = new(metav1.NewTime(r.now.Truncate(time.Second)))
	}
	return nil
}

func (r *round) hasProbed(node string) bool {
	if r.trial.Moment == Before {
		return r.baselineOf(node) != nil
	}
	return slices.Contains(r.evidence.Probed, node)
}

func (r *round) baselineOf(node string) *v1alpha1.NodeBaseline {
	nodes := r.evidence.Baseline.Nodes
	if i := slices.IndexFunc(nodes, func(baseline v1alpha1.NodeBaseline) bool { return baseline.Name == node }); i >= 0 {
		return &nodes[i]
	}
	return nil
}

// findingNames names a report's findings, in their order.
func (r *round) findingNames() []string {
	names := []string{v1alpha1.FilesCheck, unitsResult}
	for _, check := range r.trial.nodeChecks() {
		names = append(names, check.Name)
	}
	return names
}

// repeatProbeResults copies the probe's previous results for a node into the new evidence.
func (r *round) repeatProbeResults(node string) (repeated bool) {
	names := append(r.findingNames(), ProbeCheck, pullResult, kubeletResult)
	for _, result := range r.earlier {
		if result.Node == node && slices.Contains(names, result.Name) {
			r.evidence.Checks, repeated = append(r.evidence.Checks, result), true
		}
	}
	return repeated
}

// summarizeProbe records one result for the whole stage, for each of the probe's checks that has no result for a single
// node.
func (r *round) summarizeProbe(done bool) {
	for _, name := range r.findingNames() {
		switch {
		case slices.ContainsFunc(r.evidence.Checks, func(result v1alpha1.CheckResult) bool { return result.Name == name }):
		case !done:
			r.record(name, "", probe.Inconclusive("waiting for the probe"))
		case name == v1alpha1.FilesCheck:
			r.record(name, "", probe.Pass("each changed file is as the config has it"))
		case name == unitsResult:
			r.record(name, "", probe.Pass("no unit has newly failed"))
		default:
			r.record(name, "", probe.Pass("holds on each canary"))
		}
	}
}

// recordFingerprints keeps the fingerprints of only one canary, the first that reports.
func (r *round) recordFingerprints(node string, paths []string, fingerprints []v1alpha1.Fingerprint) {
	earlier := r.evidence.Files
	if len(earlier) > 0 && earlier[0].Node != node && slices.Contains(r.trial.Nodes, earlier[0].Node) {
		return
	}
	r.evidence.Files = nil
	for i, path := range paths {
		file := v1alpha1.FileEvidence{Path: path, Node: node}
		if j := slices.IndexFunc(earlier, func(f v1alpha1.FileEvidence) bool { return f.Path == path && f.Node == node }); j >= 0 {
			file = earlier[j]
		}
		if r.trial.Moment == Before {
			file.Before = fingerprints[i]
		} else {
			file.After = fingerprints[i]
		}
		r.evidence.Files = append(r.evidence.Files, file)
	}
}
