package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

const (
	guardWorkers = "guard: {pools: [worker], settle: 0s}\nstages: [{pool: worker, canary: {soak: 0s}}]\n"
	onSaturdays  = `windows: [{schedule: "0 2 * * 6", duration: 6h}]` + "\n"
)

// beginGuard returns a Rollout without a repository, whose guard is in force.
func beginGuard(t *testing.T, topology simulator.Topology, spec string) *harness.Rollout {
	t.Parallel()
	return createGuard(harness.New(t, sandbox.Options{Topology: topology}), spec)
}

func createGuard(c *harness.Cluster, spec string) *harness.Rollout {
	rollout := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: "guard"}}
	c.Must(yaml.UnmarshalStrict([]byte(spec), &rollout.Spec))
	c.Must(c.Client.Create(c.T.Context(), rollout))
	r := &harness.Rollout{Cluster: c, Name: rollout.Name}
	awaitIdleGuard(r)
	return r
}

// awaitIdleGuard waits until each guarded pool is held, and its nodes run what it renders.
func awaitIdleGuard(r *harness.Rollout) {
	r.T.Helper()
	r.AwaitPoolsUpdated()
	r.Until("the guard is idle", func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Phase == v1alpha1.PhaseComplete && len(rollout.Status.Guarded) > 0 && !slices.ContainsFunc(rollout.Status.Guarded, func(guard v1alpha1.GuardedPool) bool {
			return guard.Config != r.Pool(guard.Name).Spec.Configuration.Name || guard.Image != r.Image(guard.Name) || guard.Versions == ""
		})
	})
}

// changeByOthers creates a config for the workers, and waits until the guard has seen its render.
func changeByOthers(r *harness.Rollout, name, path string, kernelArguments ...string) {
	r.T.Helper()
	r.Apply(harness.MachineConfig(name, "worker", path, name, kernelArguments...))
	r.Until(name+" is pending", func(rollout *v1alpha1.Rollout) bool {
		guard := rollout.Status.GuardedPool("worker")
		return guard.HasPending() && strings.Contains(fmt.Sprint(guard.Pending.Sources), name)
	})
}

func openWindow(r *harness.Rollout) {
	r.T.Helper()
	r.Clock.SetTime(r.AwaitReason(policy.WindowClosed).Status.Until.Time)
}

