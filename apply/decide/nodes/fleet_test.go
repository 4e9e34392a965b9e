package nodes_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

// promotingWithoutProbe has worker-0 as a canary that has passed.
func promotingWithoutProbe() *fixture {
	f := promoting()
	f.Rollout.Spec.Probe = new(false)
	return f
}

func update(s *state.Snapshot) state.Result {
	m := manager(s)
	return m.Update(s.Members("worker"), m.StageAssignment(s.Stage("worker"), machineconfig.Target{Config: statetest.New}))
}

func cordon(f *fixture)     { f.Cluster.Nodes[1].Spec.Unschedulable = true }
func skip(f *fixture)       { f.Cluster.Nodes[1].Labels[v1alpha1.SkipLabel] = "" }
func twoAtATime(f *fixture) { f.Worker.Spec.MaxUnavailable = new(intstr.FromInt32(2)) }

func listDeferred(f *fixture) {
	f.Status.Deferred = []v1alpha1.DeferredNode{{Node: "worker-1", Pool: "worker", Reason: v1alpha1.DeferredCordoned}}
}

func all(edits ...func(*fixture)) func(*fixture) {
	return func(f *fixture) {
		for _, edit := range edits {
			edit(f)
		}
	}
}

func TestDeferredNodes(t *testing.T) {
	step := func(s *state.Snapshot) string {
		return fmt.Sprint(statetest.Describe(manager(s).UpdateDeferred().Then(update(s))), " ", s.Status.Deferred)
	}
	const next = "stop; update Node worker-2; Progressing: pool worker: node worker-2 is updating "
	lastHasMoved := func(f *fixture) { f.Move(2) }
	statetest.Run(t, promotingWithoutProbe, step, cases{
		"cordoned": {Want: next + "[{worker-1 worker Cordoned}]", Given: all(cordon, twoAtATime)},
		"NotReady": {Want: next + "[{worker-1 worker NotReady}]", Given: all(twoAtATime, func(f *fixture) { f.MakeNotReady(1) })},
		"it counts against maxUnavailable": {
			Want:  "stop; PoolBusy: pool worker is at its maxUnavailable, since node worker-1 is out of service; to go on without it, run `perch skip worker-1` [{worker-1 worker Cordoned}]",
			Given: cordon,
		},
		"unless it is skipped":     {Want: next + "[{worker-1 worker Skipped}]", Given: all(cordon, skip)},
		"skipped, though healthy":  {Want: next + "[{worker-1 worker Skipped}]", Given: skip},
		"the others are done":      {Want: "continue [{worker-1 worker Cordoned}]", Given: all(cordon, lastHasMoved)},
		"back, outside the window": {Want: "continue [{worker-1 worker Returned}]", Given: all(listDeferred, lastHasMoved, (*fixture).CloseWindows)},
		"back":                     {Want: "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating [{worker-1 worker Returned}]", Given: all(listDeferred, lastHasMoved)},
		"cordoned, and Degraded by a repair": {Want: next + "[{worker-1 worker Cordoned}]", Given: all(cordon, twoAtATime, func(f *fixture) {
			f.Cluster.Nodes[1].Annotations[machineconfig.State] = machineconfig.Degraded
		})},
		"back as a canary, outside the window": {
			Want:  "stop; WindowClosed: no window is open; waiting until 2027-03-01T22:00:00Z [{worker-1 worker Returned}]",
			Given: all(listDeferred, lastHasMoved, (*fixture).CloseWindows, func(f *fixture) { f.Stage().Canaries = append(f.Stage().Canaries, "worker-1") }),
		},
		"deleted": {Want: "continue []", Given: all(listDeferred, func(f *fixture) { f.Cluster.Nodes = f.Cluster.Nodes[:1] })},
	})
}

func TestWindowsThatFit(t *testing.T) {
	const closed = "stop; WindowClosed: no window is open; waiting until 2027-03-01T22:00:00Z"
	const started = "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating"
	override := func(pools ...string) func(*fixture) {
		return func(f *fixture) { f.Status.WindowOverride = &v1alpha1.WindowOverride{Digest: "next", Pools: pools} }
	}
	ownWindow := func(f *fixture) {
		f.Rollout.Spec.Stages[0].Windows = []v1alpha1.Window{{Schedule: "0 11 * * *", Duration: "6h"}}
	}
	start := func() *fixture { f := promotingWithoutProbe(); f.CloseWindows(); return f }
	statetest.Run(t, start, func(s *state.Snapshot) string { return statetest.Describe(update(s)) }, cases{
		"the pool's own window":        {Want: started, Given: ownWindow},
		"a reboot is not for any time": {Want: closed, Given: func(f *fixture) { f.Rollout.Spec.Anytime = v1alpha1.DisruptionRestart }},
		"--now for this pool":          {Want: started, Given: override("worker")},
		"--now for another":            {Want: closed, Given: override("master")},
		"a freeze holds for all": {Want: "stop; Frozen: a freeze is on; waiting until 2027-03-01T13:00:00Z", Given: all(ownWindow, func(f *fixture) {
			f.Rollout.Spec.Freezes = []v1alpha1.Freeze{{From: metav1.NewTime(f.Now), To: metav1.NewTime(f.Now.Add(time.Hour))}}
		})},
	})
}

