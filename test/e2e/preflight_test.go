package e2e

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/apply/check"
	"nodeperch.dev/perch/internal/preflight"
	"nodeperch.dev/perch/internal/sandbox/podrunner"
)

// finds runs perch check, which must fail exactly if it has found a problem.
func (o operator) finds(flags string, wanted ...preflight.Finding) {
	o.T.Helper()
	out, err := o.run("check -o json "+flags, io.Discard)
	var report struct{ Findings []preflight.Finding }
	o.Must(json.Unmarshal([]byte(out), &report))
	isProblem := func(f preflight.Finding) bool { return f.Status == preflight.Problem }
	if (err != nil) != slices.ContainsFunc(wanted, isProblem) {
		o.T.Errorf("perch check %s ended with %v:\n%s", flags, err, out)
	}
	for _, want := range wanted {
		if !slices.ContainsFunc(report.Findings, func(f preflight.Finding) bool {
			return f.Check == want.Check && f.Status == want.Status && strings.Contains(f.Message, want.Message) && (f.Fix != "" || !isProblem(f))
		}) {
			o.T.Errorf("perch check %s did not find %+v:\n%s", flags, want, out)
		}
	}
}

func found(check string, status preflight.Status, text string) preflight.Finding {
	return preflight.Finding{Check: check, Status: status, Message: text}
}

func TestCheckOnASoundCluster(t *testing.T) {
	o := operator{begin(t, small(), "")}
	o.PatchObject(&mcfgv1.MachineConfigPool{ObjectMeta: named("master")}, "spec: {paused: true}")
	o.finds("",
		found("release", preflight.OK, "4.22"), found("crds", preflight.OK, ""), found("rights", preflight.OK, ""),
		found("git", preflight.OK, "the controller fetched"), found("neighbours", preflight.Warning, "paused pool master"),
		found("probe", preflight.OK, "node master-0 of pool master"), found("probe", preflight.OK, "node worker-0 of pool worker"))
	o.finds("--pre --image perch --url "+o.Repo.URL,
		found("rights", preflight.OK, "may install"), found("git", preflight.OK, "this machine fetched"), found("probe", preflight.OK, "pool worker"))
	o.does("check", "ok       probe       it answers on node worker-0 of pool worker\n")
	awaitNoCheckPods(o.Rollout)
	o.ExpectReboots(nil)
}

func TestCheckFindsWhatWouldStallARollout(t *testing.T) {
	o := operator{begin(t, small(), "checks: [{name: errors, prometheus: {query: up, expect: '> 0'}}]")}
	o.Script(podrunner.Script{Pod: func(pod *corev1.Pod) podrunner.Outcome {
		if strings.HasPrefix(pod.Spec.NodeName, "worker") {
			return podrunner.Outcome{Stuck: "CreateContainerError", Message: "no such mount"}
		}
		return podrunner.Outcome{}
	}})
	o.Repo.Stop()
	o.finds("",
		found("probe", preflight.Problem, "pool worker: the probe cannot start: CreateContainerError: no such mount"),
		found("probe", preflight.OK, "pool master"), found("git", preflight.Problem, "cannot fetch"),
		found("prometheus", preflight.Problem, "thanos-querier"))

	// The roles outlast this test's cluster, so the binding is put back.
	binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: check.ProbeNamespace, Name: "perch-checks"}}
	o.PatchObject(binding, "subjects: []")
	defer o.PatchObject(binding, "subjects: [{kind: ServiceAccount, name: perch, namespace: perch-system}]")
	o.StopPerch()
	o.Eventually("the right is gone", func() bool {
		out, _ := o.run("check --timeout 3s", io.Discard)
		return strings.Contains(out, "may not create pods") && strings.Contains(out, "the cluster refuses the probe") && strings.Contains(out, "has not answered")
	})
}
