package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

// unrelated is a commit that changes the digest, and nothing on any node.
func unrelated(contents string) files { return site("nobody", contents) }

// closed is a window that the test's clock, on a Monday at noon, is outside of.
const closed = "\nwindows: [{schedule: '0 22 * * 6', duration: 4h}]"

func TestACanaryThatIsDeletedWhileUnhealthyFails(t *testing.T) {
	r := begin(t, small(), "")
	revision := r.Push(site("worker", "a"))
	canary := &corev1.Node{ObjectMeta: named(awaitSoak(r, "worker").Canaries[0])}
	r.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{canary.Name}})
	r.AwaitReason(v1alpha1.ReasonProgressing)
	r.Until("the canary is seen NotReady", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Moves[0].Deadline != nil })
	r.PatchObject(canary, "spec: {unschedulable: true}")
	r.Until("the canary is seen cordoned", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Moves[0].Deadline == nil })
	r.Must(r.Client.Delete(t.Context(), canary))

	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.AwaitReason(v1alpha1.ReasonFailed, "deleted while it was unhealthy")
	expectFile(r, "", map[string]int{"worker-1": 0, "worker-2": 0})
}

func TestHealthyCanariesAreReplacedOnlyTwice(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 4}, "")
	revision := r.Push(site("worker", "a"))
	for i := range 3 {
		canary := fmt.Sprint("worker-", i)
		r.AwaitReason(v1alpha1.ReasonProgressing, "watching "+canary)
		r.Must(r.Client.Delete(t.Context(), &corev1.Node{ObjectMeta: named(canary)}))
	}
	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.AwaitReason(v1alpha1.ReasonFailed, "3 canaries of pool worker were deleted")
	expectFile(r, "", map[string]int{"worker-3": 0})
}

func TestAnUnrelatedCommitRestartsNoAbortedChange(t *testing.T) {
	r := begin(t, small(), "")
	aborted := r.Push(site("worker", "a"))
	awaitSoak(r, "worker")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(aborted, v1alpha1.PhaseRolledBack)

	// Neither another config nor another name makes it a new change.
	next := unrelated("x")
	next["worker.yaml"] = harness.MachineConfig("60-renamed", "worker", "/etc/site.conf", "a")
	revision := r.Push(next)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.AwaitReason(v1alpha1.ReasonFailed, "needs `perch retry`", "pool worker")
	r.ExpectReboots(map[string]int{"worker-0": 2})

	r.Steer(v1alpha1.RetryAnnotation)
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
}

func TestAnUnrelatedCommitEndsNoHalt(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"worker-1"}, Contains: "risky"})
	halted := r.Push(site("worker", "risky"))
	timeOutNotReady(r, "worker-1")
	r.Await(halted, v1alpha1.PhaseHalted)
	awaitReboots(r, "worker-1", 2)
	r.Heal()

	revision := r.Push(unrelated("x"))
	r.AwaitReason(v1alpha1.ReasonFailed, revision[:7]+" still has a change that has failed")
	r.Settle()
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 2})
	r.Steer(v1alpha1.RetryAnnotation)
	r.Await(revision, v1alpha1.PhaseComplete)
}

func TestOnlyAFixEndsARollback(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)}
	o.Await(o.Push(site("worker", "one")), v1alpha1.PhaseComplete)
	o.Await(o.Push(site("worker", "two")), v1alpha1.PhaseComplete)
	o.does("rollback", "going back")
	o.AwaitReason(v1alpha1.ReasonPinned)

	// The plan refuses this commit, although it builds.
	refused := site("worker", "three")
	refused["worker.yaml"] += "  fips: true\n"
	if pin := o.Await(o.Push(refused), v1alpha1.PhaseRejected).Status.Pin; pin == nil {
		t.Error("a rejected commit ended the rollback")
	}
	same := unrelated("x")
	same["worker.yaml"] = site("worker", "two")["worker.yaml"]
	o.Await(o.Push(same), v1alpha1.PhaseRolledBack)
	o.ExpectReboots(o.Each(3, "worker"))
	o.Await(o.Push(site("worker", "fixed")), v1alpha1.PhaseComplete)
}