// protect adds a budget with one pod on each of some workers.
func protect(allowed, healthy int32, workers ...int) func(*fixture) {
	return func(f *fixture) {
		name := fmt.Sprint("app-", len(f.DisruptionBudgets))
		f.DisruptionBudgets = append(f.DisruptionBudgets, policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, CurrentHealthy: healthy, ExpectedPods: 2},
		})
		for _, worker := range workers {
			f.Workloads = append(f.Workloads, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name}, Spec: corev1.PodSpec{NodeName: fmt.Sprint("worker-", worker)}})
		}
	}
}

func TestTheNextNodeIsOneThatDrains(t *testing.T) {
	step := func(s *state.Snapshot) (started string) {
		for _, write := range update(s).Writes {
			started += " " + write.After.GetName()
		}
		return strings.TrimSpace(started)
	}
	statetest.Run(t, promotingWithoutProbe, step, cases{
		"a blocked node lets another go":         {Want: "worker-2", Given: protect(0, 2, 1)},
		"and takes no free place beside it":      {Want: "worker-2", Given: all(twoAtATime, protect(0, 2, 1))},
		"if all are blocked, one starts":         {Want: "worker-1", Given: all(twoAtATime, protect(0, 2, 1, 2))},
		"the one whose budget will recover":      {Want: "worker-2", Given: all(protect(0, 2, 1), protect(0, 1, 2))},
		"two that one budget would make wait":    {Want: "worker-1", Given: all(twoAtATime, protect(1, 2, 1, 2))},
		"two that one budget allows":             {Want: "worker-1 worker-2", Given: all(twoAtATime, protect(2, 2, 1, 2))},
		"a node with two pods drains one by one": {Want: "worker-1", Given: protect(1, 2, 1, 1)},
	})
}

func TestTaintPending(t *testing.T) {
	step := func(s *state.Snapshot) (changes string) {
		for _, write := range manager(s).TaintPending().Writes {
			changes += fmt.Sprintf("%s=%d ", write.After.GetName(), len(write.After.(*corev1.Node).Spec.Taints))
		}
		return strings.TrimSpace(changes)
	}
	reason := func(reason string) func(*fixture) {
		return func(f *fixture) {
			f.Status.Conditions = []metav1.Condition{{Type: meta.ReadyCondition, Reason: reason}}
		}
	}
	tainted := func(f *fixture) {
		f.Cluster.Nodes[1].Spec.Taints = []corev1.Taint{{Key: "own"}, {Key: v1alpha1.UpdatePendingTaint, Value: "prod", Effect: corev1.TaintEffectPreferNoSchedule}}
	}
	moving := all(reason(v1alpha1.ReasonProgressing), func(f *fixture) {
		f.Status.Tasks = []v1alpha1.Task{{Node: "worker-1", Action: v1alpha1.ActionBaseline}}
	})
	statetest.Run(t, promotingWithoutProbe, step, cases{
		"while nodes move":          {Want: "worker-1=1 worker-2=1", Given: moving},
		"once the node is sent":     {Want: "worker-1=1 worker-2=1", Given: all(moving, tainted, func(f *fixture) { f.Move(1) })},
		"no node is about to drain": {Given: reason(v1alpha1.ReasonProgressing)},
		"kept between two nodes":    {Given: all(reason(v1alpha1.ReasonProgressing), tainted)},
		"not for the canary":        {Given: all(moving, func(f *fixture) { f.Stage().Step = v1alpha1.StepCanary })},
		"nor without a drain": {Given: all(moving, func(f *fixture) {
			f.Status.Plan.Pools = []v1alpha1.PoolSummary{{Name: "worker", Disruption: v1alpha1.DisruptionReload}}
		})},
		"outside a window":     {Want: "worker-1=1", Given: all(tainted, reason("WindowClosed"))},
		"when it is suspended": {Want: "worker-1=1", Given: all(tainted, moving, func(f *fixture) { f.Rollout.Spec.Suspend = true })},
		"without a status":     {Want: "worker-1=1", Given: all(tainted, func(f *fixture) { f.Status.Run = nil })},
		"going back":           {Want: "worker-0=1", Given: all(moving, func(f *fixture) { f.Status.Run.RollingBack = true })},
	})
}

