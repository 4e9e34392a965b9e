package nodes_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

type result = v1alpha1.TaskResult

func passed() result { return result{Verdict: v1alpha1.Pass, Baseline: &v1alpha1.NodeBaseline{}} }

// promoting has the probe on, and worker-0 as a canary that has passed.
func promoting() *fixture {
	f := soaking()
	f.Rollout.Spec.Probe, f.Stage().Step = nil, v1alpha1.StepPromote
	return f
}

// addTask gives worker-1 a task that began just now.
func addTask(f *fixture, action v1alpha1.Action, to string, answer result) {
	f.Status.Tasks = append(f.Status.Tasks, v1alpha1.Task{
		Node: "worker-1", Action: action, From: []string{statetest.Old}, To: to, Since: metav1.NewTime(f.Now), TaskResult: answer,
	})
}

func annotate(f *fixture, key, value string) { f.Cluster.Nodes[1].Annotations[key] = value }

func degrade(f *fixture, reason string) {
	annotate(f, machineconfig.State, machineconfig.Degraded)
	annotate(f, machineconfig.Reason, reason)
}

func withTasks(s *state.Snapshot, result state.Result) string {
	var tasks []string
	for _, task := range s.Status.Tasks {
		tasks = append(tasks, task.Node+" "+string(task.Action))
	}
	return fmt.Sprint(withMoves(s, result), " ", tasks)
}

// follow runs the steps that follow moves, in their order.
func follow(s *state.Snapshot) string {
	m := manager(s)
	result := m.UpdateTasks().Then(m.Verify())
	if result.Continues() {
		result = result.Then(m.FreeDaemons())
	}
	if lost := nodes.DescribeLost(s.Status.Moves); lost != "" {
		return lost
	}
	return withTasks(s, result)
}

func TestPrepare(t *testing.T) {
	step := func(s *state.Snapshot) string {
		m := manager(s)
		return withTasks(s, m.Update(s.Members("worker"), m.StageAssignment(s.Stage("worker"), machineconfig.Target{Config: statetest.New})))
	}
	inspected := func(f *fixture) { addTask(f, v1alpha1.ActionBaseline, statetest.New, passed()) }
	selfRescue := func(f *fixture) { inspected(f); f.Rollout.Spec.SelfRescue = true }
	const sent = "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating [worker-0 Healthy worker-1 Moving] "
	statetest.Run(t, promoting, step, cases{
		"the baseline comes first": {Want: "stop; Progressing: pool worker: node worker-1 is being inspected before its update [worker-0 Healthy] [worker-1 Baseline]"},
		"no pod outside a window":  {Want: "stop; WindowClosed: no window is open; waiting until 2027-03-01T22:00:00Z [worker-0 Healthy] []", Given: (*fixture).CloseWindows},
		"inspected":                {Want: sent + "[worker-1 Baseline]", Given: inspected},
		"a drifted node is passed over": {
			Want: "stop; Progressing: pool worker: node worker-2 is being inspected before its update [worker-0 Healthy] [worker-1 Baseline worker-2 Baseline]",
			Given: func(f *fixture) {
				addTask(f, v1alpha1.ActionBaseline, statetest.New, result{Drifted: true, Message: "it differs"})
			},
		},
		"a drifted node is the last": {
			Want: "stop; Inconclusive: node worker-1 cannot be updated: it differs [worker-0 Healthy worker-2 Healthy] [worker-1 Baseline]",
			Given: func(f *fixture) {
				f.Move(2)
				addTask(f, v1alpha1.ActionBaseline, statetest.New, result{Drifted: true, Message: "it differs"})
			},
		},
		"self-rescue":      {Want: "stop; Progressing: pool worker: node worker-1 is being armed for self-rescue [worker-0 Healthy] [worker-1 Baseline worker-1 Arm]", Given: selfRescue},
		"armed":            {Want: sent + "[worker-1 Baseline worker-1 Arm]", Given: func(f *fixture) { selfRescue(f); addTask(f, v1alpha1.ActionArm, statetest.New, passed()) }},
		"a one-way change": {Want: sent + "[worker-1 Baseline]", Given: func(f *fixture) { selfRescue(f); f.Stage().OneWay = true }},
		"another OS":       {Want: sent + "[worker-1 Baseline]", Given: func(f *fixture) { selfRescue(f); f.Disk.OS = true }},
	})
}

