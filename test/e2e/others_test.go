package e2e

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

func withLabel(manifest, label string) string {
	return strings.Replace(manifest, "labels: {", "labels: {"+label+", ", 1)
}

func TestExistingObjects(t *testing.T) {
	live := site("worker", "one")["worker.yaml"]
	t.Run("are adopted with no reboot", func(t *testing.T) {
		t.Parallel()
		c := harness.New(t, sandbox.Options{Topology: small()})
		c.Apply(withLabel(live, "app.kubernetes.io/instance: nodes"))
		c.AwaitPoolsUpdated()
		revision := c.Commit("Begin", files{"prod/worker.yaml": strings.Replace(live, "data:,one", "data:;base64,b25l", 1)})
		r := c.Create("prod", "")
		r.Await(revision, v1alpha1.PhaseComplete)
		if got := r.MachineConfig("50-worker-site").Labels[v1alpha1.OwnerLabel]; got != "prod" {
			t.Errorf("the owner is %q", got)
		}
		r.ExpectReboots(r.Each(1, "worker"))
		r.ExpectTidy()
	})
	t.Run("are given back as they were when their change fails", func(t *testing.T) {
		r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: InPlace}}]")
		r.Apply(live)
		r.AwaitPoolsUpdated()
		revision := r.Push(site("worker", "bad", breaks(simulator.DegradedAfterDrain)))
		timeOutDegraded(r, "worker-0")
		r.Await(revision, v1alpha1.PhaseRolledBack)
		r.Await(r.Push(files{"worker.yaml": ""}), v1alpha1.PhaseComplete)
		if config := r.MachineConfig("50-worker-site"); config == nil || len(config.Labels) != 1 || len(config.Spec.KernelArguments) > 0 {
			t.Errorf("the config is %+v", config)
		}
		r.ExpectReboots(r.Each(1, "worker"))
		r.ExpectTidy()
	})
	t.Run("are refused by name when someone else manages them", func(t *testing.T) {
		r := begin(t, small(), noSoak)
		change := files{}
		for name, label := range map[string]string{
			"flux": "kustomize.toolkit.fluxcd.io/name: infra", "argo": "argocd.argoproj.io/instance: nodes", "other": v1alpha1.OwnerLabel + ": other",
		} {
			change[name+".yaml"] = harness.MachineConfig("50-"+name, "unused", "/etc/"+name, name)
			r.Apply(withLabel(change[name+".yaml"], label))
		}
		r.Await(r.Push(change), v1alpha1.PhaseRejected)
		r.AwaitReason(v1alpha1.ReasonRejected, "prod/flux.yaml", "Flux Kustomization", "Argo CD application nodes", "Rollout other", "perch adopt")
	})
}

func TestTwoRolloutsOnOnePoolTakeTurns(t *testing.T) {
	a := begin(t, small(), "")
	b := a.Begin("other", noSoak)
	first := a.Push(site("worker", "a"))
	awaitSoak(a, "worker")
	second := b.Push(files{"b.yaml": harness.MachineConfig("60-b", "worker", "/etc/b.conf", "b")})
	b.AwaitReason(v1alpha1.ReasonAwaitingTurn, "Rollout prod")
	a.Until("the first has seen that commit too", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Revision != first })
	endSoak(a, "worker")
	a.Await(second, v1alpha1.PhaseComplete)
	b.Await(second, v1alpha1.PhaseComplete)
	a.ExpectReboots(a.Each(2, "worker"))
	a.ExpectTidy()
}

func TestHandEditsAreUndone(t *testing.T) {
	t.Parallel()
	// With test delays, the race would be against a twentieth of a second. The real MCO takes 10.
	delays := simulator.TestDelays()
	delays.Render, delays.Target = 500*time.Millisecond, 500*time.Millisecond
	r := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 1}, Delays: delays}).Begin("prod", noSoak)
	revision := r.Push(site("worker", "one"))
	r.Await(revision, v1alpha1.PhaseComplete)
	restored := func() bool {
		config := r.MachineConfig("50-worker-site")
		return config != nil && len(config.Spec.KernelArguments) == 0 && !r.Pool("worker").Spec.Paused
	}

	r.PatchObject(r.MachineConfig("50-worker-site"), "spec: {kernelArguments: [oops]}")
	r.Eventually("the edit is undone", restored)
	awaitEvent(r, v1alpha1.ReasonDrifted, "MachineConfig 50-worker-site")
	r.Must(r.Client.Delete(t.Context(), r.MachineConfig("50-worker-site")))
	r.Eventually("the deletion is undone", restored)
	r.ExpectTidy()
	r.ExpectReboots(map[string]int{"worker-0": 1})

	// Suspended, Perch lets the edit roll. Resumed, it moves the node back.
	r.Patch("spec: {suspend: true}")
	r.AwaitReason(v1alpha1.ReasonSuspended)
	r.PatchObject(r.MachineConfig("50-worker-site"), "spec: {kernelArguments: [debug]}")
	r.AwaitPoolsUpdated()
	r.Patch("spec: {suspend: false}")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(map[string]int{"worker-0": 3})
	r.ExpectTidy()
	for _, turn := range r.Get().Status.History {
		if turn.Phase == v1alpha1.PhaseRollingBack && turn.Kind == "" {
			t.Errorf("the fleet would take %q for a rollback of the commit", turn.Message)
		}
	}
}

