package objects_test

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

// addToTarget gives the run's target one more object, as the Rollout writes it.
func addToTarget(f *fixture, object render.Object) {
	target := f.Sets["target"]
	_ = target.Add(manager(f.Snapshot()).Stamp(object)) // The tests add only known kinds.
	f.Sets["target"] = target
}

// withPolicy returns a run that has not begun, and that is to adopt the cluster's MachineConfiguration and give it a rule.
func withPolicy() *fixture {
	f := statetest.Pending()
	f.Status.Run.StartedAt = &metav1.Time{}
	found := &operatorv1.MachineConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}
	f.Cluster.Live.MachineConfigurations = []*operatorv1.MachineConfiguration{found}
	f.Sets["base"] = render.Set{MachineConfigurations: []*operatorv1.MachineConfiguration{found}}
	wanted := found.DeepCopy()
	wanted.Spec.NodeDisruptionPolicy.SSHKey.Actions = []operatorv1.NodeDisruptionPolicySpecAction{{Type: operatorv1.DrainSpecAction}}
	addToTarget(f, wanted)
	return f
}

func beginStage(f *fixture) { f.Stage().Step, f.Stage().Applied = v1alpha1.StepRender, true }

// writePolicy leaves the MCO yet to publish it.
func writePolicy(f *fixture) {
	beginStage(f)
	written := f.Sets["target"].PolicyObject().DeepCopy()
	written.Annotations[v1alpha1.OriginalPolicyAnnotation] = `{"files":null,"units":null,"sshkey":{"actions":null}}`
	written.Generation, written.Status.ObservedGeneration = 2, 1
	f.Cluster.Live.MachineConfigurations = []*operatorv1.MachineConfiguration{written}
}

func TestThePolicyIsPublishedBeforeAnyOtherWrite(t *testing.T) {
	const (
		writes = "stop; update MachineConfiguration cluster; Progressing: writing the objects"
		waits  = "stop; Progressing: waiting for the MCO to publish the node disruption policy in the status of MachineConfiguration cluster"
		goesOn = "stop; update MachineConfigPool worker; create MachineConfig 50-site; Progressing: writing the objects"
	)
	statetest.Run(t, withPolicy, sync, cases{
		"before the stage":          {Want: "continue"},
		"in place":                  {Want: writes, Given: beginStage},
		"in a playground":           {Want: writes, Given: func(f *fixture) { f.Stage().Step, f.Status.Synced = v1alpha1.StepMirror, "base+target" }},
		"written":                   {Want: waits, Given: writePolicy},
		"published":                 {Want: goesOn, Given: func(f *fixture) { writePolicy(f); f.Cluster.Live.PolicyObject().Status.ObservedGeneration = 2 }},
		"the object is missing":     {Want: waits, Given: func(f *fixture) { beginStage(f); f.Cluster.Live.MachineConfigurations = nil }},
		"a release without any":     {Want: goesOn, Given: func(f *fixture) { writePolicy(f); f.Cluster.Release = release.Oldest() }},
		"perch rollback":            {Want: goesOn, Given: func(f *fixture) { beginStage(f); f.Status.Run.PolicyLast = true }},
		"the end of perch rollback": {Want: writes, Given: func(f *fixture) { f.Status.Run.PolicyLast, f.Status.Run.Final = true, true }},
		"while the nodes return":    {Want: "continue", Given: func(f *fixture) { writePolicy(f); f.Status.Run.RollingBack = true }},
	})
}

func TestRestorePolicy(t *testing.T) {
	start := func() *fixture { f := withPolicy(); writePolicy(f); return f }
	statetest.Run(t, start, func(s *state.Snapshot) string { return statetest.Describe(manager(s).RestorePolicy()) }, cases{
		"a run that has completed": {Want: "continue", Given: func(f *fixture) { f.Status.Run.Final = true }},
		"a run that has gone back": {
			Want: "stop; update MachineConfiguration cluster; Progressing: restoring the node disruption policy", Given: func(f *fixture) { f.Status.Run.RollingBack = true },
		},
	})
}

func TestAMirrorSetIsWrittenOnlyOnceEveryPoolIsHeld(t *testing.T) {
	start := func() *fixture {
		f := statetest.Pending()
		f.Sets["target"], f.Status.Run.StartedAt = render.Set{}, &metav1.Time{}
		addToTarget(f, &configv1.ImageTagMirrorSet{ObjectMeta: metav1.ObjectMeta{Name: "site"}})
		heir := f.Worker.DeepCopy()
		heir.Name, heir.Spec.NodeSelector = "infra", nil
		f.Cluster.Live.Pools = append(f.Cluster.Live.Pools, heir)
		beginStage(f)
		return f
	}
	statetest.Run(t, start, sync, cases{
		"a pool without a stage": {Want: "stop; update MachineConfigPool worker; update MachineConfigPool infra; create ImageTagMirrorSet site; Progressing: writing the objects"},
		"another Rollout's pool": {Want: "stop; AwaitingTurn: pool infra is held by Rollout other", Given: func(f *fixture) {
			heir := f.Cluster.Live.Pools[1]
			heir.Spec.Paused, heir.Annotations = true, map[string]string{v1alpha1.HoldAnnotation: "other"}
		}},
	})
}