func TestAWeekOfChangesByOthersCostsOneReboot(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: small()})
	r := createGuard(c, "guard: {pools: [worker]}\nreport: {branch: perch/status, clusterName: east, url: "+c.Repo.URL+"}\n"+onSaturdays)
	o := operator{r}
	expectHeld(r, "worker")
	o.does("plan --pending", "No changes.")

	changeByOthers(r, "60-first", "/etc/first")
	r.AwaitReason(v1alpha1.ReasonSettling)
	r.Apply(strings.Replace(harness.MachineConfig("60-chart", "worker", "/etc/chart", "from Helm"), "  labels:", "  annotations: {meta.helm.sh/release-name: tuning}\n  labels:", 1))
	for _, name := range []string{"60-third", "60-fourth", "60-fifth"} {
		r.Clock.Step(24 * time.Hour)
		changeByOthers(r, name, "/etc/"+name)
	}
	r.Clock.Step(2 * time.Minute)
	r.AwaitReason(policy.WindowClosed, "2027-03-06T02:00:00Z")
	o.does("status", "Helm release tuning")
	o.does("plan --pending", "+from Helm")
	r.Eventually("the status branch says what is pending, and from whom", func() bool {
		page, _ := r.Repo.Git(t.Context(), "show", "perch/status:clusters/east/guard/README.md")
		return strings.Contains(page, "fifth") && strings.Contains(page, "Helm release tuning") && strings.Contains(page, "The wait ends at 2027-03-06")
	})
	r.ExpectReboots(nil)

	openWindow(r)
	awaitSoak(r, "worker")
	r.ExpectReboots(map[string]int{"worker-0": 1})
	endSoak(r, "worker")
	awaitIdleGuard(r)
	r.ExpectReboots(r.Each(1, "worker"))
	expectHeld(r, "worker")

	t.Log("A change that drains no node waits for no window.")
	r.Clock.Step(48 * time.Hour)
	changeByOthers(r, "60-pull-secret", "/var/lib/kubelet/config.json")
	r.Clock.Step(2 * time.Minute)
	endSoak(r, "worker")
	awaitIdleGuard(r)
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestAFailedChangeByOthersHaltsUntilItIsTakenBack(t *testing.T) {
	r := beginGuard(t, small(), guardWorkers)
	o := operator{r}
	changeByOthers(r, "60-bad", "/etc/bad", breaks(simulator.NotReady))
	timeOutNotReady(r, "worker-0")
	r.AwaitReason(v1alpha1.ReasonFailed, "worker-0", "stays held", "MachineConfig 60-bad added")
	r.ExpectReboots(map[string]int{"worker-0": 2})
	if config := r.MachineConfig("60-bad"); config == nil || config.Generation != 1 {
		t.Errorf("Perch has touched another's config: %v", config)
	}

	o.does("retry", "the change is tried again")
	timeOutNotReady(r, "worker-0")
	r.AwaitReason(v1alpha1.ReasonFailed, "stays held")

	t.Log("Deleting the Rollout does not release the pool onto the failed change.")
	r.Must(r.Client.Delete(t.Context(), r.Get()))
	r.Settle()
	expectHeld(r, "worker")
	r.Must(r.Client.Delete(t.Context(), r.MachineConfig("60-bad")))
	r.Eventually("the Rollout is gone", func() bool {
		return r.Client.Get(t.Context(), client.ObjectKey{Namespace: v1alpha1.Namespace, Name: r.Name}, &v1alpha1.Rollout{}) != nil
	})
	r.ExpectTidy()
	r.ExpectReboots(map[string]int{"worker-0": 4})
}

func TestACommitSharesItsRebootWithAChangeByOthers(t *testing.T) {
	r := begin(t, twoWorkers(), guardWorkers+onSaturdays)
	awaitIdleGuard(r)
	changeByOthers(r, "60-theirs", "/etc/theirs")
	revision := r.Push(site("worker", "ours"))
	r.Await(revision, v1alpha1.PhaseWaiting)
	openWindow(r)
	if sources := r.Await(revision, v1alpha1.PhaseComplete).Status.Plan.Pools[0].Sources; len(sources) != 1 || sources[0].Object != "MachineConfig 60-theirs" {
		t.Errorf("the commit's plan names %v as changed by others", sources)
	}
	awaitIdleGuard(r)
	r.ExpectReboots(r.Each(1, "worker"))

	t.Log("A new pull secret does not wait behind a commit that waits for its window.")
	r.Clock.Step(24 * time.Hour)
	revision = r.Push(site("worker", "later"))
	r.Await(revision, v1alpha1.PhaseWaiting)
	r.Apply(harness.MachineConfig("60-pull-secret", "worker", "/var/lib/kubelet/config.json", "rotated"))
	r.Eventually("the nodes have the secret", func() bool { return r.File("worker-1", "/var/lib/kubelet/config.json") == "rotated" })
	r.Await(revision, v1alpha1.PhaseWaiting)
	r.ExpectReboots(r.Each(1, "worker"))

	t.Log("Removing the guard releases the pool only once that moves no node.")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	changeByOthers(r, "60-last", "/etc/last")
	r.Patch("spec: {guard: null}")
	r.Settle()
	r.Clock.Step(2 * time.Minute)
	r.AwaitReason(policy.WindowClosed)
	expectHeld(r, "worker")
	openWindow(r)
	awaitReleased(r)
	r.ExpectTidy()
	r.ExpectReboots(r.Each(2, "worker"))
}

