package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render"
)

type (
	fixture = statetest.Fixture
	cases   = map[string]statetest.Case
)

// decision describes a whole decision: the step that made it, its writes, and the phase with the reason of Ready.
func decision(s *state.Snapshot) string {
	d := Next(s.World)
	text := fmt.Sprint(d.Step, " ", d.Writes)
	if ready := apimeta.FindStatusCondition(d.Status.Conditions, meta.ReadyCondition); ready != nil {
		text += fmt.Sprint(" ", d.Status.Phase, "/", ready.Reason, " Ready=", ready.Status)
	}
	return text
}

func TestAtRest(t *testing.T) {
	start := func() *fixture {
		f := statetest.AtRest()
		f.Git = state.Commit{Revision: "1111111", Digest: "good"}
		return f
	}
	statetest.Run(t, start, decision, cases{
		"nothing to do":   {Want: "finish [] Complete/Succeeded Ready=True"},
		"no finalizer":    {Want: "ensureFinalizer [update Rollout prod]", Given: func(f *fixture) { f.Rollout.Finalizers = nil }},
		"suspended":       {Want: "honourSuspend [] Waiting/Suspended Ready=Unknown", Given: func(f *fixture) { f.Rollout.Spec.Suspend = true }},
		"Git is down":     {Want: "finish [] Waiting/SourceNotReady Ready=Unknown", Given: func(f *fixture) { f.Git = state.Commit{Unavailable: "down"} }},
		"a bad commit":    {Want: "finish [] Rejected/Rejected Ready=False", Given: func(f *fixture) { f.Git.Problems = render.Problems{{Cause: "bad"}} }},
		"a misspelt pool": {Want: "finish [] Complete/UnknownPool Ready=False", Given: func(f *fixture) { f.Rollout.Spec.Stages = []v1alpha1.Stage{{Pool: "wrker"}} }},
		"an upstream that waits": {Want: "finish [] Waiting/AwaitingUpstream Ready=Unknown", Given: func(f *fixture) {
			f.Git.Digest, f.Verdict.Why = "next", "dev is soaking"
		}},
	})
}

func TestDuringARun(t *testing.T) {
	start := func() *fixture {
		f := statetest.At(v1alpha1.StepSoak)
		f.Move(0)
		f.Cluster.Nodes[0].Annotations[v1alpha1.ScaleDownDisabledAnnotation] = "true"
		return f
	}
	failing := func(f *fixture) { f.MakeNotReady(0); f.Status.Moves[0].Deadline = new(metav1.NewTime(f.Now)) }
	statetest.Run(t, start, decision, cases{
		"soaking":        {Want: "advanceStage [] Soaking/Progressing Ready=Unknown"},
		"a canary fails": {Want: "rescueNodes [update Node worker-0] RollingBack/Progressing Ready=Unknown", Given: failing},
		"a node fails past the canary": {Want: "rescueNodes [update Node worker-0] Halted/Failed Ready=False", Given: func(f *fixture) {
			failing(f)
			f.Status.Run.PastCanary = true
		}},
		"an abort": {Want: "handleRequests [update Rollout prod] RollingBack/Progressing Ready=Unknown", Given: func(f *fixture) {
			f.Rollout.Annotations = map[string]string{v1alpha1.AbortAnnotation: "next"}
		}},
		"the sets are lost":  {Want: "requireSets [] Halted/SetMissing Ready=False", Given: func(f *fixture) { f.Sets = nil }},
		"the status is lost": {Want: "waitForRecovery [] Halted/StatusLost Ready=False", Given: func(f *fixture) { *f.Status = v1alpha1.RolloutStatus{} }},
		"another Rollout takes an object after the last stage": {Want: "beginStage [] Halted/Failed Ready=False", Given: func(f *fixture) {
			f.Move(1)
			f.Move(2)
			f.Status.Moves, f.Status.Held, f.Worker.Annotations, f.Worker.Spec.Paused = nil, nil, nil, false
			f.Stage().Step, f.Status.Run.Final, f.Status.Run.PastCanary = v1alpha1.StepDone, true, true
			f.Cluster.Live.MachineConfigs[1].Labels[v1alpha1.OwnerLabel] = "other"
		}},
	})
}

func TestADecisionSaysWhenToWakeAndWhatToWatch(t *testing.T) {
	f := statetest.At(v1alpha1.StepSoak)
	f.Move(0)
	f.Cluster.Nodes[0].Annotations[v1alpha1.ScaleDownDisabledAnnotation] = "true"
	f.Rollout.Spec.Stages[0].Canary.Soak = "20m"
	if d := Next(f.World); d.WakeAt.Sub(f.Now) != 20*time.Minute || !slices.Equal(d.Watch.PodsOf, []string{"worker-0"}) || d.Watch.Upstream {
		t.Errorf("it wakes at %s, and watches %+v", d.WakeAt, d.Watch)
	}
}

func TestAfterALostStatusANodeGoesBackOnlyToAnEarlierConfig(t *testing.T) {
	onlyNode := func(agreed, desired string) func(*fixture) {
		return func(f *fixture) {
			*f.Status, f.Cluster.Nodes = v1alpha1.RolloutStatus{}, f.Cluster.Nodes[:1]
			f.Worker.Status.Configuration.Name, f.Cluster.Nodes[0].Annotations[machineconfig.DesiredConfig] = agreed, desired
		}
	}
	rescuable := func(s *state.Snapshot) string { return fmt.Sprint(Next(s.World).Status.Stages[0].Rescuable) }
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepSoak) }, rescuable, cases{
		"it is taking the change":          {Want: "true", Given: onlyNode(statetest.Old, statetest.New)},
		"it has come up with the change":   {Want: "false", Given: onlyNode(statetest.New, statetest.New)},
		"it was rescued from what it took": {Want: "false", Given: onlyNode("rendered-worker-failed", statetest.Old)},
	})
}
