package probe

import (
	"encoding/json"
	"fmt"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
)

const (
	// maxReportBytes is what the kubelet keeps of a container's termination message. A report
	// travels that way so that the probe needs neither a token nor a connection.
	maxReportBytes = 4096
	// MaxFingerprints is the most fingerprints that a request may ask for. The limit leaves room in the report for the
	// findings.
	MaxFingerprints = 16
)

// Report is the probe's answer. Its lists follow the order of the request.
type Report struct {
	Fingerprints []v1alpha1.Fingerprint `json:"fingerprints,omitempty"`
	// Baseline and Drift are only set before the change. Drift says how the disk differs from the node's present config.
	Baseline v1alpha1.NodeBaseline `json:"baseline,omitzero"`
	Drift    string                `json:"drift,omitempty"`
	// Crashes is for the next look to compare with.
	Crashes v1alpha1.Crashes `json:"crashes,omitzero"`
	// Findings is only set after the change. It has one for the files, one for the units, and then one for each check.
	Findings []Finding `json:"findings,omitempty"`
}

// Finding is a verdict with its reason.
type Finding struct {
	Verdict v1alpha1.Verdict `json:"v"`
	Message string           `json:"m,omitempty"`
}

// Pass returns a finding that lets the rollout go on.
func Pass(format string, args ...any) Finding {
	return Finding{v1alpha1.Pass, fmt.Sprintf(format, args...)}
}

// Fail returns a finding that stops the rollout.
func Fail(format string, args ...any) Finding {
	return Finding{v1alpha1.Fail, fmt.Sprintf(format, args...)}
}

// Inconclusive returns a finding that makes the rollout wait.
func Inconclusive(format string, args ...any) Finding {
	return Finding{v1alpha1.Inconclusive, fmt.Sprintf(format, args...)}
}

// encode shortens the messages until the report fits. It never drops a verdict or a part of the baseline.
func (r Report) encode() ([]byte, error) {
	for length := 256; ; length /= 2 {
		for i := range r.Findings {
			r.Findings[i].Message = fmt.Sprintf("%.*s", length, r.Findings[i].Message)
		}
		r.Drift = fmt.Sprintf("%.*s", max(length, 64), r.Drift)
		encoded, err := json.Marshal(r)
		if err != nil || len(encoded) <= maxReportBytes {
			return encoded, err
		}
		if length == 0 {
			return nil, fmt.Errorf("%d units have failed already, too many to keep apart from new ones; run systemctl reset-failed on the node", max(len(r.Baseline.FailedUnits), len(r.Crashes.Units)))
		}
	}
}

// firstFew joins the start of a list, and counts the rest.
func firstFew(items []string, separator string) string {
	const few = 3
	if len(items) <= few {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:few], separator), separator, len(items)-few)
}
