package objects_test

import (
	"fmt"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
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

func manager(s *state.Snapshot) *objects.Manager { return objects.New(s, pools.New(s)) }

func sync(s *state.Snapshot) string { return statetest.Describe(manager(s).Sync()) }

func site(f *fixture) *mcfgv1.MachineConfig { return f.Cluster.Live.MachineConfigs[1] }

func TestSyncHoldsBeforeItWrites(t *testing.T) {
	apply := func(f *fixture) { f.Status.Run.StartedAt, f.Stage().Applied = &metav1.Time{}, true }
	statetest.Run(t, statetest.Pending, sync, cases{
		"before the stage":    {Want: "continue"},
		"an applied stage":    {Given: apply, Want: "stop; update MachineConfigPool worker; create MachineConfig 50-site; Progressing: writing the objects"},
		"a pool that is held": {Want: "stop; create MachineConfig 50-site; Progressing: writing the objects", Given: func(f *fixture) { apply(f); f.Hold("prod") }},
		"a person's pause":    {Want: "stop; PoolPaused: someone else paused pool worker; waiting until they unpause it", Given: func(f *fixture) { apply(f); f.Worker.Spec.Paused = true }},
	})
}

func TestSyncDuringAStage(t *testing.T) {
	const relabels = "stop; update MachineConfigPool worker; update MachineConfig 50-site; Progressing: writing the objects"
	invalid := &state.Refusal{Message: "it is invalid", Invalid: true}
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepSoak) }, sync, cases{
		"in sync":      {Want: "continue"},
		"rolling back": {Want: "stop; delete MachineConfig 50-site; Progressing: writing the objects", Given: func(f *fixture) { f.Status.Run.RollingBack = true }},
		"a hand edit": {Want: "stop; notice Drifted; update MachineConfig 50-site; Progressing: writing the objects", Given: func(f *fixture) {
			f.Status.Synced, site(f).Spec.KernelArguments = "base+target+worker", []string{"edited"}
		}},
		"another person's annotation": {Want: "continue", Given: func(f *fixture) { site(f).Annotations["example.com/note"] = "kept" }},
		"another role":                {Want: relabels, Given: func(f *fixture) { site(f).Labels[machineconfig.RoleLabel] = "infra" }},
		"no labels":                   {Want: relabels, Given: func(f *fixture) { site(f).Labels = nil }},
		"a role that only changes the merge order": {Want: relabels, Given: func(f *fixture) {
			f.Worker.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: machineconfig.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{"worker", "infra"}},
			}}
			site(f).Labels[machineconfig.RoleLabel] = "infra"
		}},
		"a role, on a pool that two Rollouts have annotated": {Want: "stop; update MachineConfig 50-site; Progressing: writing the objects", Given: func(f *fixture) {
			site(f).Labels, f.Worker.Annotations[v1alpha1.RenderPendingAnnotation] = nil, "prod,other"
		}},
		"a role that is back": {Want: "stop; update MachineConfigPool worker", Given: func(f *fixture) {
			f.Worker.Annotations[v1alpha1.RenderPendingAnnotation] = "prod"
		}},
		"a role that another Rollout has yet to put back": {Want: "continue", Given: func(f *fixture) {
			f.Worker.Annotations[v1alpha1.RenderPendingAnnotation] = "other"
		}},
		"another Rollout's label": {Want: "restart; failure: MachineConfig 50-site is now managed by Rollout other", Given: func(f *fixture) { site(f).Labels[v1alpha1.OwnerLabel] = "other" }},
		"an invalid object":       {Want: "restart; failure: it is invalid", Given: func(f *fixture) { f.Refusal = invalid }},
	})
}

func TestOnlyTheRunsOwnEditsWaitForAnotherRolloutsHold(t *testing.T) {
	const waits = "stop; AwaitingTurn: pool worker is held by Rollout other"
	edit := func(f *fixture) { site(f).Spec.KernelArguments = []string{"edited"} }
	statetest.Run(t, func() *fixture { f := statetest.At(v1alpha1.StepSoak); f.Hold("other"); return f }, sync, cases{
		"going back": {Want: waits, Given: func(f *fixture) { f.Status.Run.RollingBack = true }},
		"a hand edit while going back": {Want: "stop; delete MachineConfig 50-site; Progressing: writing the objects", Given: func(f *fixture) {
			edit(f)
			f.Status.Run.RollingBack = true
		}},
		"a hand edit after the stage": {Want: "stop; update MachineConfig 50-site; Progressing: writing the objects", Given: func(f *fixture) {
			edit(f)
			f.Stage().Step = v1alpha1.StepDone
		}},
		"a hand edit during the stage": {Want: waits, Given: edit},
	})
}