func TestAGuardBindsOtherRollouts(t *testing.T) {
	guard := beginGuard(t, twoWorkers(), guardWorkers+onSaturdays)
	team := guard.Begin("team", "guard: {pools: [worker, wroker]}\nstages: [{pool: worker, canary: {soak: 0s}}]")
	team.AwaitReason(v1alpha1.ReasonSucceeded, "Rollout guard guards it")
	operator{team}.does("status team", "did you mean worker?")

	changeByOthers(guard, "60-theirs", "/etc/theirs")
	revision := team.Push(site("worker", "ours"))
	team.AwaitReason(policy.WindowClosed, "Rollout guard, which guards pool worker")
	guard.AwaitReason(v1alpha1.ReasonAwaitingTurn, "another Rollout's commit")
	openWindow(team)
	team.Await(revision, v1alpha1.PhaseComplete)
	awaitIdleGuard(guard)
	guard.ExpectReboots(guard.Each(1, "worker"))
	if holder := guard.Pool("worker").Annotations[v1alpha1.HoldAnnotation]; holder != guard.Name {
		t.Errorf("the pool is held by %q, want its guard", holder)
	}
}

func TestAGuardWatchesWhatAnUnpauseHasStarted(t *testing.T) {
	r := beginGuard(t, small(), guardWorkers+onSaturdays)
	pool := &mcfgv1.MachineConfigPool{ObjectMeta: named("worker")}
	changeByOthers(r, "75-remediation", "/etc/remediated", breaks(simulator.NotReady))
	r.AwaitReason(policy.WindowClosed)

	r.StopPerch()
	r.PatchObject(pool, "spec: {paused: false}")
	r.Eventually("the MCO has broken a node", func() bool { return r.Reboots()["worker-0"] == 1 && !policy.Ready(r.Node("worker-0")) })
	r.StartPerch()
	timeOutNotReady(r, "worker-0")
	r.AwaitReason(v1alpha1.ReasonFailed, "stays held", "75-remediation")
	r.ExpectReboots(map[string]int{"worker-0": 2})
	expectHeld(r, "worker")

	t.Log("No node starts while the SR-IOV operator drains the pool.")
	r.PatchObject(pool, "metadata: {annotations: {sriovnetwork.openshift.io/state: Paused}}")
	r.PatchObject(r.MachineConfig("75-remediation"), "spec: {kernelArguments: []}")
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "SR-IOV")
	r.PatchObject(pool, "metadata: {annotations: {sriovnetwork.openshift.io/state: Idle}}")
	openWindow(r)
	awaitIdleGuard(r)
	r.ExpectReboots(map[string]int{"worker-0": 3, "worker-1": 1, "worker-2": 1})
}

func TestAGuardStandsAsideForAnUpgrade(t *testing.T) {
	r := beginGuard(t, twoWorkers(), "guard: {pools: [worker, master], settle: 0s}\n"+onSaturdays)
	r.Apply(harness.MachineConfig("60-theirs", "master", "/etc/theirs", "theirs"))
	r.AwaitReason(policy.WindowClosed)
	operator{r}.does("status", "machine-config is Degraded")
	simulate(r, func(c *simulator.Cluster) error { return c.BeginUpgrade(t.Context(), "4.22.1") })
	r.Eventually("the pools are released", func() bool { return !r.Pool("master").Spec.Paused && !r.Pool("worker").Spec.Paused })
	simulate(r, func(c *simulator.Cluster) error { return c.FinishUpgrade(t.Context()) })
	r.Eventually("the workers are upgraded", func() bool { return r.Reboots()["worker-1"] == 1 })
	awaitIdleGuard(r)
	expectHeld(r, "master", "worker")
}

func TestANewImageUnderAGuard(t *testing.T) {
	t.Parallel()
	c := harness.New(t, sandbox.Options{Topology: twoWorkers()})
	before := c.Layer("worker")
	r := createGuard(c, guardWorkers+onSaturdays)
	r.SetContainerfile("worker", "RUN dnf install -y tmux")
	r.AwaitReason(policy.WindowClosed)
	operator{r}.does("plan --pending", "MachineOSConfig worker")
	if image := machineconfig.Desired(r.Node("worker-0")).Image; image != before {
		t.Errorf("worker-0 is sent to %s outside the window", image)
	}
	openWindow(r)
	awaitIdleGuard(r)
	r.ExpectReboots(r.Each(2, "worker"))
}

