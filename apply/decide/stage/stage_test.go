package stage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/stage"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render"
)

type (
	fixture = statetest.Fixture
	cases   = map[string]statetest.Case
)

// describing returns a step that says what it asks for, and where it leaves the stage.
func describing(step func(*stage.Manager) state.Result) func(*state.Snapshot) string {
	return func(s *state.Snapshot) string {
		poolManager := pools.New(s)
		objectManager := objects.New(s, poolManager)
		machine := run.NewMachine(s, objectManager)
		result := step(stage.New(s, poolManager, objectManager, machine, nodes.New(s, poolManager, objectManager, machine)))
		status := s.Stage("worker")
		return strings.TrimSpace(fmt.Sprintln(statetest.Describe(result), "→", status.Strategy, status.Step, status.Note))
	}
}

// at has worker-0 as a healthy canary.
func at(step v1alpha1.Step) func() *fixture {
	return func() *fixture {
		f := statetest.At(step)
		f.Move(0)
		return f
	}
}

func TestBegin(t *testing.T) {
	started := func() *fixture {
		f := statetest.Pending()
		f.Status.Run.StartedAt, f.Rollout.Spec.Stages = &metav1.Time{}, nil
		return f
	}
	canary := func(spec v1alpha1.Canary) func(*fixture) {
		return func(f *fixture) { f.Rollout.Spec.Stages = []v1alpha1.Stage{{Pool: "worker", Canary: spec}} }
	}
	statetest.Run(t, started, describing((*stage.Manager).Begin), cases{
		"by default":           {Want: "restart → Playground Mirror"},
		"in place":             {Want: "restart → InPlace Render", Given: canary(v1alpha1.Canary{Strategy: v1alpha1.InPlace})},
		"a pool without nodes": {Want: "restart → InPlace Render the pool has no nodes", Given: func(f *fixture) { f.Cluster.Nodes = nil }},
		"a mirror set": {Want: "restart → InPlace Render a mirror set changes", Given: func(f *fixture) {
			f.Sets["target"] = render.Set{TagMirrorSets: []*configv1.ImageTagMirrorSet{{ObjectMeta: metav1.ObjectMeta{Name: "site"}}}}
		}},
		"outside the window": {Want: "stop; WindowClosed: no window is open; waiting until 2027-03-01T22:00:00Z → Playground Pending", Given: (*fixture).CloseWindows},
		"new machines need no window": {Want: "restart → Playground Mirror", Given: func(f *fixture) {
			f.CloseWindows()
			canary(v1alpha1.Canary{MachineSet: "workers"})(f)
		}},
		"during an upgrade":      {Want: "stop; ClusterUpgrading: upgrading → Playground Pending", Given: func(f *fixture) { f.Platform.Upgrading = "upgrading" }},
		"it has failed upstream": {Want: "stop; UpstreamFailed: dev rolled it back, so this cluster does not start it → Playground Pending", Given: func(f *fixture) { f.Verdict = state.UpstreamVerdict{Why: "dev rolled it back", Failed: true} }},
		"halted after its last stage": {Want: "stop; halted → InPlace Done", Given: func(f *fixture) {
			f.Stage().Step, f.Status.Run.Final, f.Status.Run.StopReason = v1alpha1.StepDone, true, "another tool took an object"
		}},
	})
}