func TestEachRolloutChangesOnlyItsOwnNameInTheAnnotation(t *testing.T) {
	annotation := func(s *state.Snapshot) string {
		return manager(s).Sync().Writes[0].After.GetAnnotations()[v1alpha1.RenderPendingAnnotation]
	}
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepSoak) }, annotation, cases{
		"before the edit": {Want: "other,prod", Given: func(f *fixture) {
			site(f).Labels, f.Worker.Annotations[v1alpha1.RenderPendingAnnotation] = nil, "other"
		}},
		"after the edit": {Want: "other", Given: func(f *fixture) { f.Worker.Annotations[v1alpha1.RenderPendingAnnotation] = "other,prod" }},
		"with no set in force": {Want: "other", Given: func(f *fixture) {
			f.Status.Run, f.Status.Good, f.Worker.Annotations[v1alpha1.RenderPendingAnnotation] = nil, nil, "prod,other"
		}},
	})
}

// withLostGenerator returns a run that has adopted a KubeletConfig, which the cluster no longer has.
func withLostGenerator() *fixture {
	f := statetest.At(v1alpha1.StepSoak)
	found := &mcfgv1.KubeletConfig{ObjectMeta: metav1.ObjectMeta{Name: "pods"}}
	found.Spec.MachineConfigPoolSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tuned": ""}}
	f.Worker.Labels = found.Spec.MachineConfigPoolSelector.MatchLabels
	adopted := found.DeepCopy()
	render.TakeOver(adopted, "prod")
	f.Sets["base"] = f.Sets["target"].Plus(render.Set{KubeletConfigs: []*mcfgv1.KubeletConfig{found}})
	f.Sets["target"] = f.Sets["target"].Plus(render.Set{KubeletConfigs: []*mcfgv1.KubeletConfig{adopted}})
	return f
}

func TestGoingBackRestoresAnAdoptedGeneratorThatIsGone(t *testing.T) {
	const creates = "stop; create KubeletConfig pods; Progressing: writing the objects"
	statetest.Run(t, func() *fixture { f := withLostGenerator(); f.Status.Run.RollingBack = true; return f }, sync, cases{
		"after its stage":  {Want: creates},
		"before its stage": {Want: "continue", Given: func(f *fixture) { f.Stage().Applied = false }},
		"with no stage":    {Want: creates, Given: func(f *fixture) { f.Status.Run.Final, f.Status.Stages = true, nil }},
	})
}

func TestRecreatesAdopted(t *testing.T) {
	restore := func(f *fixture) { f.Cluster.Live.KubeletConfigs = f.Sets["target"].KubeletConfigs }
	statetest.Run(t, withLostGenerator, func(s *state.Snapshot) string { return fmt.Sprint(manager(s).RecreatesAdopted()) }, cases{
		"it is gone": {Want: "true"},
		"it is back": {Want: "false", Given: restore},
		"it is terminating": {Want: "true", Given: func(f *fixture) {
			restore(f)
			f.Cluster.Live.KubeletConfigs[0].DeletionTimestamp = &metav1.Time{}
		}},
		"before its stage": {Want: "false", Given: func(f *fixture) { f.Stage().Applied = false }},
	})
}

// adopt adds a live config that has only the label of `perch adopt`.
func adopt(f *fixture, name string) *mcfgv1.MachineConfig {
	config := statetest.Config(name, "found")
	render.TakeOver(config, "prod")
	f.Cluster.Live.MachineConfigs = append(f.Cluster.Live.MachineConfigs, config)
	return config
}

