package stage_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/stage"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

func TestWaves(t *testing.T) {
	promoting := func() *fixture {
		f := at(v1alpha1.StepPromote)()
		f.Rollout.Spec.Probe = new(false)
		f.Rollout.Spec.Stages[0].Waves = []v1alpha1.Wave{{Nodes: intstr.FromString("34%"), Soak: "1h", Approval: v1alpha1.Manual}}
		return f
	}
	soaking := func(since time.Duration, soaked, approved bool) func(*fixture) {
		return func(f *fixture) {
			f.Move(1)
			f.Stage().Wave = &v1alpha1.WaveStatus{Number: 1, Of: 2, SoakingSince: new(metav1.NewTime(f.Now.Add(-since))), Soaked: soaked, Approved: approved}
		}
	}
	const promote = " → InPlace Promote"
	statetest.Run(t, promoting, describing((*stage.Manager).Advance), cases{
		"a percentage is rounded up": {Want: "stop; update Node worker-1; Progressing: pool worker: node worker-1 is updating" + promote},
		"no node starts in the soak": {Given: soaking(time.Minute, false, false), Want: "stop; Progressing: pool worker: wave 1 of 2: watching 2 nodes until 2027-03-01T12:59:00Z" + promote},
		"nor before the approval": {
			Given: soaking(time.Hour, true, false),
			Want:  "stop; AwaitingApproval: pool worker has passed wave 1 of 2, with 2 of 3 nodes, and waits for `perch promote`" + promote,
		},
		"approved": {Given: soaking(time.Hour, true, true), Want: "restart" + promote},
		"the waves are taken out of the spec": {Want: "stop; update Node worker-2; Progressing: pool worker: node worker-2 is updating" + promote, Given: func(f *fixture) {
			soaking(time.Minute, false, false)(f)
			f.Rollout.Spec.Stages[0].Waves = nil
		}},
	})
}