func withHooks() *fixture {
	f := promotingWithoutProbe()
	around := []v1alpha1.When{v1alpha1.WhenBeforeNode, v1alpha1.WhenAfterNode}
	f.Rollout.Spec.Checks = []v1alpha1.Check{{When: around, Prometheus: &v1alpha1.PrometheusCheck{}}, {When: around, Job: &v1alpha1.JobCheck{}}}
	return f
}

func hook(action v1alpha1.Action, answer result) func(*fixture) {
	return func(f *fixture) {
		addTask(f, action, statetest.New, answer)
		f.Status.Tasks[len(f.Status.Tasks)-1].Pool = "worker"
	}
}

func TestChecksBeforeANode(t *testing.T) {
	step := func(s *state.Snapshot) string { return withTasks(s, manager(s).UpdateTasks().Then(update(s))) }
	later := func(by time.Duration) func(*fixture) { return func(f *fixture) { f.Now = f.Now.Add(by) } }
	unhealthy := result{Verdict: v1alpha1.Inconclusive, Message: "Ceph is not healthy"}
	const running = "stop; Progressing: pool worker: before node worker-1, running the checks [worker-0 Healthy] "
	statetest.Run(t, withHooks, step, cases{
		"the queries come first": {Want: running + "[worker-1 Gate]"},
		"and blame nothing":      {Want: "stop; AwaitingCheck: pool worker: before node worker-1, Ceph is not healthy [worker-0 Healthy] [worker-1 Gate]", Given: all(hook(v1alpha1.ActionGate, unhealthy), later(24*time.Hour))},
		"then the Jobs":          {Want: running + "[worker-1 Gate worker-1 BeforeNode]", Given: hook(v1alpha1.ActionGate, passed())},
		"not on an old answer":   {Want: running + "[worker-1 Gate]", Given: all(hook(v1alpha1.ActionGate, passed()), later(time.Minute))},
		"then the node": {
			Want: "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating [worker-0 Healthy worker-1 Moving] [worker-1 BeforeNode]", Given: hook(v1alpha1.ActionBeforeNode, passed()),
		},
		"the next node waits for the last one's checks": {
			Want: "stop; AwaitingCheck: pool worker: after node worker-1, Ceph is not healthy [worker-0 Healthy] [worker-1 AfterNode]",
			Given: all(hook(v1alpha1.ActionAfterNode, unhealthy), later(time.Hour), func(f *fixture) {
				f.Move(1)
				f.Status.Moves = f.Status.Moves[:1]
			}),
		},
	})
}

func TestChecksAfterANode(t *testing.T) {
	owed := hook(v1alpha1.ActionBeforeNode, passed())
	in := func(state v1alpha1.MoveState) func(*fixture) {
		return func(f *fixture) { move := f.Move(1); move.State, move.Verified = state, false }
	}
	failed := hook(v1alpha1.ActionAfterNode, result{Verdict: v1alpha1.Fail, Message: "check ceph"})
	statetest.Run(t, withHooks, follow, cases{
		"once it is healthy":   {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 AfterNode]", Given: all(owed, in(v1alpha1.MoveMoving))},
		"not while it is down": {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 BeforeNode]", Given: all(owed, in(v1alpha1.MoveMoving), func(f *fixture) { f.MakeNotReady(1) })},
		"they pass":            {Want: "continue [worker-0 Healthy] []", Given: all(hook(v1alpha1.ActionAfterNode, passed()), in(v1alpha1.MoveMoving), func(f *fixture) { f.Status.Run.PastCanary = true })},
		"they fail the node":   {Want: "restart; failure: node worker-1 failed check ceph [worker-0 Healthy worker-1 Failed] [worker-1 AfterNode]", Given: all(failed, in(v1alpha1.MoveMoving))},
		"and are owed again":   {Want: "continue [worker-0 Healthy worker-1 Failed] [worker-1 BeforeNode]", Given: all(failed, in(v1alpha1.MoveFailed))},
		"it was never sent":    {Want: "continue [worker-0 Healthy] [worker-1 AfterNode]", Given: all(owed, func(f *fixture) { f.Status.Run.StopReason = "failed" })},
		"it has been skipped":  {Want: "continue [worker-0 Healthy] [worker-1 AfterNode]", Given: all(owed, skip)},
		"it has been deleted":  {Want: "continue [worker-0 Healthy] [worker-1 AfterNode]", Given: all(owed, func(f *fixture) { f.Cluster.Nodes = f.Cluster.Nodes[:1] })},
	})
}
