package check

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/policy"
)

// look is all that Perch sees of a canary at one time.
type look struct {
	node   string
	report probe.Report
	// pull and kubelet are tried from outside the node.
	pull, kubelet attempt
}

// lookMeta names the pods of a look. Those of the look at the start of the soak may still be there, with their reports.
func (r *round) lookMeta(check, node string) metav1.ObjectMeta {
	meta := r.workloadMeta(ProbeNamespace, check, node)
	if r.trial.Soaked {
		meta.Name += "-soaked"
	}
	return meta
}

// probeNode starts the pods of a look at a canary, or records what they have found.
func (r *round) probeNode(ctx context.Context, node string) error {
	change, err := r.change()
	if err != nil {
		return err
	}
	seen, baseline := look{node: node}, cmp.Or(r.baselineOf(node), &v1alpha1.NodeBaseline{})
	seen.pull.failedBefore, seen.kubelet.failedBefore = baseline.CannotPull, baseline.KubeletUnreachable
	if change.AffectsPulls() && r.probeImage != "" && !baseline.CannotPull {
		if seen.pull, err = r.pullImage(ctx, node); err != nil {
			return err
		}
	}
	outcome, err := r.runOnNode(ctx, nodePod{r.lookMeta(ProbeCheck, node), ProbeProgram, node, func() ([]byte, error) {
		return host.EncodeRequest(r.request(node, change))
	}})
	if err != nil || outcome.ended == nil {
		r.recordWait(node, outcome)
		return err
	}
	if !baseline.KubeletUnreachable {
		seen.kubelet = r.kubelets.poll(ctx, outcome.ended)
	}
	switch {
	case json.Unmarshal([]byte(outcome.report), &seen.report) != nil || !r.isCompleteReport(seen.report, change):
		r.record(ProbeCheck, node, probe.Inconclusive(noValidReport))
		r.keepFor(outcome.ended, retryInterval)
	case seen.pull.pending || seen.kubelet.pending:
		r.recordWait(node, podOutcome{})
		r.keepFor(outcome.ended, probeDeadline)
	case r.recordLook(seen, change):
		r.keepUntilStored(outcome.ended)
	default:
		r.keepFor(outcome.ended, retryInterval)
	}
	return nil
}

const noValidReport = "the probe left no valid report; use the controller's version as --probe-image"

func (r *round) request(node string, change change) probe.Request {
	request := probe.Request{Fingerprint: change.shown, EvenIfPrivate: change.listed, Release: r.trial.Release}
	if r.trial.Moment == Before {
		return request
	}
	request.Expect = expectation(r.trial.Rollout, r.waited())
	request.Expect.Change, request.Expect.Baseline, request.Expect.Checks = change.DiskChange, r.baselineOf(node), r.trial.nodeChecks()
	if i := slices.IndexFunc(r.evidence.Crashes, func(crashes v1alpha1.Crashes) bool { return crashes.Node == node }); i >= 0 {
		request.Expect.Crashes = r.evidence.Crashes[i]
	}
	return request
}

// expectation returns one with a Rollout's limits on waiting for units.
func expectation(rollout *v1alpha1.Rollout, waited time.Duration) *probe.Expectation {
	timeout := rollout.Spec.NodeTimeout.Value()
	return &probe.Expectation{Waited: waited, RestartLimit: policy.Grace(timeout), StartLimit: timeout}
}

// waited returns for how long the present look has gone without a verdict.
func (r *round) waited() time.Duration {
	if r.evidence.WaitingSince == nil {
		return 0
	}
	return r.now.Sub(r.evidence.WaitingSince.Time)
}