func TestAPromotedNode(t *testing.T) {
	arrived := func() *fixture {
		f := promoting()
		move := f.Move(1)
		move.State, move.Verified, move.Previous, f.Status.Run.PastCanary = v1alpha1.MoveMoving, false, []string{statetest.Old}, true
		return f
	}
	verified := func(answer result) func(*fixture) {
		return func(f *fixture) { addTask(f, v1alpha1.ActionVerify, statetest.New, answer) }
	}
	const failed = " [worker-0 Healthy worker-1 Failed] "
	statetest.Run(t, arrived, follow, cases{
		"is inspected": {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 Verify]"},
		"passes":       {Want: "continue [worker-0 Healthy] [worker-1 Verify]", Given: verified(passed())},
		"fails":        {Want: "restart; failure: node worker-1 failed check units" + failed + "[worker-1 Verify]", Given: verified(result{Verdict: v1alpha1.Fail, Message: "check units"})},
		"cannot run the probe": {Want: "restart; failure: node worker-1 could not be verified within 30m0s: it cannot start" + failed + "[worker-1 Verify]", Given: func(f *fixture) {
			verified(result{Verdict: v1alpha1.Inconclusive, Message: "it cannot start"})(f)
			f.Now = f.Now.Add(31 * time.Minute)
		}},
		"is not blamed while Perch was down": {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 Verify]", Given: func(f *fixture) {
			verified(result{})(f)
			f.Now = f.Now.Add(time.Hour)
		}},
		"keeps a mask": {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 Repair]", Given: func(f *fixture) { f.Disk.Files = []mco.PathChange{{Stale: true}} }},
		"is disarmed first": {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 Disarm]", Given: func(f *fixture) {
			addTask(f, v1alpha1.ActionArm, statetest.New, passed())
		}},
		"stays armed while it is down": {Want: "continue [worker-0 Healthy worker-1 Moving] [worker-1 Arm]", Given: func(f *fixture) {
			addTask(f, v1alpha1.ActionArm, statetest.New, passed())
			f.MakeNotReady(1)
		}},
		"has rescued itself while Perch was down": {
			Want: "restart; failure: node worker-1 could not return to the cluster, and restored its earlier config by itself" + failed + "[]",
			Given: func(f *fixture) {
				annotate(f, v1alpha1.SelfRescuedAnnotation, statetest.New)
				annotate(f, machineconfig.DesiredConfig, statetest.Old)
			},
		},
		"fails at once, with the first error, if its daemon refuses the disk": {
			Want: "restart; failure: node worker-1 is Degraded (no such user), and its disk no longer matches its config" + failed + "[]",
			Given: func(f *fixture) {
				f.Status.Moves[1].DaemonError = "no such user"
				degrade(f, "unexpected on-disk state validating against x")
			},
		},
		"gets its time after another error": {Want: "continue [worker-0 Healthy worker-1 Moving] []", Given: func(f *fixture) { degrade(f, "Transaction in progress") }},
	})
}

