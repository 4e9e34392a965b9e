package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

func TestCanaryRunsWhatThePoolGetsWithOneRebootANode(t *testing.T) {
	r := begin(t, simulator.Standard(), "report: {branch: perch/status}")
	r.Apply(harness.MachineConfig("90-foreign", "worker", "/etc/b.conf", "foreign"))
	r.AwaitPoolsUpdated()
	worker := r.Pool("worker")

	revision := r.Push(files{
		"a.yaml":       harness.MachineConfig("50-a", "worker", "/etc/a.conf", "a", "a=1"),
		"b.yaml":       harness.MachineConfig("60-b", "worker", "/etc/b.conf", "b", "b=1"),
		"c.yaml":       harness.MachineConfig("99-z", "worker", "/etc/c.conf", "c", "c=1"),
		"kubelet.yaml": harness.KubeletConfig("pods", harness.WorkerPool, 321),
	})
	soaking := r.Await(revision, v1alpha1.PhaseSoaking)
	tried := r.Pool("perch-worker").Spec.Configuration.Name
	if got := r.Node("worker-0").Annotations[machineconfig.CurrentConfig]; got != tried {
		t.Errorf("the canary runs %s, want the playground's %s", got, tried)
	}
	if got := r.Pool("worker").Generation; got != worker.Generation {
		t.Errorf("the worker pool changed during the canary")
	}
	if want := r.Clock.Now().Add(10 * time.Minute); !soaking.Status.Until.Time.Equal(want) {
		t.Errorf("the soak lasts until %s, want %s", soaking.Status.Until, want)
	}

	r.Clock.Step(10 * time.Minute)
	done := r.Await(revision, v1alpha1.PhaseComplete)
	if got := r.Pool("worker").Spec.Configuration.Name; machineconfig.Hash(got) != machineconfig.Hash(tried) {
		t.Errorf("the workers got %s, but the canary ran %s", got, tried)
	}
	r.ExpectReboots(r.Each(2, "worker")) // The first was for the foreign config.
	if done.Status.Reboots != 6 {
		t.Errorf("the status counts %d reboots, want 6", done.Status.Reboots)
	}
	for node := range r.Each(1, "worker") {
		if got := r.File(node, "/etc/b.conf"); got != "foreign" {
			t.Errorf("%s has %q, want the config that sorts later to win", node, got)
		}
		if got := r.File(node, "/etc/kubernetes/kubelet.conf"); !strings.Contains(got, "321") {
			t.Errorf("%s has kubelet config %q", node, got)
		}
	}
	r.ExpectTidy()

	r.Until("all is reported", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Reported == last(done).Sequence })
	log, err := r.Repo.Log(t.Context(), "perch/status")
	r.Must(err)
	if got := log[len(log)-1]; !strings.Contains(got, "Complete") || !strings.Contains(got, revision[:7]) {
		t.Errorf("the last status commit is %q", got)
	}
}

func TestBadCommitTouchesOneNodeAndNoObjectOfThePool(t *testing.T) {
	r := begin(t, simulator.Standard(), noSoak)
	before := versions(r)

	revision := r.Push(site("worker", "bad", breaks(simulator.NotReady)))
	timeOutNotReady(r, "worker-0")
	rolledBack := r.Await(revision, v1alpha1.PhaseRolledBack)

	if got, want := harness.Ready(rolledBack).Message, "node worker-0 was still NotReady after 45m0s"; !strings.HasPrefix(got, want) {
		t.Errorf("the message is %q, want it to start with %q", got, want)
	}
	r.ExpectReboots(map[string]int{"worker-0": 2})
	if diff := cmp.Diff(before, versions(r)); diff != "" {
		t.Errorf("objects changed (-before +after):\n%s", diff)
	}
	if got := r.File("worker-0", "/etc/site.conf"); got != "" {
		t.Errorf("the canary still has %q", got)
	}
	r.ExpectTidy()

	// The digest has failed, whatever commit it comes in.
	r.Await(r.Commit("Document it", files{"README.md": "hello"}), v1alpha1.PhaseRolledBack)
	r.Settle()
	r.ExpectReboots(map[string]int{"worker-0": 2})
}

func TestNothingMovesUntilTheWindowOpens(t *testing.T) {
	r := begin(t, simulator.Standard(), noSoak+`windows: [{schedule: "0 22 * * 1-5", duration: 6h, timeZone: Europe/Berlin}]`)
	before := versions(r)

	revision := r.Push(site("worker", "new"))
	waiting := r.AwaitReason(policy.WindowClosed, "2027-03-01T21:00:00Z")
	opening := waiting.Status.Until.Time
	r.Clock.SetTime(opening.Add(-time.Second))
	r.Settle()
	r.ExpectReboots(nil)
	if diff := cmp.Diff(before, versions(r)); diff != "" {
		t.Errorf("objects changed (-before +after):\n%s", diff)
	}

	r.Clock.SetTime(opening)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
	r.ExpectTidy()
}

