package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

func TestDegradedCanaryIsRescued(t *testing.T) {
	for _, strategy := range []string{"Playground", "InPlace"} {
		for _, effect := range []simulator.Effect{simulator.DegradedBeforeDrain, simulator.DegradedAfterDrain} {
			t.Run(fmt.Sprint(strategy, effect), func(t *testing.T) {
				r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: "+strategy+"}}]")
				hash := r.Pool("worker").Spec.Configuration.Name
				bad := site("worker", "bad", breaks(effect))
				bad["kubelet.yaml"] = harness.KubeletConfig("pods", harness.WorkerPool, 321)
				revision := r.Push(bad)
				timeOutDegraded(r, "worker-0")
				r.Await(revision, v1alpha1.PhaseRolledBack)
				r.AwaitReason(v1alpha1.ReasonFailed, "node worker-0 was still Degraded")
				if got := r.Pool("worker").Spec.Configuration.Name; got != hash || r.Node("worker-0").Spec.Unschedulable {
					t.Errorf("the pool is on %s, want %s, with the canary uncordoned", got, hash)
				}
				r.ExpectReboots(nil)
				r.ExpectTidy()
			})
		}
	}
}

func TestFailuresDuringTheSoak(t *testing.T) {
	for name, test := range map[string]struct {
		strike func(*harness.Rollout)
		want   string
	}{
		"NotReady": {func(r *harness.Rollout) {
			r.Fail(simulator.Fault{Effect: simulator.NotReady, Path: "/etc/site.conf"})
			r.AwaitReason(v1alpha1.ReasonProgressing, "worker-0 is NotReady")
			r.Clock.Step(5 * time.Minute)
		}, "still NotReady after 5m0s"},
		"crashing pod": {func(r *harness.Rollout) { r.Fail(simulator.Fault{Effect: simulator.CrashLoop, Path: "/etc/site.conf"}) }, "keeps restarting"},
		"operator": {func(r *harness.Rollout) {
			simulate(r, func(c *simulator.Cluster) error { return c.SetOperatorDegraded(r.T.Context(), "network", true) })
			r.Until("it is noticed", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Stages[0].DegradedSince != nil })
			r.Clock.Step(5 * time.Minute)
		}, "ClusterOperator network became Degraded"},
	} {
		t.Run(name, func(t *testing.T) {
			// The window is shut by then, which must not keep a failed node from being rescued.
			r := begin(t, small(), `windows: [{schedule: "0 12 * * *", duration: 5m}]`)
			revision := r.Push(site("worker", "new"))
			awaitSoak(r, "worker")
			r.Clock.Step(6 * time.Minute)
			test.strike(r)
			r.Await(revision, v1alpha1.PhaseRolledBack)
			r.AwaitReason(v1alpha1.ReasonFailed, test.want)
			r.ExpectReboots(map[string]int{"worker-0": 2})
			r.ExpectTidy()
		})
	}
}

func TestBlipStartsTheSoakAgain(t *testing.T) {
	r := begin(t, small(), "")
	revision := r.Push(site("worker", "new"))
	awaitSoak(r, "worker")
	r.Clock.Step(9 * time.Minute)
	r.Fail(simulator.Fault{Effect: simulator.NotReady, Path: "/etc/site.conf"})
	r.AwaitReason(v1alpha1.ReasonProgressing, "worker-0 is NotReady")
	r.Heal()
	if end := r.Await(revision, v1alpha1.PhaseSoaking).Status.Until; end.Sub(r.Clock.Now()) != 10*time.Minute {
		t.Errorf("the soak ends at %s, want a whole one from %s", end, r.Clock.Now())
	}
}

