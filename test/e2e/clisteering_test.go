package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/cli"
	"nodeperch.dev/perch/internal/preflight"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
)

func both(contents string) files {
	return files{"worker.yaml": site("worker", contents)["worker.yaml"], "master.yaml": site("master", contents)["master.yaml"]}
}

func TestCLISkipsANode(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 3}, noSoak)}
	o.isTold("skip worker-2 wroker-1", `there is no node "wroker-1"`)
	o.isTold("skip worker-2 --as nobody", "you may not label node worker-2")
	if policy.Skipped(o.Node("worker-2")) {
		t.Fatal("a command that was refused has skipped a node")
	}
	o.isWarned("skip master-0", "etcd keeps its quorum")
	o.does("skip --undo node/master-0", "no longer skipped")
	o.does("skip --undo master-0", "was not skipped")

	o.PatchObject(&corev1.Node{ObjectMeta: named("worker-2")}, "spec: {unschedulable: true}")
	unblock := forbidEviction(o.Rollout, "worker-1")
	change := filepath.Join(t.TempDir(), "worker.yaml")
	o.Must(os.WriteFile(change, []byte(site("worker", "new")["worker.yaml"]), 0o600))
	for _, want := range []string{
		"Compared with Rollout prod", "Forecast: 2 reboots; starts at once; how long it takes is unknown",
		"worker-2 is cordoned and will be deferred", "run `perch skip worker-2`", "/db-worker-1 blocks worker-1",
	} {
		o.does("plan "+change, want)
	}

	o.does("skip worker-2", "Node worker-2: skipped")
	var offered strings.Builder
	complete := cli.NewCommand()
	complete.SetArgs([]string{"__complete", "skip", "--kubeconfig", o.Kubeconfig, "--undo", ""})
	complete.SetOut(&offered)
	complete.SetErr(io.Discard)
	if o.Must(complete.ExecuteContext(t.Context())); offered.String() != "worker-2\n:4\n" {
		t.Errorf("--undo completes to %q", &offered)
	}
	revision := o.Push(site("worker", "new"))
	awaitDrain(o.Rollout, "worker-1")
	o.isWarned("skip worker-1", "takes effect only after that move")
	o.does("skip --undo worker-1", "no longer skipped")
	unblock()
	o.Await(revision, v1alpha1.PhaseComplete)
	o.does("status", "`perch skip --undo worker-2`")

	o.does("skip --undo worker-2", "no longer skipped")
	o.PatchObject(&corev1.Node{ObjectMeta: named("worker-2")}, "spec: {unschedulable: false}")
	o.Until("the history says that no node is deferred", func(rollout *v1alpha1.Rollout) bool {
		return last(rollout).Kind == "" && last(rollout).Phase == v1alpha1.PhaseComplete && len(last(rollout).Deferred) == 0
	})
	o.ExpectReboots(o.Each(1, "worker"))
}

func TestCLISkipsTheWindowsOfOnePool(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, closed+noSoak)}
	o.Push(both("new"))
	o.AwaitReason(policy.WindowClosed)
	o.isTold("promote --now --pool worker,gpu", `does not reach a pool "gpu"; give --pool one that it reaches (worker, master)`)
	o.does("promote --now --pool worker --pool worker", "may skip the windows of pool worker (")
	o.Until("the workers are done, and the master waits", func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Stages[0].Step == v1alpha1.StepDone && rollout.Status.Phase == v1alpha1.PhaseWaiting && rollout.Status.Until != nil
	})
	o.does("promote --now --pool worker", "  pool master keeps to its windows\n")
	o.ExpectReboots(o.Each(1, "worker"))
}

func TestCLISkipsTheUpstream(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 2}, "report: {branch: perch/status}"+noSoak)}
	o.isTold("promote --skip-upstream", "has no spec.after")
	o.Patch("spec: {after: [{cluster: dev}], " + strings.TrimSpace(closed) + "}")
	o.isTold("promote --skip-upstream", "is not waiting for another cluster")
	revision := o.Push(site("worker", "fix"))
	o.AwaitReason(v1alpha1.ReasonAwaitingUpstream)
	o.isTold("promote", "--skip-upstream lets it start")
	o.isTold("promote --skip-upstream --now --pool gpu", `there is no pool "gpu"`)
	o.does("promote --skip-upstream --now --pool worker", "commit "+revision[:7]+" does not wait for other clusters, and may skip the windows of pool worker")
	o.Await(revision, v1alpha1.PhaseComplete)
	o.ExpectReboots(o.Each(1, "worker"))
}

func TestCLIListsSeveralRolloutsAndChecksEach(t *testing.T) {
	o := operator{begin(t, simulator.Topology{Masters: 1, Workers: 1}, closed)}
	other := o.Begin("storage", "")
	o.does("status", "\nstorage  ")
	o.isTold("status --watch", "name one of the Rollouts: prod, storage")
	var listed []struct {
		Name   string
		Status v1alpha1.RolloutStatus
	}
	o.Must(json.Unmarshal([]byte(o.does("status -o json", "")), &listed))
	if len(listed) != 2 || listed[1].Name != "storage" || listed[1].Status.Phase != v1alpha1.PhaseComplete {
		t.Errorf("got %+v", listed)
	}

	other.Patch(`spec: {stages: [{pool: worker, windows: [{schedule: never, duration: 1h}]}],
  checks: [{name: flag, when: [BeforeNode], job: {image: cli, serviceAccountName: missing}}]}`)
	o.finds("", found("windows", preflight.OK, "Rollout prod"), found("windows", preflight.Problem, "the stage of pool worker"),
		found("jobs", preflight.Problem, "check flag of Rollout storage"))
}

// `oc describe` prints a line for each field, as YAML does.
func TestAFinishedRolloutHasAShortStatus(t *testing.T) {
	const linesOfAnOutcome, linesBesideTheHistory = 10, 150
	r := begin(t, simulator.Topology{Masters: 1, Workers: 2}, "report: {branch: perch/status}"+noSoak)
	for i := range 4 {
		r.Await(r.Push(both(fmt.Sprint(i))), v1alpha1.PhaseComplete)
	}
	r.Until("all is reported", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Reported == last(rollout).Sequence })
	status := r.Until("the history is abridged", func(rollout *v1alpha1.Rollout) bool { return len(last(rollout).Summary.Stages) == 0 }).Status

	history, _ := yaml.Marshal(status.History)
	if outcomes := 5; len(status.History) != outcomes || strings.Count(string(history), "\n") > outcomes*linesOfAnOutcome {
		t.Errorf("want %d outcomes of at most %d lines each, got:\n%s", outcomes, linesOfAnOutcome, history)
	}
	status.History = nil
	if rest, _ := yaml.Marshal(status); strings.Count(string(rest), "\n") > linesBesideTheHistory {
		t.Errorf("want at most %d lines beside the history, got:\n%s", linesBesideTheHistory, rest)
	}
}

func TestStorageExampleIsAcceptedAndPlanned(t *testing.T) {
	e := beginExample(t, simulator.Topology{Masters: 1, Workers: 2}, "storage-cluster", "rollout.yaml")
	if pools := e.Get().Status.Plan.Pools; len(pools) != 1 || pools[0].Name != "worker" || pools[0].Disruption != v1alpha1.DisruptionReboot {
		t.Errorf("the plan is %+v", pools)
	}
}
