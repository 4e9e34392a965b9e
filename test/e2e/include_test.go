package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/test/harness"
)

func mirrorSet(mirrors string) string {
	return fmt.Sprintf("{apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, metadata: {name: site}, spec: {imageDigestMirrors: [{source: a.example.com, mirrors: [%s]}]}}",
		mirrors)
}

func liveMirrorSet(r *harness.Rollout) *configv1.ImageDigestMirrorSet {
	r.T.Helper()
	var sets configv1.ImageDigestMirrorSetList
	r.Must(r.Client.List(r.T.Context(), &sets))
	if i := slices.IndexFunc(sets.Items, func(set configv1.ImageDigestMirrorSet) bool { return set.Name == "site" }); i >= 0 {
		return &sets.Items[i]
	}
	return nil
}

func configsOfNodes(r *harness.Rollout) map[string]string {
	configs := map[string]string{}
	for _, node := range r.State().Nodes {
		configs[node.Name] = machineconfig.Desired(node).Config
	}
	return configs
}

func stallRegistries(r *harness.Rollout, pool string) {
	r.T.Helper()
	simulate(r, func(c *simulator.Cluster) error { c.StallRegistries(pool); return nil })
}

func TestAMirrorSetIsTriedInEveryPoolAndStaysWhenItsKindIsLeftOut(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 2, Pools: []simulator.CustomPool{{Name: "infra", Nodes: 1}}}})
	r := c.Begin("prod", "include: [ImageDigestMirrorSet]")
	before := configsOfNodes(r)

	// Until the workers' config is generated, their old render looks current by every other sign.
	stallRegistries(r, machineconfig.Worker)
	revision := r.Push(files{"mirrors.yaml": mirrorSet("m.example.com/a")})
	r.AwaitReason(v1alpha1.ReasonProgressing, "waiting for the MCO to render pool worker")
	r.Clock.Step(time.Hour)
	if stage := r.Settle().Status.Stages[0]; stage.Step != v1alpha1.StepRender || stage.Strategy != v1alpha1.InPlace {
		t.Fatalf("the first stage is at %s with %s, before its config is generated", stage.Step, stage.Strategy)
	}
	expectHeld(r, "infra", "master", "worker")
	stallRegistries(r, "")

	for _, pool := range []string{"worker", "infra", "master"} {
		if stage := awaitSoak(r, pool); len(stage.Canaries) != 1 || pool != "master" && configsOfNodes(r)["master-0"] != before["master-0"] {
			t.Errorf("pool %s has the canaries %q, and the nodes are to run %v", pool, stage.Canaries, configsOfNodes(r))
		}
		endSoak(r, pool)
	}
	expectPassed(r, r.Await(revision, v1alpha1.PhaseComplete), "files", "imagePull", "units")
	for node := range before {
		if text := r.File(node, mco.RegistriesConf); !strings.Contains(text, `location = "m.example.com/a"`) {
			t.Errorf("%s has\n%s", node, text)
		}
	}
	r.ExpectReboots(nil)

	mirrored := configsOfNodes(r)
	r.Patch("spec: {include: null}")
	r.Until("the mirror set is free", func(rollout *v1alpha1.Rollout) bool {
		set := liveMirrorSet(r)
		return set != nil && len(set.Labels)+len(set.Annotations) == 0 && rollout.Status.Run == nil
	})
	r.Await(r.Push(files{"mirrors.yaml": mirrorSet("n.example.com/a")}), v1alpha1.PhaseComplete)
	r.ExpectTidy()
	if got := configsOfNodes(r); fmt.Sprint(got) != fmt.Sprint(mirrored) || liveMirrorSet(r).Generation != 1 {
		t.Errorf("the nodes run %v, want %v and the mirror set as it was", got, mirrored)
	}
}

func TestARollbackTakesBackAMirrorSetWhoseKindWasIncludedLater(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)}
	change := site("worker", "kept")
	change["mirrors.yaml"] = mirrorSet("m.example.com/a")
	revision := o.Push(change)
	skipped := o.Await(revision, v1alpha1.PhaseComplete).Status.Digest
	before := configsOfNodes(o.Rollout)
	o.Patch("spec: {include: [ImageDigestMirrorSet]}")
	o.Until("the mirror set is rolled out", func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Digest != skipped && rollout.Status.Phase == v1alpha1.PhaseComplete
	})
	without := filepath.Join(t.TempDir(), "worker.yaml")
	o.Must(os.WriteFile(without, []byte(site("worker", "other")["worker.yaml"]), 0o600))
	o.does("plan "+without, mco.RegistriesConf)

	o.does("rollback", "going back")
	o.AwaitReason(v1alpha1.ReasonPinned)
	if got := configsOfNodes(o.Rollout); fmt.Sprint(got) != fmt.Sprint(before) || liveMirrorSet(o.Rollout) != nil {
		t.Errorf("the nodes run %v, want %v and no mirror set", got, before)
	}
}