func TestAMisspeltPoolStopsTheRollout(t *testing.T) {
	r := begin(t, small(), "")
	r.Patch("spec: {stages: [{pool: masters, approval: Manual}]}")
	r.AwaitReason(v1alpha1.ReasonUnknownPool, "spec.stages[0]", "did you mean master?")
	r.Patch("spec: {stages: null, windows: [{schedule: '0 25 * * *', duration: 1h}]}")
	r.AwaitReason(v1alpha1.ReasonInvalidSchedule)

	r.Patch("spec: {windows: null, checks: [{name: ntp, pools: [wrker], unit: {name: chronyd.service}}]}")
	r.Await(r.Push(site("worker", "a")), v1alpha1.PhaseWaiting)
	r.AwaitReason(v1alpha1.ReasonUnknownPool, "check ntp", "did you mean worker?")
	r.ExpectTidy()
	r.ExpectReboots(nil)
	r.Patch("spec: {optionalPools: [wrker]}")
	awaitSoak(r, "worker")
}

func TestASuspensionIsNoSoak(t *testing.T) {
	r := begin(t, small(), "")
	r.Push(site("worker", "a"))
	began := awaitSoak(r, "worker").Since
	r.Clock.Step(4 * time.Minute)
	r.Patch("spec: {suspend: true}")
	r.AwaitReason(v1alpha1.ReasonSuspended)
	r.Clock.Step(time.Hour)
	r.Patch("spec: {suspend: false}")
	status := r.Settle().Status
	if want := began.Add(70 * time.Minute); status.Phase != v1alpha1.PhaseSoaking || !status.Until.Time.Equal(want) {
		t.Errorf("it is %s until %v, want it to soak until %v", status.Phase, status.Until, want)
	}
}

func TestSteeringActsOnTheCommitThatWasJustPushed(t *testing.T) {
	o := operator{begin(t, small(), noSoak+closed)}
	previous := o.Push(site("worker", "previous"))
	o.Await(previous, v1alpha1.PhaseWaiting)
	o.PatchObject(&mcfgv1.MachineConfigPool{ObjectMeta: named("worker")}, "spec: {paused: true}")

	_, err := o.Repo.Push(t.Context(), "Break it", files{o.Name + "/worker.yaml": "kind: ["})
	o.Must(err)
	o.isTold("promote --now", "is rejected")
	pushed := o.pushUnannounced("pushed")
	o.isTold("promote --now --revision "+previous, "is at commit "+pushed[:7])
	out := o.does("promote --now", "commit "+pushed[:7]+" may skip the windows")
	if !strings.Contains(out, "pool worker: 3 reboots") || !strings.Contains(out, "It still waits: someone else paused pool worker") {
		t.Errorf("it does not say what is released, or what blocks that:\n%s", out)
	}
	o.PatchObject(&mcfgv1.MachineConfigPool{ObjectMeta: named("worker")}, "spec: {paused: false}")
	o.Await(pushed, v1alpha1.PhaseComplete)
	o.ExpectReboots(o.Each(1, "worker"))
}

func TestTheHistoryNamesTheCommitThatMadeTheChange(t *testing.T) {
	o := operator{begin(t, small(), "")}
	change := o.Push(site("worker", "a"))
	awaitSoak(o.Rollout, "worker")
	later := o.Commit("Another team's commit", files{"apps/README.md": "text"})
	o.Await(later, v1alpha1.PhaseSoaking)
	endSoak(o.Rollout, "worker")
	if origin := last(o.Await(later, v1alpha1.PhaseComplete)).Summary.Origin; origin.Revision != change {
		t.Errorf("the origin is %v, want %s", origin, change)
	}
	o.does("status", "Changed by  "+change[:7])
	if newest := strings.Split(o.does("history", ""), "\n")[1]; !strings.Contains(newest, "  "+change[:7]+"  ") || strings.Contains(newest, "Another team") {
		t.Errorf("the reboots are booked as: %s", newest)
	}
}