func TestWaitsForAPoolThatIsPausedOrUpdating(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.PatchObject(r.Pool("worker"), "spec: {paused: true}")
	r.Apply(harness.MachineConfig("90-foreign", "worker", "/etc/foreign.conf", "foreign"))
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonPoolPaused, "someone else paused pool worker")
	r.Eventually("the foreign config is rendered", func() bool { return r.Pool("worker").Status.UpdatedMachineCount == 0 })

	unblock := blockDrain(r, "worker-1")
	r.PatchObject(r.Pool("worker"), "spec: {paused: false}")
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "still updating pool worker")
	unblock()
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(2, "worker"))
}

func TestWaitsForADegradedPool(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.Apply(harness.MachineConfig("90-foreign", "worker", "/etc/foreign.conf", "foreign", breaks(simulator.DegradedBeforeDrain)))
	r.Eventually("the pool is degraded", func() bool { return r.Pool("worker").Status.DegradedMachineCount > 0 })
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "already degraded: node worker-0")
	r.Must(r.Client.Delete(t.Context(), r.MachineConfig("90-foreign")))
	r.Await(revision, v1alpha1.PhaseComplete)
}

func TestWaitsForSomeoneElsesFailedKubeletConfig(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: InPlace}}]")
	r.Apply(strings.Replace(harness.KubeletConfig("foreign", harness.WorkerPool, 1), "maxPods: 1", "cgroupDriver: none", 1))
	r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "KubeletConfig foreign failed")
	expectHeld(r)
}

func TestLiftedHoldIsTakenAgain(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: InPlace}}]")
	revision := r.Push(site("worker", "new"))
	awaitSoak(r, "worker")
	r.PatchObject(r.Pool("worker"), "{metadata: {annotations: null}, spec: {paused: false}}")
	awaitEvent(r, v1alpha1.ReasonHoldLifted, "pool worker")
	r.Eventually("the pool is held", func() bool { return r.Pool("worker").Spec.Paused })
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestForeignChangeStartsTheCanaryAgain(t *testing.T) {
	for _, strategy := range []string{"Playground", "InPlace"} {
		t.Run(strategy, func(t *testing.T) {
			r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: "+strategy+"}}]")
			revision := r.Push(site("worker", "new"))
			first := awaitSoak(r, "worker")
			r.Apply(harness.MachineConfig("90-foreign", "worker", "/etc/foreign.conf", "foreign"))
			r.Until("another config soaks", func(rollout *v1alpha1.Rollout) bool {
				return rollout.Status.Phase == v1alpha1.PhaseSoaking && rollout.Status.Stages[0].Hash != first.Hash
			})
			if got := r.File("worker-0", "/etc/foreign.conf"); got != "foreign" {
				t.Errorf("the canary has %q", got)
			}
			expectFile(r, "", map[string]int{"worker-1": 1})
			endSoak(r, "worker")
			r.Await(revision, v1alpha1.PhaseComplete)
			r.ExpectTidy()
		})
	}
}

func TestUpgradeFreesTheMastersAndTheRolloutResumesAfterIt(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {soak: 0s}}]")
	revision := r.Push(files{"worker.yaml": site("worker", "new")["worker.yaml"], "master.yaml": site("master", "new")["master.yaml"]})
	awaitSoak(r, "master")

	simulate(r, func(c *simulator.Cluster) error { return c.BeginUpgrade(t.Context(), "4.22.1") })
	r.AwaitReason(v1alpha1.ReasonClusterUpgrading, "4.22.1")
	expectHeld(r)
	r.AwaitPoolsUpdated()
	expectFile(r, "", r.Each(1, "master"))
	expectFile(r, "new", r.Each(1, "worker"))

	simulate(r, func(c *simulator.Cluster) error { return c.FinishUpgrade(t.Context()) })
	endSoak(r, "master")
	r.Await(revision, v1alpha1.PhaseComplete)
	expectFile(r, "new", r.Each(1, "master"))
}

