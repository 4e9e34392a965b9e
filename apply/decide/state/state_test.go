package state_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

func TestRunStateOf(t *testing.T) {
	started, commit := &metav1.Time{}, v1alpha1.StoredSet{Revision: "abc"}
	for _, c := range []struct {
		run  *v1alpha1.Run
		want state.RunState
	}{
		{nil, state.None},
		{&v1alpha1.Run{Target: commit}, state.Pending},
		{&v1alpha1.Run{Target: commit, StartedAt: started}, state.Running},
		{&v1alpha1.Run{Target: commit, StartedAt: started, Final: true}, state.Finishing},
		{&v1alpha1.Run{Target: commit, StartedAt: started, Final: true, StopReason: "why"}, state.Halted},
		{&v1alpha1.Run{Target: commit, StopReason: "why", RollingBack: true}, state.RollingBack},
		{&v1alpha1.Run{StatusLost: true, StopReason: "why"}, state.StatusLost},
		{&v1alpha1.Run{Target: commit, StatusLost: true, StartedAt: started}, state.Running},
	} {
		if got := state.RunStateOf(c.run); got != c.want {
			t.Errorf("%+v is %s, want %s", c.run, got, c.want)
		}
	}
}

func TestThenKeepsWhatEachPartAskedFor(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	for want, result := range map[string]state.Result{
		"continue":                           state.Writing().Then(state.Continue()),
		"stop; delete Node a; Later: second": state.Writing(state.Delete(node)).Then(state.Waiting("Earlier", "first")).Then(state.Waiting("Later", "second")),
		"stop; Earlier: first":               state.Waiting("Earlier", "first").Then(state.Stop()),
		"restart; notice News; failure: one": state.Noticing("News", "text").Then(state.Failed("one")).Then(state.Failed("two")),
	} {
		if got := statetest.Describe(result); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWaitForWindow(t *testing.T) {
	step := func(s *state.Snapshot) string {
		return statetest.Describe(state.WaitForWindow(s.Permit("worker", v1alpha1.DisruptionReboot, time.Hour)))
	}
	statetest.Run(t, statetest.Pending, step, map[string]statetest.Case{
		"no windows": {Want: "continue"},
		"closed":     {Given: (*statetest.Fixture).CloseWindows, Want: "stop; WindowClosed: no window is open; waiting until 2027-03-01T22:00:00Z"},
		"overridden": {Want: "continue", Given: func(f *statetest.Fixture) {
			f.CloseWindows()
			f.Status.WindowOverride = &v1alpha1.WindowOverride{Digest: "next"}
		}},
	})
}

func TestAnUpgradeWaitsForAOneWayChangeThatBlocksIt(t *testing.T) {
	upgrading := func() *statetest.Fixture {
		f := statetest.At(v1alpha1.StepCanary)
		f.Platform.Upgrading, f.Cluster.Nodes[0].Annotations[machineconfig.State] = "upgrading", machineconfig.Degraded
		return f
	}
	statetest.Run(t, upgrading, (*state.Snapshot).Upgrading, map[string]statetest.Case{
		"a change that can be taken back": {Want: "upgrading"},
		"a one-way change":                {Want: "", Given: func(f *statetest.Fixture) { f.Stage().OneWay, f.Status.Run.Irreversible = true, true }},
	})
}

func TestASnapshotNotesWhatToWatch(t *testing.T) {
	s := statetest.AtRest().Snapshot()
	s.Pods("worker-1")
	s.Pods("worker-1")
	if watch := s.Watch(); !slices.Equal(watch.PodsOf, []string{"worker-1"}) || watch.Upstream {
		t.Errorf("after reading pods: %+v", watch)
	}
	if s.Upstream("abc"); !s.Watch().Upstream {
		t.Error("the upstream clusters are not watched")
	}
}