// Labels that people have put on pools and configs by hand decide what a commit reaches.
func TestTheCLIPlansAsTheControllerDoes(t *testing.T) {
	o := operator{begin(t, small(simulator.CustomPool{Name: "infra", Nodes: 1}), noSoak)}
	infra := harness.Pool("infra", `node-role.kubernetes.io/infra: ""`)
	o.Await(o.Push(files{"infra.yaml": infra, "worker.yaml": site("worker", "a")["worker.yaml"]}), v1alpha1.PhaseComplete)
	o.Patch("spec: {windows: [{schedule: '0 22 * * 6', duration: 4h}]}")

	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		label := fmt.Sprint("tier-", seed)
		o.PatchObject(&mcfgv1.MachineConfigPool{ObjectMeta: named(pick("infra", "infra", "worker", "master"))}, "metadata: {labels: {"+label+": ''}}")
		commit := files{
			"infra.yaml":   infra + pick("", "  maxUnavailable: 2\n"),
			"kubelet.yaml": harness.KubeletConfig("pods", pick(label, label, harness.WorkerPool, "nowhere"), 300+int(seed)),
			"worker.yaml":  pick(site("worker", "a")["worker.yaml"], site("worker", "a")["worker.yaml"], site("worker", "b")["worker.yaml"], ""),
			"ssh.yaml":     pick("", harness.MachineConfig("50-auth", pick("master", "infra"), "/var/lib/kubelet/config.json", "{}")),
		}
		dir := t.TempDir()
		o.Must(commit.Write(dir))
		var plan struct{ Pools []plannedPool }
		o.Must(json.Unmarshal([]byte(o.does("plan -o json "+dir, "")), &plan))

		revision := o.Push(commit)
		status := o.Until("the commit is planned", func(rollout *v1alpha1.Rollout) bool {
			return rollout.Status.Revision == revision && (rollout.Status.Phase.IsOutcome() || harness.Ready(rollout).Reason == "WindowClosed")
		}).Status
		var controllers []plannedPool
		for _, pool := range status.Plan.Pools {
			controllers = append(controllers, plannedPool{pool.Name, pool.Disruption, pool.Cause, pool.Nodes})
		}
		if !slices.Equal(controllers, plan.Pools) {
			t.Errorf("seed %d (-controller +CLI):\n%s", seed, cmp.Diff(controllers, plan.Pools))
		}
	}
}

type plannedPool struct {
	Name       string
	Disruption v1alpha1.Disruption
	Cause      string
	Nodes      int32
}

// emptyInfraPool leaves worker-0 one commit away from pool infra, whose config has these kernel arguments.
func emptyInfraPool(r *harness.Rollout, arguments ...string) {
	infra := site("infra", "a", arguments...)
	infra["pool.yaml"] = harness.Pool("infra", `tier: "none"`)
	r.Await(r.Push(infra), v1alpha1.PhaseComplete)
	r.PatchObject(&corev1.Node{ObjectMeta: named("worker-0")}, "metadata: {labels: {tier: x}}")
}

func TestAnUnrelatedCommitRepeatsNoFailedChangeOfPools(t *testing.T) {
	r := begin(t, small(), noSoak)
	emptyInfraPool(r, breaks(simulator.NotReady))
	bad := r.Push(files{"pool.yaml": harness.Pool("infra", `tier: "x"`)})
	timeOutNotReady(r, "worker-0")
	r.Await(bad, v1alpha1.PhaseRolledBack)
	r.Await(r.Push(unrelated("x")), v1alpha1.PhaseRolledBack)
	r.ExpectReboots(map[string]int{"worker-0": 2})
}

func TestAnUnrelatedCommitEndsNoRollbackOfPools(t *testing.T) {
	o := operator{begin(t, small(), noSoak)}
	emptyInfraPool(o.Rollout)
	o.Await(o.Push(files{"pool.yaml": harness.Pool("infra", `tier: "x"`)}), v1alpha1.PhaseComplete)
	o.does("rollback", "going back")
	o.AwaitReason(v1alpha1.ReasonPinned)
	o.Await(o.Push(unrelated("x")), v1alpha1.PhaseRolledBack)
	o.ExpectReboots(map[string]int{"worker-0": 2})
}

func TestACanaryStaysOnTrialWhenAnUnrelatedCommitArrives(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, approval: Manual, canary: {soak: 0s}}]")
	r.Push(site("worker", "risky"))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	r.Patch("spec: {windows: [{schedule: '0 22 * * 6', duration: 4h}]}")
	second := r.Push(unrelated("x"))
	r.Await(second, v1alpha1.PhaseWaiting)
	r.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"worker-0"}, Contains: "risky"})
	timeOutNotReady(r, "worker-0")
	r.Await(second, v1alpha1.PhaseRolledBack)
	r.ExpectReboots(map[string]int{"worker-0": 2})
}

func TestAMisspeltPoolStopsNoRollback(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 1}, noSoak)}
	o.Await(o.Push(site("worker", "one")), v1alpha1.PhaseComplete)
	o.Await(o.Push(site("worker", "two")), v1alpha1.PhaseComplete)
	o.Patch("spec: {stages: [{pool: worker, canary: {soak: 0s}}, {pool: wrker}]}")
	o.does("rollback", "going back")
	o.AwaitReason(v1alpha1.ReasonPinned)
}
