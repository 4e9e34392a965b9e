package run

import (
	"fmt"
	"os"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render"
)

type (
	fixture = statetest.Fixture
	cases   = map[string]statetest.Case
)

func machine(s *state.Snapshot) *Machine { return NewMachine(s, objects.New(s, pools.New(s))) }

func soaking() *fixture { return statetest.At(v1alpha1.StepSoak) }

func halt(f *fixture) { f.Status.Run.PastCanary, f.Status.Run.StopReason = true, "a node failed" }

// push makes Git's newest commit one with these configs.
func push(f *fixture, digest string, configs ...*mcfgv1.MachineConfig) {
	f.Git = state.Commit{Revision: "3333333", Digest: digest, Set: render.Set{MachineConfigs: configs}, Locate: func(p render.Problems) render.Problems { return p }}
}

func TestFail(t *testing.T) {
	step := func(s *state.Snapshot) string {
		machine(s).Fail(state.Failure{Message: "why"})
		return fmt.Sprint(s.RunState(), " ", s.Status.Failed[0].Digest, " ", s.Status.Failed[0].Pools[0].Pool)
	}
	statetest.Run(t, soaking, step, cases{
		"on a canary":      {Want: "RollingBack next worker"},
		"past the canary":  {Want: "Halted next worker", Given: func(f *fixture) { f.Status.Run.PastCanary = true }},
		"a one-way change": {Want: "Halted next worker", Given: func(f *fixture) { f.Status.Run.Irreversible = true }},
	})
}

func TestStart(t *testing.T) {
	other := func(pool string) func(*fixture) {
		return func(f *fixture) {
			f.Rollouts = []v1alpha1.Rollout{{ObjectMeta: metav1.ObjectMeta{Name: "other"}}}
			f.Rollouts[0].Status.Run = &v1alpha1.Run{StartedAt: &metav1.Time{}, Pools: []string{pool}}
			f.Rollouts[0].Status.Stages = []v1alpha1.StageStatus{{Pool: pool, Step: v1alpha1.StepCanary}}
		}
	}
	statetest.Run(t, statetest.Pending, func(s *state.Snapshot) string {
		return fmt.Sprint(statetest.Describe(machine(s).Start()), " → ", s.RunState())
	}, cases{
		"alone":                            {Want: "restart → Running"},
		"another run on master":            {Want: "restart → Running", Given: other("master")},
		"another run on this pool":         {Want: "stop; AwaitingTurn: Rollout other is at work on pool worker → Pending", Given: other("worker")},
		"another run that has not started": {Want: "restart → Running", Given: func(f *fixture) { other("worker")(f); f.Rollouts[0].Status.Run.StartedAt = nil }},
		"another run that waits for its first window": {Want: "restart → Running", Given: func(f *fixture) {
			other("worker")(f)
			f.Rollouts[0].Status.Stages[0].Step = v1alpha1.StepPending
		}},
		"one that has not started, after a one-way change": {Want: "stop; AwaitingTurn: Rollout other is at work on pool worker → Pending", Given: func(f *fixture) {
			other("worker")(f)
			f.Rollouts[0].Status.Run.StartedAt, f.Rollouts[0].Status.Run.Irreversible = nil, true
		}},
		"no approval yet": {Want: "stop; AwaitingApproval: the change is one-way, and waits for `perch promote`: no node changes → Pending", Given: func(f *fixture) { f.Status.Run.Approval = "the change is one-way" }},
	})
}