func TestUpgradeTakesTheRestOfAPromotionAlong(t *testing.T) {
	r := begin(t, small(), noSoak+noonWindow)
	unblock := blockDrain(r, "worker-1")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-1")
	r.Clock.Step(time.Hour)
	unblock()
	r.AwaitReason("WindowClosed")

	// The MCO is upgraded last. Until then, releasing the pool would cost the last worker a reboot of its own.
	simulate(r, func(c *simulator.Cluster) error { return c.BeginUpgrade(t.Context(), "4.22.1") })
	r.AwaitReason(v1alpha1.ReasonClusterUpgrading)
	expectHeld(r, "worker")
	unblock = blockDrain(r, "master-2")
	simulate(r, func(c *simulator.Cluster) error { return c.FinishUpgrade(t.Context()) })
	r.Await(revision, v1alpha1.PhaseComplete)
	expectFile(r, "new", r.Each(1, "worker"))
	unblock()
	r.AwaitPoolsUpdated()
	r.ExpectReboots(map[string]int{"master-0": 1, "master-1": 1, "master-2": 1, "worker-0": 2, "worker-1": 2, "worker-2": 1})
}

func TestUpgradeDissolvesAPlayground(t *testing.T) {
	r := begin(t, small(), "")
	revision := r.Push(site("worker", "new"))
	awaitSoak(r, "worker")
	simulate(r, func(c *simulator.Cluster) error { return c.BeginUpgrade(t.Context(), "4.22.1") })
	awaitNoPlayground(r)
	expectFile(r, "", r.Each(1, "worker"))

	simulate(r, func(c *simulator.Cluster) error { return c.SkewVersions(t.Context()) })
	r.AwaitReason(v1alpha1.ReasonClusterUpgrading)
	simulate(r, func(c *simulator.Cluster) error { return c.FinishUpgrade(t.Context()) })
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectTidy()
}

func TestDeletionTakesBackWhatIsUnverifiedAndLeavesTheRest(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {soak: 0s}}]")
	r.Push(files{"worker.yaml": site("worker", "new")["worker.yaml"], "master.yaml": site("master", "new")["master.yaml"]})
	awaitSoak(r, "master")

	rollout := r.Get()
	r.Must(r.Client.Delete(t.Context(), rollout))
	r.Eventually("the Rollout is gone", func() bool {
		return apierrors.IsNotFound(r.Client.Get(t.Context(), client.ObjectKeyFromObject(rollout), rollout))
	})
	expectFile(r, "", r.Each(1, "master"))
	expectFile(r, "new", r.Each(1, "worker"))
	if config := r.MachineConfig("50-worker-site"); config == nil || config.Labels[v1alpha1.OwnerLabel] != "" {
		t.Errorf("the live config is %+v, want it to stay, with no owner", config)
	}
	var secrets corev1.SecretList
	if r.Must(r.Client.List(t.Context(), &secrets, client.HasLabels{v1alpha1.OwnerLabel})); len(secrets.Items) > 0 {
		t.Errorf("%d stored sets are left", len(secrets.Items))
	}
	r.ExpectTidy()
}

func TestFeatureGateThatFlipsIsAChange(t *testing.T) {
	r := begin(t, small(), noSoak)
	gated := strings.Replace(site("worker", "new")["worker.yaml"], "metadata:", "metadata:\n  annotations: {nodeperch.dev/feature-gate: Shiny}", 1)
	revision := r.Push(files{"worker.yaml": gated})
	off := r.Await(revision, v1alpha1.PhaseComplete)
	if notes := strings.Join(off.Status.Plan.Notes, "\n"); !strings.Contains(notes, "Shiny") || !strings.Contains(notes, "ConfigMap") {
		t.Errorf("the notes are %q, want the gated object and the skipped kind", notes)
	}
	r.ExpectReboots(nil)

	gate := r.State().FeatureGate
	gate.Status.FeatureGates[0].Enabled = append(gate.Status.FeatureGates[0].Enabled, configv1.FeatureGateAttributes{Name: "Shiny"})
	r.Must(r.Client.Status().Update(t.Context(), gate))
	r.Until("the config is rolled out", func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Phase == v1alpha1.PhaseComplete && rollout.Status.Digest != off.Status.Digest
	})
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestAChangeToSkippedNodeConfigurationIsTheFirstNote(t *testing.T) {
	r := begin(t, small(), noSoak)
	profile := func(reserved string) files {
		return files{"gpu.yaml": "{apiVersion: performance.openshift.io/v2, kind: PerformanceProfile, metadata: {name: gpu}, spec: {cpu: {reserved: " + reserved + "}}}"}
	}
	r.Await(r.Push(profile("0-1")), v1alpha1.PhaseComplete)
	r.Await(r.Push(files{"gpu.yaml": "not: [YAML"}), v1alpha1.PhaseRejected)
	notes := r.Await(r.Push(profile("0-3")), v1alpha1.PhaseComplete).Status.Plan.Notes
	if len(notes) == 0 || !strings.Contains(notes[0], "gpu.yaml:1: PerformanceProfile gpu changed") {
		t.Errorf("the notes are %q, want the changed object first", notes)
	}
	r.ExpectReboots(nil)
}