func TestAChangeByOthersWithoutAGuardIsNoticed(t *testing.T) {
	r := begin(t, twoWorkers(), onSaturdays)
	unblock := blockDrain(r, "worker-0")
	r.Apply(harness.MachineConfig("60-theirs", "worker", "/etc/theirs", "theirs"))
	awaitEvent(r, v1alpha1.ReasonForeignChange, "spec.guard")
	unblock()
	r.AwaitPoolsUpdated()
	notices := slices.DeleteFunc(r.Settle().Status.History, func(transition v1alpha1.Transition) bool { return transition.Reason != v1alpha1.ReasonForeignChange })
	if len(notices) != 1 {
		t.Errorf("got %d notices, want one for the render", len(notices))
	}
}

func TestAnothersGuardKeepsACommitThatHasDeferredANode(t *testing.T) {
	guard := beginGuard(t, small(), guardWorkers)
	team := guard.Begin("team", "stages: [{pool: worker, canary: {soak: 0s}}]")
	operator{team}.does("skip worker-2", "worker-2")
	team.Await(team.Push(site("worker", "ours")), v1alpha1.PhaseComplete)
	if kept := guard.Settle().Status.GuardedPool("worker"); kept.Config != guard.Pool("worker").Spec.Configuration.Name || kept.HasPending() {
		t.Errorf("the guard has %+v after the commit", kept)
	}
	operator{team}.does("skip --undo worker-2", "worker-2")
	awaitIdleGuard(guard)
	guard.ExpectReboots(guard.Each(1, "worker"))
}

func TestACommitTakesAOneWayChangeAlongOnlyWithApproval(t *testing.T) {
	r := begin(t, twoWorkers(), "guard: {pools: [worker], settle: 0s}\n")
	awaitIdleGuard(r)
	revision := r.Push(site("worker", "ours"))
	awaitSoak(r, "worker")
	r.Apply(strings.Replace(harness.MachineConfig("60-disk", "worker", "/etc/disk", "theirs"), "  labels:",
		"  annotations: {"+v1alpha1.IrreversibleAnnotation+": 'true'}\n  labels:", 1))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "one-way change by others")
	r.Settle()
	r.ExpectReboots(map[string]int{"worker-0": 1})
	r.Steer(v1alpha1.PromoteAnnotation)
	r.Eventually("the canary has both", func() bool { return r.File("worker-0", "/etc/disk") == "theirs" })
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 1})
}

func TestAGuardWatchesAnUnpauseInAnotherPool(t *testing.T) {
	topology := simulator.Topology{Masters: 1, Workers: 2, Pools: []simulator.CustomPool{{Name: "infra", Nodes: 1}}}
	r := beginGuard(t, topology, "guard: {pools: [master, infra], settle: 0s}\nstages: [{pool: master, approval: Manual, canary: {soak: 0s}}]")
	r.Apply(harness.MachineConfig("60-theirs", "master", "/etc/theirs", "theirs"))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	r.Apply(harness.MachineConfig("75-remediation", "infra", "/etc/remediated", "bad", breaks(simulator.NotReady)))
	r.Until("the change is pending", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.GuardedPool("infra").HasPending() })

	r.StopPerch()
	r.PatchObject(&mcfgv1.MachineConfigPool{ObjectMeta: named("infra")}, "spec: {paused: false}")
	r.Eventually("the MCO has broken the node", func() bool { return r.Reboots()["infra-0"] == 1 && !policy.Ready(r.Node("infra-0")) })
	r.StartPerch()
	timeOutNotReady(r, "infra-0")
	r.Eventually("the node is back", func() bool { return r.Reboots()["infra-0"] == 2 && policy.InService(r.Node("infra-0")) })
}