func TestAnUnhealthyNodeKeepsTheOthersFromStarting(t *testing.T) {
	r := begin(t, simulator.Standard(), noSoak)
	r.PatchObject(r.Pool("worker"), "spec: {maxUnavailable: 2}")
	r.Fail(simulator.Fault{Effect: simulator.DegradedBeforeDrain, Nodes: []string{"worker-1"}, Path: "/etc/site.conf"})
	r.Push(site("worker", "new"))
	r.Until("only the canary and the unhealthy node are left", func(rollout *v1alpha1.Rollout) bool {
		return len(rollout.Status.Moves) == 2 && rollout.Status.Stages[0].Updated == 2 && rollout.Status.Moves[1].Node == "worker-1"
	})
	r.Settle()
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-3": 1})
}

func TestWhatWasBrokenBeforeIsNoFailure(t *testing.T) {
	r := begin(t, small(), noSoak)
	simulate(r, func(c *simulator.Cluster) error { return c.SetOperatorDegraded(t.Context(), "network", true) })
	r.Fail(simulator.Fault{Effect: simulator.CrashLoop, Nodes: []string{"worker-0"}})
	r.Eventually("the pod has crashed", func() bool {
		var pods corev1.PodList
		r.Must(r.Client.List(t.Context(), &pods, client.MatchingFields{"spec.nodeName": "worker-0"}))
		return pods.Items[0].Status.ContainerStatuses[0].RestartCount > 1
	})
	r.Await(r.Push(site("worker", "new")), v1alpha1.PhaseComplete)
}

func TestBlockedDrainIsInconclusiveAndNamesThePod(t *testing.T) {
	t.Parallel()
	// The daemon gives up on the drain, and stays Degraded through the update that follows.
	delays := simulator.TestDelays()
	delays.DrainLimit = 300 * time.Millisecond
	r := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 1}, Delays: delays}).Begin("prod", noSoak)
	unblock := forbidEviction(r, "worker-0")
	revision := r.Push(site("worker", "new"))
	r.Eventually("the daemon gives up", func() bool { return policy.Degraded(r.Node("worker-0")) })
	r.Clock.Step(5 * time.Hour)
	r.AwaitReason(v1alpha1.ReasonInconclusive, "default/db-worker-0")
	unblock()
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
}

// Without the probe, Perch cannot call the drain back.
func TestAbortInMidDrain(t *testing.T) {
	r := begin(t, small(), noSoak+"probe: false")
	unblock := blockDrain(r, "worker-0")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-0")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRollingBack)
	if r.Settle(); r.Pool("perch-worker") == nil {
		t.Fatal("the playground is gone, with the config that the daemon has started on")
	}
	unblock()
	r.Await(revision, v1alpha1.PhaseRolledBack)
	expectFile(r, "", r.Each(1, "worker"))
	r.ExpectReboots(map[string]int{"worker-0": 2})
	r.ExpectTidy()
}

func TestRestoreThatTheMCOMissesKeepsTheHoldAndSaysWhatToDo(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: InPlace}}]")
	push := func(maxPods int) string {
		revision := r.Push(files{"kubelet.yaml": harness.KubeletConfig("pods", harness.WorkerPool, maxPods)})
		r.Await(revision, v1alpha1.PhaseSoaking)
		return revision
	}
	good := push(321)
	endSoak(r, "worker")
	r.Await(good, v1alpha1.PhaseComplete)
	bad := push(432)
	r.Clock.Step(time.Minute) // Just after such a change, Perch does not believe the old render.
	kubelet, candidate := &mcfgv1.KubeletConfig{ObjectMeta: named("pods")}, r.MachineConfig("99-worker-generated-kubelet")

	// The simulated MCO misses nothing, so the test restores the object and then puts the candidate's config back.
	r.StopPerch()
	r.Patch(fmt.Sprintf("metadata: {annotations: {%s: %q}}", v1alpha1.AbortAnnotation, r.Get().Status.Digest))
	r.PatchObject(kubelet, "spec: {kubeletConfig: {maxPods: 321}}")
	r.Eventually("the MCO has accepted it", func() bool {
		r.Must(r.Client.Get(t.Context(), client.ObjectKeyFromObject(kubelet), kubelet))
		return kubelet.Status.ObservedGeneration == kubelet.Generation
	})
	r.PatchObject(candidate, fmt.Sprintf("spec: {config: %s}", candidate.Spec.Config.Raw))
	r.StartPerch()
	r.AwaitReason(v1alpha1.ReasonInconclusive, "still renders the config that was given up", "delete that object")
	expectHeld(r, "worker")

	r.Must(r.Client.Delete(t.Context(), kubelet))
	r.Await(bad, v1alpha1.PhaseRolledBack)
	r.ExpectReboots(map[string]int{"worker-0": 3, "worker-1": 1, "worker-2": 1})
	r.ExpectTidy()
}