func TestGoingBackFromAnAdoptedMirrorSetRestoresTheHash(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 1}})
	c.Apply(mirrorSet("m.example.com/a"))
	c.Eventually("both nodes have the mirror", func() bool {
		return strings.Contains(c.File("master-0", mco.RegistriesConf), "m.example.com") && strings.Contains(c.File("worker-0", mco.RegistriesConf), "m.example.com")
	})
	c.AwaitPoolsUpdated()
	r := c.Begin("prod", "include: [ImageDigestMirrorSet]")
	before := configsOfNodes(r)

	revision := r.Push(files{"mirrors.yaml": mirrorSet("m.example.com/a, n.example.com/a")})
	awaitSoak(r, "worker")
	r.Eventually("the masters' config is rendered", func() bool { return r.Pool("master").Spec.Configuration.Name != before["master-0"] })

	// The masters never ran the change, but their pool has it until the MCO has generated the old config again.
	stallRegistries(r, machineconfig.Master)
	r.Steer(v1alpha1.AbortAnnotation)
	r.Eventually("the workers are released", func() bool { return !r.Pool("worker").Spec.Paused })
	r.Clock.Step(time.Hour)
	r.Settle()
	expectHeld(r, "master")
	stallRegistries(r, "")

	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.ExpectTidy()
	if got, set := configsOfNodes(r), liveMirrorSet(r); fmt.Sprint(got) != fmt.Sprint(before) || set == nil || len(set.Labels) > 0 {
		t.Errorf("the nodes run %v, want %v; the mirror set is %+v", got, before, set)
	}
}

func restartPolicy(path string) string {
	return "nodeDisruptionPolicy: {files: [{path: " + path + ", actions: [{type: Restart, restart: {serviceName: chronyd.service}}]}]}"
}

func TestThePolicyIsAppliedFirstAndRestoredLast(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 2}})
	live := &operatorv1.MachineConfiguration{ObjectMeta: named("cluster")}
	c.PatchObject(live, "spec: {logLevel: Debug, "+restartPolicy("/etc/other.conf")+"}")
	original := live.DeepCopy()
	expectOriginal := func(when string) {
		t.Helper()
		now := &operatorv1.MachineConfiguration{}
		c.Must(c.Client.Get(t.Context(), client.ObjectKeyFromObject(live), now))
		if now.UID != original.UID || !render.SameSpec(now, original) || now.Spec.LogLevel != operatorv1.Debug || len(now.Labels)+len(now.Annotations) > 0 {
			t.Errorf("%s, the MachineConfiguration is %+v", when, now)
		}
	}
	r := c.Begin("prod", "include: [MachineConfiguration]")
	settings := "{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, metadata: {name: cluster}, spec: {" + restartPolicy("/etc/site.conf") + "}}"
	config := harness.MachineConfig("50-site", "worker", "/etc/site.conf", "one")

	revision := r.Push(files{"policy.yaml": settings, "site.yaml": config})
	awaitSoak(r, "worker")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	expectOriginal("after the abort")
	r.ExpectReboots(nil)

	r.Steer(v1alpha1.RetryAnnotation)
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	expectFile(r, "one", r.Each(1, "worker"))

	t.Log("The nodes go back from a completed change under its policy too.")
	r.SteerTo(r.Get().Status.Good[1].Digest, v1alpha1.RollbackAnnotation)
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "disruption Restart")
	r.Steer(v1alpha1.PromoteAnnotation)
	endSoak(r, "worker")
	r.AwaitReason(v1alpha1.ReasonPinned)
	expectOriginal("after the rollback")
	r.ExpectReboots(nil)

	t.Log("A fix with the same policy ends the rollback.")
	revision = r.Push(files{"site.yaml": harness.MachineConfig("50-site", "worker", "/etc/site.conf", "two")})
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)

	c.PatchObject(live, "spec: {nodeDisruptionPolicy: {sshkey: {actions: [{type: Reboot}]}}}")
	r.Eventually("the hand edit is undone", func() bool { return len(r.State().MachineConfiguration.Spec.NodeDisruptionPolicy.SSHKey.Actions) == 0 })

	r.Await(r.Push(files{"policy.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: gone}}"}), v1alpha1.PhaseComplete)
	expectOriginal("after it has left Git")
	r.ExpectReboots(nil)
	r.ExpectTidy()
}
