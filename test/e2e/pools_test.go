package e2e

import (
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

func TestPoolFromGitIsCreatedReselectedAndRemoved(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.PatchObject(r.Node("worker-1"), "metadata: {labels: {rack: a}}")
	r.PatchObject(r.Node("worker-2"), "metadata: {labels: {rack: b}}")

	r.Await(r.Push(files{
		"pool.yaml":   harness.Pool("infra", "rack: a"),
		"infra.yaml":  site("infra", "infra")["infra.yaml"],
		"worker.yaml": site("worker", "worker")["worker.yaml"],
	}), v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
	expectFile(r, "infra", map[string]int{"worker-1": 1})
	r.ExpectTidy()

	r.Await(r.Push(files{"pool.yaml": harness.Pool("infra", "rack: b")}), v1alpha1.PhaseComplete)
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 2, "worker-2": 2})
	expectFile(r, "infra", map[string]int{"worker-2": 1})
	r.ExpectTidy()

	// A restart makes the MCO generate configs for the pool, which it would never remove.
	simulate(r, func(c *simulator.Cluster) error { c.RestartController(); return nil })
	r.Eventually("the pool has generated configs", func() bool { return r.MachineConfig("97-infra-generated-kubelet") != nil })
	r.AwaitPoolsUpdated()
	r.Await(r.Push(files{"pool.yaml": "", "infra.yaml": ""}), v1alpha1.PhaseComplete)
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 2, "worker-2": 3})
	expectFile(r, "worker", r.Each(1, "worker"))
	if r.Pool("infra") != nil || r.MachineConfig("97-infra-generated-kubelet") != nil {
		t.Error("the pool or its generated config is left")
	}
	r.ExpectTidy()
}

func TestNewPoolThatFailsIsRemovedAgain(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.PatchObject(r.Node("worker-1"), "metadata: {labels: {rack: a}}")
	revision := r.Push(files{
		"pool.yaml":  harness.Pool("infra", "rack: a"),
		"infra.yaml": site("infra", "bad", breaks(simulator.DegradedAfterDrain))["infra.yaml"],
	})
	timeOutDegraded(r, "worker-1")
	r.Await(revision, v1alpha1.PhaseRolledBack)
	if r.Pool("infra") != nil {
		t.Error("the pool is left")
	}
	r.ExpectReboots(nil)
	r.ExpectTidy()
}

const workerPool = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: worker
  labels: {}
spec:
`

func TestPausedInGit(t *testing.T) {
	r := begin(t, small(), "stages: [{pool: worker, canary: {strategy: InPlace}}]")
	revision := r.Push(files{"pool.yaml": workerPool + "  paused: false", "worker.yaml": site("worker", "one")["worker.yaml"]})
	awaitSoak(r, "worker")
	expectHeld(r, "worker")
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)

	r.Push(files{"pool.yaml": workerPool + "  paused: true", "worker.yaml": site("worker", "two")["worker.yaml"]})
	r.AwaitReason(v1alpha1.ReasonPoolPaused, "Git pauses pool worker")
	expectHeld(r, "worker")
	r.ExpectReboots(r.Each(1, "worker"))

	revision = r.Push(files{"pool.yaml": workerPool + "  paused: false"})
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(2, "worker"))
	r.ExpectTidy()
}

func TestBuiltInPoolKeepsWhatGitLeavesOut(t *testing.T) {
	r := begin(t, small(), noSoak)
	labelled := strings.Replace(workerPool, "{}", `{tuned: ""}`, 1) + "  paused: false"
	done := r.Await(r.Push(files{"pool.yaml": labelled, "kubelet.yaml": harness.KubeletConfig("pods", "tuned", 321)}), v1alpha1.PhaseComplete)
	if got := done.Status.Stages[0].Strategy; got != v1alpha1.Playground {
		t.Errorf("the strategy was %s", got)
	}
	r.PatchObject(r.Pool("worker"), "spec: {maxUnavailable: 2}")

	// Without the label, the MCO would leave the generated config in the pool.
	r.Await(r.Push(files{"pool.yaml": workerPool + "  paused: false"}), v1alpha1.PhaseComplete)
	pool := r.Pool("worker")
	if _, ok := pool.Labels["tuned"]; ok || pool.Spec.MaxUnavailable.IntValue() != 2 || r.MachineConfig("99-worker-generated-kubelet") != nil {
		t.Errorf("the pool has labels %v and maxUnavailable %v, or the generated config is left", pool.Labels, pool.Spec.MaxUnavailable)
	}
	r.ExpectReboots(r.Each(2, "worker"))

	r.Await(r.Push(files{"pool.yaml": "", "kubelet.yaml": "", "worker.yaml": site("worker", "x")["worker.yaml"]}), v1alpha1.PhaseComplete)
	if pool := r.Pool("worker"); pool == nil || pool.Labels[v1alpha1.OwnerLabel] != "" {
		t.Errorf("the pool is %+v, want it to stay, with no owner", pool)
	}
	r.ExpectTidy()
}

const rackProfile = `apiVersion: nodeperch.dev/v1alpha1
kind: NodeProfile
metadata: {name: 50-worker-racks}
spec:
  role: worker
  nodes:
    all:
      labels: {example.com/tier: gold}
      taints: {example.com/dedicated: {value: db, effect: NoSchedule}}
`

func TestLabelsAndTaintsGoWithTheRevision(t *testing.T) {
	r := begin(t, small(), "")
	labelled := func() (nodes []string) {
		for _, node := range r.State().Nodes {
			if node.Labels["example.com/tier"] == "gold" && len(node.Spec.Taints) > 0 {
				nodes = append(nodes, node.Name)
			}
		}
		return nodes
	}
	revision := r.Push(files{"profile.yaml": rackProfile})
	awaitSoak(r, "worker")
	if got := labelled(); len(got) != 1 {
		t.Errorf("%q have the label and taint, want the canary alone", got)
	}
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	if got := labelled(); got != nil {
		t.Errorf("%q keep the label and taint", got)
	}

	r.Steer(v1alpha1.RetryAnnotation)
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	simulate(r, func(c *simulator.Cluster) error { return c.Join(t.Context(), simulator.NewNode{Name: "worker-3"}) })
	r.Eventually("all four workers have them", func() bool { return len(labelled()) == 4 })
	r.ExpectReboots(nil)
	r.ExpectTidy()
}
