package run

import (
	"fmt"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render"
)

func TestARollbackLeavesTheKindsThatItsSetDidNotInclude(t *testing.T) {
	include := []v1alpha1.IncludedKind{"ImageTagMirrorSet"}
	start := func() *fixture {
		f := statetest.AtRest()
		f.Rollout.Spec.Include = include
		mirrors := &configv1.ImageTagMirrorSet{ObjectMeta: metav1.ObjectMeta{Name: "site"}}
		mirrors.Spec.ImageTagMirrors = []configv1.ImageTagMirrors{{Source: "a.example.com", Mirrors: []configv1.ImageMirror{"m.example.com"}}}
		good := render.Set{MachineConfigs: []*mcfgv1.MachineConfig{statetest.Site()}, TagMirrorSets: []*configv1.ImageTagMirrorSet{mirrors}}
		good = good.Map(machine(f.Snapshot()).objects.Stamp)
		f.Sets["base"], f.Sets["earlier"], f.Cluster.Live = good, render.Set{}, f.Cluster.Live.Plus(good)
		f.Status.Good = append(f.Status.Good, v1alpha1.StoredSet{Revision: "0000000", Digest: "earlier", Key: "earlier"})
		f.Status.Latest.Digest = "good"
		return f
	}
	step := func(s *state.Snapshot) string {
		if !s.Git.Built() {
			_, _ = Requests{machine(s)}.Pin("earlier") // Without a pin, no run opens.
		}
		Planner{machine(s)}.ReconcileRevision()
		run := s.Status.Run
		if run == nil {
			return fmt.Sprint(s.Status.Failed)
		}
		return fmt.Sprint(s.Set(run.Target.Key).Index().Keys(), run.Target.Include, run.PolicyLast)
	}
	statetest.Run(t, start, step, cases{
		"from before the kind was included": {Want: "[ImageTagMirrorSet site] [] true"},
		"Git lacks the object that was kept": {Want: "[] [ImageTagMirrorSet] false", Given: func(f *fixture) {
			f.Sets["base"] = render.Set{TagMirrorSets: f.Sets["base"].TagMirrorSets}
			f.Cluster.Live.MachineConfigs = f.Cluster.Live.MachineConfigs[:1]
			push(f, "good")
		}},
		"from before the object was added": {Want: "[] [ImageTagMirrorSet] true", Given: func(f *fixture) { f.Status.Good[1].Include = include }},
	})
}

func TestAnIncludedKindIsRecordedWithoutARun(t *testing.T) {
	f := statetest.AtRest()
	f.Rollout.Spec.Include = []v1alpha1.IncludedKind{"ImageTagMirrorSet"}
	push(f, "good")
	s := f.Snapshot()
	if machine(s).NoteLatest(); len(s.Status.Good[0].Include) != 1 {
		t.Errorf("the set in force is %+v", s.Status.Good[0])
	}
}

func TestWhatWasLiveBeforeTheFirstRunHasThatRunsKinds(t *testing.T) {
	f := soaking()
	f.Status.Good, f.Status.Run.Final, f.Status.Run.Target.Include = nil, true, []v1alpha1.IncludedKind{"MachineConfiguration"}
	s := f.Snapshot()
	if machine(s).End(); len(s.Status.Good[1].Include) != 1 {
		t.Errorf("the earlier set is %+v", s.Status.Good[1])
	}
}
