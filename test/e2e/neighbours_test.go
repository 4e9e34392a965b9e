package e2e

import (
	"strings"
	"testing"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/migrate"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render/release"
	"nodeperch.dev/perch/test/harness"
)

const tunedMark = "metadata: {annotations: {tuned.openshift.io/generated-by-controller-version: v4}}"

func TestTheNodeTuningOperatorRulesOutAPlayground(t *testing.T) {
	r := begin(t, small(), "")
	r.Apply(harness.MachineConfig("50-tuned-worker", "worker", "/etc/tuned.conf", "x"))
	r.PatchObject(&mcfgv1.MachineConfig{ObjectMeta: named("50-tuned-worker")}, tunedMark)
	r.AwaitPoolsUpdated()

	r.Push(site("worker", "a"))
	if stage := awaitSoak(r, "worker"); stage.Strategy != v1alpha1.InPlace || !strings.Contains(stage.Note, "Node Tuning Operator") {
		t.Errorf("the strategy is %s, because %q", stage.Strategy, stage.Note)
	}
	expectHeld(r, "worker")
}

func TestOperatorsKeepTheirConfigs(t *testing.T) {
	r := begin(t, small(), noSoak)
	// An earlier import took the config, and the operator goes on writing it.
	tuned := files{"tuned.yaml": harness.MachineConfig("50-tuned-infra", "infra", "/etc/tuned.conf", "x")}
	r.Await(r.Push(tuned), v1alpha1.PhaseComplete)
	r.PatchObject(&mcfgv1.MachineConfig{ObjectMeta: named("50-tuned-infra")}, tunedMark+"\nspec: {kernelArguments: [skew_tick=1]}")
	r.Apply(harness.MachineConfig("75-audit", "infra", "/etc/audit.conf", "x"))
	r.PatchObject(&mcfgv1.MachineConfig{ObjectMeta: named("75-audit")}, `metadata: {annotations: {compliance.openshift.io/remediation: ""}}`)
	r.Apply(harness.MachineConfig("00-infra-ovs-hw-offload", "infra", "/etc/offload.conf", "x"))
	if own, _ := migrate.Own(r.State(), false); own.Len() > 0 {
		t.Errorf("an import would take %v", own.Index())
	}

	r.Await(r.Push(site("worker", "a")), v1alpha1.PhaseRejected)
	r.AwaitReason(v1alpha1.ReasonRejected, "tuned.yaml", "managed by the Node Tuning Operator")
	r.Await(r.Push(files{"tuned.yaml": ""}), v1alpha1.PhaseComplete)
	if config := r.MachineConfig("50-tuned-infra"); config == nil || len(config.Spec.KernelArguments) != 1 {
		t.Errorf("the operator's config was removed or reverted: %v", config)
	}
}

func TestCanariesAreProtectedFromTheAutoscaler(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {nodes: 3}}]")
	theirs := map[string]string{"worker-0": "", "worker-1": "true", "worker-2": "false"}
	for _, name := range []string{"worker-1", "worker-2"} {
		r.PatchObject(&corev1.Node{ObjectMeta: named(name)}, `metadata: {annotations: {`+v1alpha1.ScaleDownDisabledAnnotation+`: "`+theirs[name]+`"}}`)
	}
	revision := r.Push(site("worker", "a"))
	awaitSoak(r, "worker")
	for name := range theirs {
		if got := r.Node(name).Annotations[v1alpha1.ScaleDownDisabledAnnotation]; got != "true" {
			t.Errorf("during the soak, %s has %q", name, got)
		}
	}
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	for name, want := range theirs {
		if marks := r.Node(name).Annotations; marks[v1alpha1.ScaleDownDisabledAnnotation] != want || marks[v1alpha1.ProtectedAnnotation] != "" {
			t.Errorf("afterwards, %s has %v, want %q and no mark of Perch's", name, marks, want)
		}
	}
}

func TestNewMachinesOnBareMetal(t *testing.T) {
	r := begin(t, small(), "")
	var sets machinev1beta1.MachineSetList
	r.Must(r.Client.List(t.Context(), &sets))
	model := &sets.Items[0]
	r.PatchObject(model, `
metadata: {annotations: {capacity.cluster-autoscaler.kubernetes.io/labels: kubernetes.io/arch=arm64, machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "9"}}
spec: {template: {spec: {providerSpec: {value: {userDataSecret: null, userData: {name: worker-user-data-managed, namespace: openshift-machine-api}}}}}}`)
	r.Patch("spec: {stages: [{pool: worker, canary: {machineSet: " + model.Name + "}}]}")

	r.Push(site("worker", "a"))
	if canary := awaitSoak(r, "worker").Canaries[0]; r.File(canary, "/etc/site.conf") != "a" {
		t.Errorf("the new machine %s did not boot the change", canary)
	}
	clone := &machinev1beta1.MachineSet{}
	r.Must(r.Client.Get(t.Context(), client.ObjectKey{Namespace: model.Namespace, Name: "perch-worker"}, clone))
	if marks := clone.Annotations; marks["capacity.cluster-autoscaler.kubernetes.io/labels"] != "kubernetes.io/arch=arm64" ||
		marks["machine.openshift.io/cluster-api-autoscaler-node-group-max-size"] != "" {
		t.Errorf("the clone has the annotations %v", marks)
	}
}

// On 4.18, another team's wasm is valid, and an image in a config that sorts first is not the pool's, so it must not be the canary's.
func TestAnOlderReleaseHasItsOwnRules(t *testing.T) {
	t.Parallel()
	options := sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 2}, Options: controlplane.Options{Release: release.Release{Major: 4, Minor: 18}}}
	r := harness.New(t, options).Begin("prod", noSoak)
	r.Apply(harness.MachineConfig("00-theirs", "worker", "/etc/theirs", "x") + "  extensions: [wasm]\n  osImageURL: registry.example.com/other\n")
	r.AwaitPoolsUpdated()

	rollout := r.Await(r.Push(site("worker", "a")), v1alpha1.PhaseComplete)
	if stage := rollout.Status.Stages[0]; stage.Strategy != v1alpha1.Playground {
		t.Errorf("the strategy is %s, because %q", stage.Strategy, stage.Note)
	}
	r.ExpectReboots(r.Each(2, "worker"))
}