func TestAnAdoptedObjectWaitsForItsCommit(t *testing.T) {
	const deletes = "stop; update MachineConfigPool worker; delete MachineConfig 60-found"
	statetest.Run(t, statetest.Pending, sync, cases{
		"at rest":                  {Want: "continue", Given: func(f *fixture) { adopt(f, "60-found"); f.Status.Run = nil }},
		"during another commit":    {Want: "continue", Given: func(f *fixture) { adopt(f, "60-found") }},
		"during the first rollout": {Want: "continue", Given: func(f *fixture) { adopt(f, "60-found"); f.Status.Good = nil }},
		"one that the set in force has let go": {Want: "continue", Given: func(f *fixture) {
			adopt(f, "60-found")
			f.Sets["base"], f.Status.Run = render.Set{MachineConfigs: []*mcfgv1.MachineConfig{statetest.Config("60-found", "earlier")}}, nil
		}},
		"one that Perch has written": {Want: deletes, Given: func(f *fixture) {
			adopt(f, "60-found").Annotations = statetest.Site().Annotations
		}},
		"one that the plan removes": {Want: deletes + "; Progressing: writing the objects", Given: func(f *fixture) {
			f.Sets["base"], f.Sets["target"] = render.Set{MachineConfigs: []*mcfgv1.MachineConfig{adopt(f, "60-found")}}, render.Set{}
			f.Status.Run.StartedAt, f.Stage().Applied = &metav1.Time{}, true
		}},
	})
	statetest.Run(t, statetest.Pending, func(s *state.Snapshot) string { return fmt.Sprint(manager(s).BaseOutdated()) }, cases{
		"one that the run was to create": {Want: "true", Given: func(f *fixture) { adopt(f, "50-site") }},
		"one that the base has": {Want: "false", Given: func(f *fixture) {
			f.Sets["base"] = render.Set{MachineConfigs: []*mcfgv1.MachineConfig{adopt(f, "50-site")}}
		}},
	})
}

func TestARefusalFailsNoRunThatCameAfterIt(t *testing.T) {
	f := statetest.At(v1alpha1.StepSoak)
	f.Refusal = &state.Refusal{Message: "it is invalid", Invalid: true}
	s := f.Snapshot()
	f.Status.Run.Target.Key = "replaced"
	if got := sync(s); got != "continue" {
		t.Error(got)
	}
}

func TestDueRules(t *testing.T) {
	start := func() *fixture {
		f := statetest.At(v1alpha1.StepPromote)
		for key := range f.Sets {
			f.Sets[key] = render.Set{Nodes: []render.NodeRule{{Profile: key}}}
		}
		return f
	}
	statetest.Run(t, start, func(s *state.Snapshot) string { return manager(s).DueRules("worker")[0].Profile }, cases{
		"during the stage": {Want: "base"},
		"after the stage":  {Want: "target", Given: func(f *fixture) { f.Stage().Step = v1alpha1.StepDone }},
		"rolling back":     {Want: "base", Given: func(f *fixture) { f.Stage().Step, f.Status.Run.RollingBack = v1alpha1.StepDone, true }},
		"finishing":        {Want: "target", Given: func(f *fixture) { f.Status.Stages, f.Status.Run.Final = nil, true }},
		"at rest":          {Want: "base", Given: func(f *fixture) { f.Status.Run = nil }},
	})
}

func TestBaseFor(t *testing.T) {
	step := func(s *state.Snapshot) string {
		return fmt.Sprint(manager(s).BaseFor(render.Set{MachineConfigs: []*mcfgv1.MachineConfig{statetest.Config("00-worker", "adopted")}}).Index().Keys())
	}
	const withSite = "[MachineConfig 00-worker MachineConfig 50-site]"
	statetest.Run(t, func() *fixture { return statetest.At(v1alpha1.StepSoak) }, step, cases{
		"a change that can be taken back": {Want: "[MachineConfig 00-worker]"},
		"a one-way change":                {Want: withSite, Given: func(f *fixture) { f.Stage().OneWay, f.Status.Run.Irreversible = true, true }},
		"perch adopt, for the goal":       {Want: "[MachineConfig 00-worker]", Given: func(f *fixture) { render.TakeOver(f.Cluster.Live.MachineConfigs[0], "prod") }},
		"perch adopt, for a commit that is replaced": {Want: "[MachineConfig 00-worker]", Given: func(f *fixture) {
			f.Sets["base"] = render.Set{MachineConfigs: []*mcfgv1.MachineConfig{adopt(f, "60-found")}}
		}},
		"no good set": {Want: withSite, Given: func(f *fixture) { f.Status.Run, f.Status.Good = nil, nil }},
	})
}