// recordWait says why a canary has no report yet. If the probe ran there before the change and no longer does, the change is at fault.
func (r *round) recordWait(node string, outcome podOutcome) {
	switch timeout := r.trial.Rollout.Spec.NodeTimeout.Value(); {
	case outcome.nodeAtFault && r.baselineOf(node) != nil && r.waited() >= timeout:
		r.record(ProbeCheck, node, probe.Fail("for %s since the change, %s", timeout, outcome.problem))
	case outcome.problem != "":
		r.record(ProbeCheck, node, probe.Inconclusive("%s", outcome.problem))
	case !r.repeatProbeResults(node): // The message of an earlier run stays, so that the status does not flap.
		r.record(ProbeCheck, node, probe.Inconclusive("waiting for the probe"))
	}
}

// isCompleteReport reports whether the probe's report has a valid entry for everything in the request.
func (r *round) isCompleteReport(report probe.Report, change change) bool {
	return len(report.Fingerprints) == len(change.shown) && (r.trial.Moment == Before || hasFindings(report, len(r.findingNames())))
}

func hasFindings(report probe.Report, count int) bool {
	verdicts := []v1alpha1.Verdict{v1alpha1.Pass, v1alpha1.Fail, v1alpha1.Inconclusive}
	return len(report.Findings) == count &&
		!slices.ContainsFunc(report.Findings, func(found probe.Finding) bool { return !slices.Contains(verdicts, found.Verdict) })
}

// recordLook returns false if the canary must be looked at again.
func (r *round) recordLook(seen look, change change) (final bool) {
	if drift := seen.report.Drift; drift != "" {
		r.record(v1alpha1.FilesCheck, seen.node, driftFinding(drift))
		return false
	}
	r.recordFingerprints(seen.node, change.shown, seen.report.Fingerprints)
	if r.trial.Moment == Before {
		baseline := seen.report.Baseline
		baseline.Name, baseline.CannotPull, baseline.KubeletUnreachable = seen.node, seen.pull.failure != "", seen.kubelet.failure != ""
		r.evidence.Baseline.Nodes = append(r.evidence.Baseline.Nodes, baseline)
	} else if !r.recordFindings(seen) {
		return false
	}
	seen.report.Crashes.Node = seen.node
	r.evidence.Crashes = append(slices.DeleteFunc(r.evidence.Crashes, func(crashes v1alpha1.Crashes) bool { return crashes.Node == seen.node }), seen.report.Crashes)
	return true
}

func driftFinding(drift string) probe.Finding {
	return probe.Inconclusive("before the change, %s; the MCO's daemon refuses to update such a node until that is put back", drift)
}

func (r *round) recordFindings(seen look) (final bool) {
	verdicts := map[v1alpha1.Verdict]bool{}
	for i, name := range r.findingNames() {
		found := seen.report.Findings[i]
		if verdicts[found.Verdict] = true; found.Verdict != v1alpha1.Pass {
			r.record(name, seen.node, found)
		}
	}
	verdicts[r.recordAttempt(pullResult, seen.node, seen.pull, "pulls an image from its registry")] = true
	verdicts[r.recordAttempt(kubeletResult, seen.node, seen.kubelet, "the API server reaches the kubelet")] = true
	if final = verdicts[v1alpha1.Fail] || !verdicts[v1alpha1.Inconclusive]; final {
		r.evidence.Probed = append(r.evidence.Probed, seen.node)
	}
	return final
}

// recordAttempt blames the change only for a failure that lasts, since registries and networks have outages of their own.
func (r *round) recordAttempt(name, node string, tried attempt, success string) v1alpha1.Verdict {
	var found probe.Finding
	switch limit := policy.Grace(r.trial.Rollout.Spec.NodeTimeout.Value()); {
	case tried.failedBefore:
		found = probe.Pass("not checked, because this failed before the change too")
	case tried.worked:
		found = probe.Pass("%s", success)
	case tried.failure != "" && r.waited() >= limit:
		found = probe.Fail("for %s since the change: %s", limit, tried.failure)
	case tried.failure != "":
		found = probe.Inconclusive("%s", tried.failure)
	default:
		return ""
	}
	r.record(name, node, found)
	return found.Verdict
}