func TestCommitsThatChangeNoNode(t *testing.T) {
	r := begin(t, simulator.Standard(), noSoak)
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
	r.Patch(`spec: {windows: [{schedule: "0 22 * * *", duration: 1h}]}`)
	before := versions(r)

	r.Await(r.Commit("Document it", files{"README.md": "hello"}), v1alpha1.PhaseComplete)
	reencoded := strings.Replace(site("worker", "new")["worker.yaml"], "data:,new", "data:;base64,bmV3", 1)
	r.Await(r.Push(files{"worker.yaml": reencoded}), v1alpha1.PhaseComplete)
	annotated := strings.Replace(reencoded, "metadata:", "metadata:\n  annotations: {team: ops}", 1)
	r.Await(r.Push(files{"worker.yaml": annotated}), v1alpha1.PhaseComplete)
	if got := r.MachineConfig("50-worker-site").Annotations["team"]; got != "ops" {
		t.Errorf("the annotation is %q", got)
	}
	if diff := cmp.Diff(before, versions(r)); diff != "" {
		t.Errorf("objects changed (-before +after):\n%s", diff)
	}

	// A new name changes the merge order, and with it the hash, but no byte on a node.
	r.Await(r.Push(files{"worker.yaml": strings.Replace(reencoded, "50-worker-site", "99-worker-zzz", 1)}), v1alpha1.PhaseComplete)
	if r.MachineConfig("50-worker-site") != nil {
		t.Error("the old name was not pruned")
	}
	r.ExpectReboots(r.Each(1, "worker"))
	r.ExpectTidy()
}

func TestRejectedCommitChangesNothing(t *testing.T) {
	r := begin(t, simulator.Standard(), noSoak)
	before := versions(r)
	decimal := strings.Replace(site("worker", "x")["worker.yaml"], "0644", "644", 1)
	rejected := r.Await(r.Push(files{"worker.yaml": decimal}), v1alpha1.PhaseRejected)

	if got := harness.Ready(rejected).Message; !strings.Contains(got, "prod/worker.yaml:12") || !strings.Contains(got, "0644") {
		t.Errorf("the message is %q, want the file, line and fix", got)
	}
	if diff := cmp.Diff(before, versions(r)); diff != "" {
		t.Errorf("objects changed (-before +after):\n%s", diff)
	}
}

func TestOnlyTheRolloutsOwnObjectsArePruned(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 3, Workers: 2}, noSoak)
	r.Apply(harness.MachineConfig("90-foreign", "worker", "/etc/foreign.conf", "foreign"))
	r.AwaitPoolsUpdated()
	r.Await(r.Push(files{
		"kept.yaml":    harness.MachineConfig("50-kept", "worker", "/etc/kept.conf", "kept"),
		"gone.yaml":    harness.MachineConfig("50-gone", "worker", "/etc/gone.conf", "gone"),
		"kubelet.yaml": harness.KubeletConfig("pods", harness.WorkerPool, 321),
	}), v1alpha1.PhaseComplete)
	r.Await(r.Push(files{"gone.yaml": "", "kubelet.yaml": ""}), v1alpha1.PhaseComplete)

	for name, want := range map[string]bool{"90-foreign": true, "50-kept": true, "50-gone": false, "99-worker-generated-kubelet": false} {
		if got := r.MachineConfig(name) != nil; got != want {
			t.Errorf("MachineConfig %s exists: %t, want %t", name, got, want)
		}
	}
	if got := r.File("worker-1", "/etc/gone.conf"); got != "" {
		t.Errorf("a node still has %q", got)
	}
	r.ExpectReboots(r.Each(3, "worker"))
	r.ExpectTidy()
}

func TestPoolThatInheritsIsHeldAndMovedInItsTurn(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 3, Workers: 2, Pools: []simulator.CustomPool{{Name: "infra", Nodes: 2}}}, "stages: [{pool: worker, canary: {soak: 0s}}]")
	revision := r.Push(site("worker", "new"))

	awaitSoak(r, "infra")
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 1, "infra-0": 1})
	expectHeld(r, "infra")

	r.Clock.Step(10 * time.Minute)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker", "infra"))
	r.ExpectTidy()
}