func TestAdvance(t *testing.T) {
	advance := describing((*stage.Manager).Advance)
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepCanary) }, advance, cases{
		"the canary moves":   {Want: "stop; update Node worker-0; Progressing: pool worker: node worker-0 is updating → InPlace Canary"},
		"the canary is gone": {Want: "restart → InPlace Render", Given: func(f *fixture) { f.Cluster.Nodes = f.Cluster.Nodes[1:] }},
		"the canary is back": {Want: "restart → InPlace Soak", Given: func(f *fixture) { f.Move(0) }},
	})
	statetest.Run(t, at(v1alpha1.StepSoak), advance, cases{
		"the soak goes on": {Want: "stop; Progressing: pool worker: watching worker-0 until 2027-03-01T12:10:00Z → InPlace Soak"},
		"the soak is over": {Want: "restart → InPlace Approval", Given: func(f *fixture) { f.Now = f.Now.Add(time.Hour) }},
		"a check fails": {Want: "restart; failure: check http failed: no answer → InPlace Soak", Given: func(f *fixture) {
			f.Rollout.Spec.Checks = []v1alpha1.Check{{Name: "http"}}
			f.Evidence = &v1alpha1.Evidence{Checks: []v1alpha1.CheckResult{{Name: "http", Verdict: v1alpha1.Fail, Message: "no answer"}}}
		}},
	})
	statetest.Run(t, at(v1alpha1.StepApproval), advance, cases{
		"automatic approval": {Want: "restart → InPlace Promote"},
		"manual approval":    {Want: "stop; AwaitingApproval: pool worker is ready for promotion, and waits for `perch promote` → InPlace Approval", Given: func(f *fixture) { f.Rollout.Spec.Stages[0].Approval = v1alpha1.Manual }},
	})
	statetest.Run(t, at(v1alpha1.StepPromote), advance, cases{
		"the next node moves":     {Want: "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating → InPlace Promote"},
		"the pool's hash differs": {Want: "restart; notice CanaryRestarted → InPlace Render", Given: func(f *fixture) { f.Render("rendered-worker-other") }},
		"all nodes have moved":    {Want: "restart → InPlace Done", Given: func(f *fixture) { f.Move(1); f.Move(2) }},
	})
}

func TestAPlaygroundGetsItsConfigsBeforeItsPool(t *testing.T) {
	f := statetest.Pending()
	f.Status.Run.StartedAt, f.Stage().Strategy, f.Stage().Step = &metav1.Time{}, v1alpha1.Playground, v1alpha1.StepMirror
	got := describing((*stage.Manager).Advance)(f.Snapshot())
	if config, pool := strings.Index(got, "create MachineConfig "), strings.Index(got, "create MachineConfigPool "); config < 0 || pool < config {
		t.Error(got)
	}
}

func TestResetUnverified(t *testing.T) {
	upgrade := func(step v1alpha1.Step) func(*fixture) {
		return func(f *fixture) { f.Platform.Upgrading, f.Stage().Step = "upgrading", step }
	}
	statetest.Run(t, at(v1alpha1.StepSoak), describing((*stage.Manager).ResetUnverified), cases{
		"no upgrade":                      {Want: "continue → InPlace Soak"},
		"an upgrade during the soak":      {Want: "restart → InPlace Pending", Given: upgrade(v1alpha1.StepSoak)},
		"an upgrade during the promotion": {Want: "restart → InPlace Done", Given: upgrade(v1alpha1.StepPromote)},
		"a deletion":                      {Want: "restart → InPlace Pending", Given: func(f *fixture) { f.Rollout.DeletionTimestamp = &metav1.Time{} }},
	})
}

func TestAPoolIsReleasedOnlyWhenThatMovesNoNode(t *testing.T) {
	arrived := func(workers int) func(*fixture) {
		return func(f *fixture) {
			for i := range workers {
				f.Move(i)
			}
			f.Status.Moves = nil
		}
	}
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepDone) }, describing((*stage.Manager).ReleasePools), cases{
		"all nodes are updated": {Want: "stop; update MachineConfigPool worker → InPlace Done", Given: arrived(3)},
		"one is not":            {Want: "stop; update Node worker-2; Progressing: pool worker: node worker-2 is updating → InPlace Done", Given: arrived(2)},
		"the render is stale":   {Want: "stop; Progressing: waiting for the MCO to render pool worker → InPlace Done", Given: func(f *fixture) { arrived(3)(f); f.StaleRender = true }},
	})
}

func TestARunWaitsForAnUpgradeOnlyUntilTheGuardReturns(t *testing.T) {
	start := func() *statetest.Fixture {
		f := statetest.At(v1alpha1.StepDone)
		f.Status.Run.LeftToUpgrade = []string{"worker"}
		return f
	}
	statetest.Run(t, start, describing((*stage.Manager).WaitForUpgradedNodes), cases{
		"unguarded": {Want: "stop; ClusterUpgrading: the MCO is moving the rest of pool worker along with an upgrade, such as node worker-0 → InPlace Done"},
		"guarded": {Want: "continue → InPlace Done", Given: func(f *statetest.Fixture) {
			f.Status.Guarded = []v1alpha1.GuardedPool{{Name: "worker", Config: statetest.Old}}
		}},
	})
}