func TestNodeThatDoesNotReturnIsNamed(t *testing.T) {
	r := begin(t, small(), noSoak)
	revision := r.Push(site("worker", "bad", breaks(simulator.NeverReturns)))
	timeOut(r, "worker-0", v1alpha1.MoveMoving)
	timeOut(r, "worker-0", v1alpha1.MoveRescuing)
	r.AwaitReason(v1alpha1.ReasonNodeLost, "oc delete node worker-0")

	fix := r.Push(site("worker", "good"))
	r.Until("the fix is seen", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Latest.Revision == fix })
	r.Await(revision, r.Settle().Status.Phase)
	r.ExpectReboots(map[string]int{"worker-0": 1})

	simulate(r, func(c *simulator.Cluster) error { return c.Leave(t.Context(), "worker-0") })
	r.Await(fix, v1alpha1.PhaseComplete)
	r.ExpectTidy()
}

// halt brings a rollout to where worker-0 and worker-1 run the change, and worker-2 has failed on it and is back.
func halt(t *testing.T, spec string) (*harness.Rollout, string) {
	t.Helper()
	r := begin(t, simulator.Topology{Masters: 3, Workers: 4}, noSoak+spec)
	r.Fail(simulator.Fault{Effect: simulator.DegradedAfterDrain, Nodes: []string{"worker-1"}, Path: "/etc/site.conf", Contains: "one"})
	revision := r.Push(site("worker", "one"))
	r.Await(revision, v1alpha1.PhasePromoting)
	awaitNoPlayground(r)
	timeOutDegraded(r, "worker-1")
	r.Await(revision, v1alpha1.PhaseHalted)
	r.Until("the failed node is back", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Moves) == 1 })
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-3": 1})
	expectHeld(r, "worker")
	return r, revision
}

func TestHaltedRollout(t *testing.T) {
	t.Run("retry", func(t *testing.T) {
		r, revision := halt(t, "")
		r.Heal()
		r.Steer(v1alpha1.RetryAnnotation)
		r.Await(revision, v1alpha1.PhaseComplete)
		r.ExpectReboots(r.Each(1, "worker"))
		r.ExpectTidy()
	})
	t.Run("abort, under the windows and with no Git", func(t *testing.T) {
		r, revision := halt(t, `windows: [{schedule: "0 12 * * *", duration: 1h}]`)
		r.Repo.Stop()
		r.StopPerch()
		r.Clock.Step(2 * time.Hour)
		r.StartPerch()
		r.Steer(v1alpha1.AbortAnnotation)
		waiting := r.AwaitReason("WindowClosed")
		r.ExpectReboots(map[string]int{"worker-0": 1, "worker-3": 1})
		r.Clock.SetTime(waiting.Status.Until.Time)
		r.Await(revision, v1alpha1.PhaseRolledBack)
		r.ExpectReboots(map[string]int{"worker-0": 2, "worker-3": 2})
		r.ExpectTidy()
	})
	t.Run("new digest", func(t *testing.T) {
		r, _ := halt(t, "")
		r.Await(r.Push(site("worker", "two")), v1alpha1.PhaseComplete)
		r.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 1, "worker-2": 1, "worker-3": 2})
		expectFile(r, "two", r.Each(1, "worker"))
		r.ExpectTidy()
	})
}

func irreversible(manifest string) string {
	return strings.Replace(manifest, "metadata:", "metadata:\n  annotations: {nodeperch.dev/irreversible: \"true\"}", 1)
}