func TestReconcileRevision(t *testing.T) {
	step := func(s *state.Snapshot) string {
		text := fmt.Sprint(statetest.Describe(Planner{machine(s)}.ReconcileRevision()), " → ", s.RunState())
		if run := s.Status.Run; run != nil {
			text += " " + run.Target.Digest
		}
		return text
	}
	fix := func(f *fixture) { push(f, "fix", statetest.Config("50-site", "fixed")) }
	statetest.Run(t, statetest.AtRest, step, cases{
		"the set in force":       {Want: "continue → None", Given: func(f *fixture) { push(f, "good") }},
		"a new digest":           {Want: "restart → Pending fix", Given: fix},
		"an upstream that waits": {Want: "continue → None", Given: func(f *fixture) { fix(f); f.Verdict.Why = "dev is soaking" }},
		"a digest that failed":   {Want: "continue → None", Given: func(f *fixture) { fix(f); f.Status.Failed = []v1alpha1.Failure{{Digest: "fix"}} }},
	})
	statetest.Run(t, soaking, step, cases{
		"the run's digest":            {Want: "continue → Running next", Given: func(f *fixture) { push(f, "next") }},
		"a newer one during the soak": {Want: "restart; notice Superseded → Pending fix", Given: fix},
		"a newer one past the canary": {Want: "continue → Running next", Given: func(f *fixture) { fix(f); f.Status.Run.PastCanary = true }},
		"a fix for a halted run":      {Want: "restart; notice Superseded → Pending fix", Given: func(f *fixture) { fix(f); halt(f) }},
		"a revert":                    {Want: "restart → RollingBack next", Given: func(f *fixture) { push(f, "good") }},
		"a newer one while an adopted generator is gone": {Want: "continue → Finishing next", Given: func(f *fixture) {
			found := &mcfgv1.KubeletConfig{ObjectMeta: metav1.ObjectMeta{Name: "pods"}}
			adopted := found.DeepCopy()
			render.TakeOver(adopted, "prod")
			f.Sets["base"], f.Sets["target"] = render.Set{KubeletConfigs: []*mcfgv1.KubeletConfig{found}}, render.Set{KubeletConfigs: []*mcfgv1.KubeletConfig{adopted}}
			f.Status.Run.Final = true
			fix(f)
		}},
	})
}

func TestRequests(t *testing.T) {
	request := func(handle func(Requests, string) (state.Result, error), digest string) func(*state.Snapshot) string {
		return func(s *state.Snapshot) string {
			_, err := handle(Requests{machine(s)}, digest)
			return fmt.Sprint(s.RunState(), " ", err)
		}
	}
	statetest.Run(t, soaking, request(Requests.Abort, "next"), cases{
		"abort":                  {Want: "RollingBack <nil>"},
		"abort a halted run":     {Want: "RollingBack <nil>", Given: halt},
		"abort a one-way change": {Want: "Running a one-way change has begun; push a commit that fixes it", Given: func(f *fixture) { f.Status.Run.Irreversible = true }},
		"abort another digest":   {Want: "Running the rollout under way has digest newer", Given: func(f *fixture) { f.Status.Run.Target.Digest = "newer" }},
	})
	statetest.Run(t, soaking, request(Requests.Retry, "next"), cases{
		"retry a halted run":  {Want: "Running <nil>", Given: halt},
		"retry a running one": {Want: "Running that digest has not failed"},
	})
	statetest.Run(t, soaking, request(Requests.Promote, "next"), cases{
		"promote during the soak": {Want: "Running the rollout does not wait for approval"},
		"promote after it": {Want: "Running <nil>", Given: func(f *fixture) {
			f.Stage().Step, f.Rollout.Spec.Stages[0].Approval = v1alpha1.StepApproval, v1alpha1.Manual
		}},
	})
}

func TestAHaltedRunCannotEnd(t *testing.T) {
	f := soaking()
	halt(f)
	defer func() {
		if got, want := fmt.Sprint(recover()), `event "ended" must not take the run of Rollout prod from Halted to None`; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}()
	machine(f.Snapshot()).End()
}

func TestTheArchitecturePageHasEachTransition(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	list := func(all states) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(all), "[]"), " ", ", ") }
	for event, transition := range transitions {
		if row := fmt.Sprintf("| %s | %s | %s |", event, list(transition.from), list(transition.to)); !strings.Contains(string(page), row) {
			t.Errorf("the page lacks the row %s", row)
		}
	}
}
