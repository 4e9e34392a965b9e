package e2e

import (
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

func TestMasterIsLeftAloneUntilItsTurnAndUntilEtcdIsHealthy(t *testing.T) {
	r := begin(t, small(), "")
	r.PatchObject(r.Pool("master"), "spec: {maxUnavailable: 3}")
	revision := r.Push(files{
		"worker.yaml": site("worker", "new")["worker.yaml"],
		"master.yaml": site("master", "new")["master.yaml"],
	})

	awaitSoak(r, "worker")
	if r.MachineConfig("50-master-site") != nil || r.Pool("master").Spec.Paused {
		t.Error("master was changed or held before its turn")
	}
	endSoak(r, "worker")
	stage := awaitSoak(r, "master")
	if stage.Strategy != v1alpha1.InPlace || len(stage.Canaries) != 1 {
		t.Errorf("master's stage is %+v, want one canary in place", stage)
	}

	unblock := blockDrain(r, "master-1")
	endSoak(r, "master")
	awaitDrain(r, "master-1")
	if moves := r.Settle().Status.Moves; slices.ContainsFunc(moves, func(move v1alpha1.Move) bool { return move.Node == "master-2" }) {
		t.Errorf("two masters are on their way: %+v", moves)
	}
	unblock()
	r.Await(revision, v1alpha1.PhaseComplete)

	simulate(r, func(c *simulator.Cluster) error { return c.SetOperatorDegraded(t.Context(), "etcd", true) })
	revision = r.Push(site("master", "newer"))
	r.AwaitReason(v1alpha1.ReasonPoolBusy, "etcd")
	r.ExpectReboots(r.Each(1, "worker", "master"))
	simulate(r, func(c *simulator.Cluster) error { return c.SetOperatorDegraded(t.Context(), "etcd", false) })
	endSoak(r, "master")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectTidy()
}

func TestKubeletConfigForMasterAndWorker(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {soak: 0s}}]")
	for i, maxPods := range []int{321, 432} {
		revision := r.Push(files{"kubelet.yaml": harness.KubeletConfig("pods", harness.BuiltInPools, maxPods)})
		awaitSoak(r, "master")
		if got := r.Get().Status.Stages[0]; got.Strategy != v1alpha1.Playground {
			t.Errorf("worker's stage is %+v, want a playground", got)
		}
		if got := r.Reboots()["master-2"]; got != i {
			t.Errorf("a master has rebooted %d times during the canary, want %d", got, i)
		}
		endSoak(r, "master")
		r.Await(revision, v1alpha1.PhaseComplete)
		r.ExpectReboots(r.Each(i+1, "worker", "master"))
	}
	r.ExpectTidy()
}

func TestContainerRuntimeConfig(t *testing.T) {
	r := begin(t, small(), noSoak)
	for i, level := range []string{"debug", "warn"} {
		r.Await(r.Push(files{"crio.yaml": `apiVersion: machineconfiguration.openshift.io/v1
kind: ContainerRuntimeConfig
metadata: {name: logs}
spec:
  machineConfigPoolSelector: {matchLabels: {` + harness.WorkerPool + `: ""}}
  containerRuntimeConfig: {logLevel: ` + level + `}
`}), v1alpha1.PhaseComplete)
		r.ExpectReboots(r.Each(i+1, "worker"))
	}
	r.ExpectTidy()
}

func TestSmallClusters(t *testing.T) {
	for name, topology := range map[string]simulator.Topology{"compact": simulator.Compact(), "single node": simulator.SingleNode()} {
		t.Run(name, func(t *testing.T) {
			r := begin(t, topology, noSoak)
			done := r.Await(r.Push(files{
				"worker.yaml": site("worker", "worker")["worker.yaml"],
				"master.yaml": site("master", "master")["master.yaml"],
			}), v1alpha1.PhaseComplete)
			r.ExpectReboots(r.Each(1, "master"))
			expectFile(r, "master", r.Each(1, "master"))
			if worker := done.Status.Stages[0]; len(worker.Canaries) > 0 || !strings.Contains(worker.Note, "no canary ran") {
				t.Errorf("the empty pool's stage is %+v", worker)
			}
			r.ExpectTidy()
		})
	}
}

func TestEmptyPoolIsNoCanaryForTheNext(t *testing.T) {
	r := begin(t, small(simulator.CustomPool{Name: "infra"}), "stages: [{pool: infra}, {pool: worker, canary: {strategy: None}}]")
	r.Push(site("worker", "new"))
	if stage := awaitSoak(r, "worker"); stage.Strategy != v1alpha1.InPlace {
		t.Errorf("worker's stage is %+v, want a canary of its own", stage)
	}
	r.ExpectReboots(map[string]int{"worker-0": 1})
}