func TestOneWayChangeNeedsApprovalAndIsNeverReverted(t *testing.T) {
	r := begin(t, small(), noSoak)
	revision := r.Push(files{"master.yaml": irreversible(site("master", "bad", breaks(simulator.NotReady))["master.yaml"])})
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval, "one-way")
	r.Steer(v1alpha1.PromoteAnnotation)
	timeOutNotReady(r, "master-0")
	r.Await(revision, v1alpha1.PhaseHalted)
	r.Steer(v1alpha1.AbortAnnotation)
	awaitEvent(r, v1alpha1.ReasonRequestIgnored, "one-way")
	r.ExpectReboots(map[string]int{"master-0": 1})
	expectFile(r, "bad", map[string]int{"master-0": 1})

	fix := r.Push(files{"master.yaml": irreversible(site("master", "good")["master.yaml"])})
	r.Await(fix, v1alpha1.PhaseWaiting)
	r.Steer(v1alpha1.PromoteAnnotation)
	r.Await(fix, v1alpha1.PhaseComplete)
	r.ExpectReboots(map[string]int{"master-0": 2, "master-1": 1, "master-2": 1})
	r.ExpectTidy()
}

func TestRollbackStaysUntilGitsDigestChanges(t *testing.T) {
	r := begin(t, small(), noSoak)
	// Random bytes do not compress, so the stored set takes more than one Secret.
	large := site("worker", "one")
	for _, role := range []string{"a", "b"} {
		noise := make([]byte, 600<<10)
		_, _ = rand.Read(noise)
		large[role+".yaml"] = strings.Replace(harness.MachineConfig("50-"+role, role, "/etc/noise", "X"), "data:,X", "data:;base64,"+base64.StdEncoding.EncodeToString(noise), 1)
	}
	first := r.Await(r.Push(large), v1alpha1.PhaseComplete)
	second := r.Push(files{"a.yaml": "", "b.yaml": "", "worker.yaml": site("worker", "two")["worker.yaml"]})
	r.Await(second, v1alpha1.PhaseComplete)

	r.StopPerch()
	r.StartPerch()
	r.Patch(`spec: {windows: [{schedule: "0 22 * * *", duration: 1h}]}`)
	r.SteerTo(first.Status.Digest, v1alpha1.RollbackAnnotation, v1alpha1.NowAnnotation)
	r.Await(second, v1alpha1.PhaseRolledBack)
	expectFile(r, "one", r.Each(1, "worker"))
	if r.MachineConfig("50-b") == nil {
		t.Error("the large config is not back")
	}

	r.Patch("spec: {windows: null}")
	r.Await(r.Commit("Document it", files{"README.md": "hello"}), v1alpha1.PhaseRolledBack)
	r.ExpectReboots(r.Each(3, "worker"))
	r.Await(r.Push(site("worker", "three")), v1alpha1.PhaseComplete)
	expectFile(r, "three", r.Each(1, "worker"))

	r.Eventually("only the four Secrets of the last three good sets are left", func() bool {
		var secrets corev1.SecretList
		r.Must(r.Client.List(t.Context(), &secrets, client.HasLabels{"nodeperch.dev/set"}))
		return len(secrets.Items) == 4
	})
}

func TestNodeThatJoinsIsOneMoreCanary(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: InPlace}}]")
	r.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"worker-9"}, Path: "/etc/site.conf"})
	revision := r.Push(site("worker", "new"))
	awaitSoak(r, "worker")
	r.Eventually("the MCO counts the canary", func() bool { return r.Pool("worker").Status.UpdatedMachineCount == 1 })
	simulate(r, func(c *simulator.Cluster) error { return c.Join(t.Context(), simulator.NewNode{Name: "worker-9"}) })

	timeOutNotReady(r, "worker-9")
	r.Await(revision, v1alpha1.PhaseRolledBack)
	r.ExpectReboots(map[string]int{"worker-0": 2, "worker-9": 1})
	r.ExpectTidy()
}