func TestANodeThatGoesBack(t *testing.T) {
	back := func() *fixture {
		f := promoting()
		f.Status.Run.RollingBack = true
		f.Status.Moves = []v1alpha1.Move{{Node: "worker-1", Pool: "worker", From: statetest.Old, To: statetest.Old, State: v1alpha1.MoveRescuing, Previous: []string{statetest.New}}}
		f.Stage().Applied = false
		return f
	}
	repaired := func(f *fixture) { addTask(f, v1alpha1.ActionRepair, statetest.Old, passed()) }
	stuck := func(f *fixture) { degrade(f, "unexpected on-disk state") }
	draining := func(f *fixture) {
		annotate(f, machineconfig.State, machineconfig.Working)
		annotate(f, machineconfig.DesiredDrain, "drain-"+statetest.New)
		f.Cluster.Nodes[1].Spec.Unschedulable = true
	}
	failedWrite := func(f *fixture) {
		f.Rollout.Spec.Probe, f.Status.Moves[0].DaemonError = new(false), "error enabling units"
		f.Disk = mco.DiskChange{Files: []mco.PathChange{{Path: mco.UnitDir + "it's.service", Before: &mco.DiskEntry{}}}}
	}
	const annotateIt = ". Then run `oc annotate node worker-1 nodeperch.dev/repaired=`; no other node moves until then"
	statetest.Run(t, back, follow, cases{
		"is repaired":      {Want: "continue [worker-1 Rescuing] [worker-1 Repair]"},
		"even if cordoned": {Want: "continue [worker-1 Rescuing] [worker-1 Repair]", Given: func(f *fixture) { f.Cluster.Nodes[1].Spec.Unschedulable = true }},
		"then inspected":   {Want: "continue [worker-1 Rescuing] [worker-1 Repair worker-1 Verify]", Given: repaired},
		"then back":        {Want: "continue [] [worker-1 Repair worker-1 Verify]", Given: func(f *fixture) { repaired(f); addTask(f, v1alpha1.ActionVerify, statetest.Old, passed()) }},
		"unless its disk differs": {Want: "node worker-1 needs repair: it failed check files" + annotateIt, Given: func(f *fixture) {
			repaired(f)
			addTask(f, v1alpha1.ActionVerify, statetest.Old, result{Verdict: v1alpha1.Fail, Message: "check files"})
		}},
		"is forced":              {Want: "continue [worker-1 Rescuing] [worker-1 Force]", Given: stuck},
		"even after it was lost": {Want: "continue [worker-1 Rescuing] [worker-1 Force]", Given: func(f *fixture) { stuck(f); f.Status.Moves[0].State = v1alpha1.MoveLost }},
		"or if it cannot reload": {Want: "continue [worker-1 Rescuing] [worker-1 Force]", Given: func(f *fixture) { degrade(f, "could not apply update: reloading a") }},
		"but not for the first error": {Want: "continue [worker-1 Rescuing] []", Given: func(f *fixture) {
			degrade(f, "error enabling units")
			f.Status.Moves[0].DaemonError = "error enabling units"
		}},
		"is lost with a current message": {
			Want: "node worker-1 did not return: it is now Degraded (no space). Repair it as \"Node lost\" in docs/runbook.md says, or replace it and run `oc delete node worker-1`; no other node moves until then",
			Given: func(f *fixture) {
				degrade(f, "no space")
				f.Status.Moves[0].State, f.Status.Moves[0].Message = v1alpha1.MoveLost, "was still NotReady after 30m0s"
			},
		},
		"has its drain called back": {Want: "continue [worker-1 Rescuing] [worker-1 RestartDaemon]", Given: draining},
		"but not on 4.17":           {Want: "continue [worker-1 Rescuing] []", Given: func(f *fixture) { draining(f); f.Cluster.Release = release.Release{Major: 4, Minor: 17} }},
		"nor once the drain has ended": {Want: "continue [worker-1 Rescuing] []", Given: func(f *fixture) {
			draining(f)
			annotate(f, machineconfig.LastAppliedDrain, "drain-"+statetest.New)
			addTask(f, v1alpha1.ActionRestartDaemon, statetest.Old, result{})
		}},
		"is uncordoned after that": {Want: "stop; update Node worker-1 [worker-1 Rescuing] []", Given: func(f *fixture) {
			annotate(f, machineconfig.DesiredDrain, "uncordon-"+statetest.Old)
			annotate(f, machineconfig.LastAppliedDrain, "uncordon-"+statetest.Old)
			f.Cluster.Nodes[1].Spec.Unschedulable, f.Status.Moves[0].CalledBack = true, true
		}},
		"gets commands without the probe": {Given: failedWrite, Want: "node worker-1 needs repair: it may keep parts of the change, which the MCO's daemon does not remove. " +
			"With spec.probe off, run this in `oc debug node/worker-1 -- chroot /host bash`: " +
			"`systemctl disable 'it'\\''s.service'; rm -f '/etc/systemd/system/it'\\''s.service'`" + annotateIt},
		"until a person has run them": {Want: "continue [] []", Given: func(f *fixture) { failedWrite(f); annotate(f, v1alpha1.RepairedAnnotation, "") }},
	})
}

func TestAForcedDaemonThatDrainsNeedsNoSecondPod(t *testing.T) {
	for drain, want := range map[string]bool{"uncordon-" + statetest.New: false, "drain-" + statetest.Old: true} {
		f := statetest.At(v1alpha1.StepCanary)
		f.Rollout.Spec.Probe = new(true)
		move, node := f.Move(0), f.Cluster.Nodes[0]
		move.State, move.To, move.Trial, move.Previous = v1alpha1.MoveRescuing, statetest.Old, false, []string{statetest.New}
		maps.Copy(node.Annotations, map[string]string{
			machineconfig.DesiredConfig: statetest.Old, machineconfig.DesiredDrain: drain,
			machineconfig.State: machineconfig.Degraded, machineconfig.Reason: "unexpected on-disk state validating against " + statetest.New,
		})
		f.Status.Tasks = []v1alpha1.Task{{Node: node.Name, Action: v1alpha1.ActionForce, To: statetest.Old, DesiredDrain: "uncordon-" + statetest.New}}
		s := f.Snapshot()
		if manager(s).FreeDaemons(); len(s.Status.Tasks) != 1 || s.Status.Tasks[0].Ended() != want {
			t.Errorf("with %s, the tasks are %+v", drain, s.Status.Tasks)
		}
	}
}

func TestANodeStaysPreparedForWhatItsGuardKeeps(t *testing.T) {
	f := statetest.AtRest()
	f.Render(statetest.New)
	f.Status.Guarded = []v1alpha1.GuardedPool{{Name: "worker", Config: statetest.Old}}
	f.Cluster.Nodes[0].Annotations[machineconfig.DesiredConfig] = statetest.New
	f.Status.Tasks = []v1alpha1.Task{{Node: "worker-0", Pool: "worker", Action: v1alpha1.ActionGate, To: statetest.Old}}
	s := f.Snapshot()
	if manager(s).UpdateTasks(); len(s.Status.Tasks) != 1 {
		t.Error("the task of a node that goes back was dropped, and would be added again for ever")
	}
}