func TestListedStagesGoFirstAndNoneSkipsTheCanary(t *testing.T) {
	r := begin(t, small(simulator.CustomPool{Name: "infra", Nodes: 2}), "stages: [{pool: infra}, {pool: worker, canary: {strategy: None}}]")
	revision := r.Push(site("worker", "new"))
	awaitSoak(r, "infra")
	r.ExpectReboots(map[string]int{"infra-0": 1})
	expectHeld(r, "infra", "worker")
	endSoak(r, "infra")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "infra", "worker"))
	r.ExpectTidy()
}

func TestCanaryChoice(t *testing.T) {
	for name, test := range map[string]struct {
		canary string
		want   []string
	}{
		"not Perch's node":  {"{}", []string{"worker-1"}},
		"spread over zones": {"{nodes: 50%}", []string{"worker-1", "worker-2", "worker-3"}},
		"spreadBy":          {"{spreadBy: model}", []string{"worker-1", "worker-5"}},
		"nodeSelector":      {"{nodeSelector: {matchLabels: {model: b}}}", []string{"worker-5"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, sandbox.Options{})
			c.StopPerch()
			c.Options.NodeName = "worker-0"
			c.StartPerch()
			r := c.Begin("prod", "stages: [{pool: worker, canary: "+test.canary+"}]")
			r.PatchObject(r.Node("worker-5"), "metadata: {labels: {model: b}}")
			r.Push(site("worker", "new"))
			if got := awaitSoak(r, "worker").Canaries; !slices.Equal(got, test.want) {
				t.Errorf("the canaries are %q, want %q", got, test.want)
			}
		})
	}
}

func TestLatencyProfileFallsBackToInPlace(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.PatchObject(&configv1.Node{ObjectMeta: named("cluster")}, "spec: {workerLatencyProfile: LowUpdateSlowReaction}")
	r.Eventually("the workers have the profile", func() bool { return r.Reboots()["worker-2"] == 1 })
	r.AwaitPoolsUpdated()

	done := r.Await(r.Push(files{"kubelet.yaml": harness.KubeletConfig("pods", harness.WorkerPool, 321)}), v1alpha1.PhaseComplete)
	if stage := done.Status.Stages[0]; stage.Strategy != v1alpha1.InPlace || !strings.Contains(stage.Note, "latency profile") {
		t.Errorf("the stage is %+v", stage)
	}
	r.ExpectReboots(r.Each(2, "worker"))
	r.ExpectTidy()
}

func TestPlaygroundOfNewMachines(t *testing.T) {
	const spec = `
stages: [{pool: worker, canary: {machineSet: ` + simulator.WorkerMachineSet + `, nodes: 2, soak: 0s}}]
windows: [{schedule: "0 22 * * *", duration: 6h}]
`
	t.Run("needs no window and risks no node", func(t *testing.T) {
		r := begin(t, small(), spec)
		revision := r.Push(site("worker", "new"))
		waiting := r.AwaitReason("WindowClosed")
		stage := waiting.Status.ActiveStage()
		if stage == nil || stage.Step != v1alpha1.StepApproval || len(stage.Canaries) != 2 {
			t.Fatalf("the stage is %+v, want two canaries that have passed", stage)
		}
		for _, name := range stage.Canaries {
			if node := r.Node(name); len(node.Spec.Taints) == 0 || r.File(name, "/etc/site.conf") != "new" {
				t.Errorf("canary %s has taints %v and %q", name, node.Spec.Taints, r.File(name, "/etc/site.conf"))
			}
		}
		r.ExpectReboots(nil)

		r.Clock.SetTime(waiting.Status.Until.Time)
		r.Await(revision, v1alpha1.PhaseComplete)
		r.ExpectReboots(r.Each(1, "worker"))
		if got := len(r.State().Nodes); got != 6 {
			t.Errorf("%d nodes are left, want 6", got)
		}
		r.ExpectTidy()
	})
	t.Run("is thrown away when it fails", func(t *testing.T) {
		r := begin(t, small(), spec)
		revision := r.Push(site("worker", "bad", breaks(simulator.NotReady)))
		timeOut(r, r.Until("the machines joined", func(rollout *v1alpha1.Rollout) bool { return len(rollout.Status.Moves) == 2 }).Status.Moves[0].Node, v1alpha1.MoveMoving)
		r.Await(revision, v1alpha1.PhaseRolledBack)
		r.ExpectReboots(nil)
		r.ExpectTidy()
	})
	t.Run("is inconclusive while no machine arrives", func(t *testing.T) {
		r := begin(t, small(), spec)
		simulate(r, func(c *simulator.Cluster) error { return c.StallMachines(t.Context(), true) })
		revision := r.Push(site("worker", "new"))
		r.AwaitReason(v1alpha1.ReasonProgressing, "0 of 2")
		r.Clock.Step(r.Get().Spec.NodeTimeout.Value())
		r.AwaitReason(v1alpha1.ReasonInconclusive, "0 of the 2 machines")
		r.Steer(v1alpha1.AbortAnnotation)
		r.Await(revision, v1alpha1.PhaseRolledBack)
		r.ExpectTidy()
	})
}
