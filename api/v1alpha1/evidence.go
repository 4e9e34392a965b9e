package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Verdict is what verification concluded.
//
// +kubebuilder:validation:Enum=Pass;Fail;Inconclusive
type Verdict string

const (
	// Pass lets the rollout go on.
	Pass Verdict = "Pass"
	// Fail stops the rollout.
	Fail Verdict = "Fail"
	// Inconclusive makes the rollout wait. The change neither passes nor counts as failed.
	Inconclusive Verdict = "Inconclusive"
)

// FilesCheck names the probe's built-in check of files. Before the change, it has a result only for a canary whose disk does
// not match its config.
const FilesCheck = "files"

// Evidence holds the results of a stage's probe and checks.
type Evidence struct {
	// checks lists the latest result of each check. Before the canaries have the change, it lists only the checks that Perch
	// is still waiting for.
	// +optional
	Checks []CheckResult `json:"checks,omitempty"`
	// files lists the hashes of the first few changed files on one canary. Files that look secret are left out.
	// +optional
	Files []FileEvidence `json:"files,omitempty"`
	// baseline records what was already failing before the change, so that the change is not blamed for it.
	// +optional
	Baseline Baseline `json:"baseline,omitzero"`
	// probed lists the canaries on which the probe has finished in the current round.
	// +optional
	Probed []string `json:"probed,omitempty"`
	// crashes lists how often the services of each canary had crashed when the probe last found that canary sound.
	// +optional
	Crashes []Crashes `json:"crashes,omitempty"`
	// waitingSince is when the present look at the canaries began. The limits on waiting for a unit, an image or the kubelet
	// count from then. It is unset once the look has a verdict.
	// +optional
	WaitingSince *metav1.Time `json:"waitingSince,omitempty"`
	// soaked is true once the soak is over. The probe then runs on each canary a second time, so probed starts empty again.
	// +optional
	Soaked bool `json:"soaked,omitempty"`
	// trial identifies the canary attempt that baseline and files belong to.
	// +optional
	Trial string `json:"trial,omitempty"`
	// round identifies the run of checks that the results belong to. It changes with a new attempt, when the canaries get
	// the change, and when spec.checks is edited.
	// +optional
	Round string `json:"round,omitempty"`
}

// Baseline records what was already failing before a change, so that the change is not blamed for it.
type Baseline struct {
	// nodes lists the canaries that the probe inspected before the change.
	// +optional
	Nodes []NodeBaseline `json:"nodes,omitempty"`
	// failing lists the Prometheus checks that already missed their bounds before the change.
	// +optional
	Failing []string `json:"failing,omitempty"`
}

// NodeBaseline is what the probe found on a node before a change.
type NodeBaseline struct {
	// name is the name of the node.
	Name string `json:"name"`
	// failedUnits lists the systemd units that had already failed, or kept crashing.
	// +optional
	FailedUnits []string `json:"failedUnits,omitempty"`
	// runningServices lists the services that the boot had started, and that were still running.
	// +optional
	RunningServices []string `json:"runningServices,omitempty"`
	// orderingCycles lists the units that were already part of an ordering cycle.
	// +optional
	OrderingCycles []string `json:"orderingCycles,omitempty"`
	// cannotPull is true if the node already failed to pull an image.
	// +optional
	CannotPull bool `json:"cannotPull,omitempty"`
	// kubeletUnreachable is true if the API server already failed to reach the node's kubelet.
	// +optional
	KubeletUnreachable bool `json:"kubeletUnreachable,omitempty"`
}

// Crashes counts the failures after which systemd has restarted the services of one node, within one boot.
type Crashes struct {
	// node is the name of the node.
	// +optional
	Node string `json:"node,omitempty"`
	// bootID identifies the boot.
	BootID string `json:"bootID"`
	// units has the count for each service that has crashed.
	// +optional
	Units map[string]int32 `json:"units,omitempty"`
}

// FileEvidence identifies the contents of a changed file on a node's disk.
type FileEvidence struct {
	// path is the absolute path of the file.
	Path string `json:"path"`
	// node is the node on which the probe read the file.
	Node string `json:"node"`
	// before identifies the file's contents before the change. It is unset if the probe did not run then, as on a new
	// machine.
	// +optional
	Before Fingerprint `json:"before,omitzero"`
	// after identifies the file's contents after the change. It is unset until the probe has run.
	// +optional
	After Fingerprint `json:"after,omitzero"`
}

// Fingerprint identifies a file's contents.
type Fingerprint struct {
	// sha256 is the hash of the file, as sha256sum prints it.
	// +optional
	SHA256 string `json:"sha256,omitempty"`
	// lines is the number of lines in the file, as wc -l prints it.
	// +optional
	Lines int32 `json:"lines,omitempty"`
	// absent is true if the file did not exist.
	// +optional
	Absent bool `json:"absent,omitempty"`
}

// String gives the start of the hash and the line count, for a table.
func (f Fingerprint) String() string {
	switch {
	case f.Absent:
		return "absent"
	case f.SHA256 == "":
		return "not read"
	case f.Lines == 1:
		return fmt.Sprintf("%.12s, 1 line", f.SHA256)
	}
	return fmt.Sprintf("%.12s, %d lines", f.SHA256, f.Lines)
}

// CheckResult is the result of one check, for one node or for the stage as a whole.
type CheckResult struct {
	// name is the check's name.
	Name string `json:"name"`
	// node is the node that the result is about. It is unset for a result about the whole stage.
	// +optional
	Node string `json:"node,omitempty"`
	// verdict is Pass, Fail or Inconclusive. With Inconclusive, the rollout waits, and the change does not count as failed.
	Verdict Verdict `json:"verdict"`
	// message explains the verdict.
	// +optional
	Message string `json:"message,omitempty"`
}
