package pools_test

import (
	"fmt"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

// layered has a stage that waits for the image of New. The pool's image is still that of Old.
func layered() *fixture {
	f := statetest.At(v1alpha1.StepRender)
	f.Cluster.OSConfigs = []*mcfgv1.MachineOSConfig{{ObjectMeta: metav1.ObjectMeta{Name: "os"}}}
	f.Cluster.OSConfigs[0].Spec.MachineConfigPool.Name, f.Worker.Status.Configuration.Name = "worker", statetest.Old
	use(f, addBuild(f, statetest.Old, mcfgv1.MachineOSBuildSucceeded, "old"))
	return f
}

// addBuild adds a build that is newer than the others.
func addBuild(f *fixture, config string, progress mcfgv1.BuildProgress, image mcfgv1.ImageDigestFormat) *mcfgv1.MachineOSBuild {
	number := len(f.Cluster.OSBuilds)
	build := &mcfgv1.MachineOSBuild{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("os-", number), CreationTimestamp: metav1.Unix(int64(number), 0)}}
	build.Spec.MachineOSConfig.Name, build.Spec.MachineConfig.Name = "os", config
	build.Status = mcfgv1.MachineOSBuildStatus{
		BuildStart: &build.CreationTimestamp, DigestedImagePushSpec: image, Conditions: []metav1.Condition{{Type: string(progress), Status: metav1.ConditionTrue}},
	}
	f.Cluster.OSBuilds = append(f.Cluster.OSBuilds, build)
	return build
}

// use makes a build the pool's current one, and its image, if it has one, the pool's image.
func use(f *fixture, build *mcfgv1.MachineOSBuild) {
	osConfig := f.Cluster.OSConfigs[0]
	osConfig.Annotations = map[string]string{machineconfig.CurrentBuildAnnotation: build.Name}
	if image := build.Status.DigestedImagePushSpec; image != "" {
		osConfig.Status.CurrentImagePullSpec = image
	}
}

func TestALayeredPoolIsRenderedOnceItHasItsImage(t *testing.T) {
	step := func(s *state.Snapshot) string {
		m := pools.New(s)
		if rendering := m.Rendering(s.Pool("worker")); !rendering.Done() {
			return statetest.Describe(m.WaitForRender("worker", rendering))
		}
		return s.TargetOf(s.Pool("worker")).Image
	}
	const waiting = "Progressing: waiting for the MCO to build the image of pool worker"
	const failed = "the MCO could not build the image of pool worker, in MachineOSBuild os-1; docs/layering.md says how to read its log"
	built := func(f *fixture) { use(f, addBuild(f, statetest.New, mcfgv1.MachineOSBuildSucceeded, "new")) }
	kept := func(f *fixture) {
		build := addBuild(f, statetest.New, mcfgv1.MachineOSBuildSucceeded, "old")
		build.Status.BuildStart = nil
		use(f, build)
	}
	after := func(d time.Duration, progress mcfgv1.BuildProgress) func(*fixture) {
		return func(f *fixture) {
			f.Stage().BuildingSince, f.Now = f.Stage().Since, f.Now.Add(d)
			addBuild(f, statetest.New, progress, "")
		}
	}
	statetest.Run(t, layered, step, cases{
		"no build yet":      {Want: "stop; " + waiting},
		"building":          {Want: "stop; " + waiting, Given: after(time.Hour, mcfgv1.MachineOSBuilding)},
		"built":             {Want: "new", Given: built},
		"the image is kept": {Want: "old", Given: kept},
		"failed just now":   {Want: "stop; " + waiting, Given: after(0, mcfgv1.MachineOSBuildFailed)},
		"failed":            {Want: "restart; failure: " + failed, Given: after(time.Minute, mcfgv1.MachineOSBuildFailed)},
		"interrupted":       {Want: "restart; failure: " + failed, Given: after(time.Minute, mcfgv1.MachineOSBuildInterrupted)},
		"past the limit": {
			Want:  "restart; failure: the MCO has not built the image of pool worker within 1h0m0s; see `oc get machineosbuilds`, or raise spec.buildTimeout",
			Given: func(f *fixture) { f.Rollout.Spec.BuildTimeout = "1h"; after(time.Hour, mcfgv1.MachineOSBuilding)(f) },
		},
		"a new Containerfile": {Want: "stop; " + waiting, Given: func(f *fixture) { built(f); use(f, addBuild(f, statetest.New, mcfgv1.MachineOSBuilding, "")) }},
		"the earlier Containerfile again": {Want: "new", Given: func(f *fixture) {
			built(f)
			addBuild(f, statetest.New, mcfgv1.MachineOSBuildSucceeded, "newer")
		}},
		"the pool is yet to get the image": {Want: "stop; " + waiting, Given: func(f *fixture) { built(f); f.Cluster.OSConfigs[0].Status.CurrentImagePullSpec = "old" }},
		"the image of another OS is kept": {
			Want: "restart; failure: the MCO gave pool worker the image that it built for rendered-worker-old, which has another OS or other kernel arguments; " +
				"take the change back, run `oc delete machineosbuild os-1` once the pool is Updated, and try again",
			Given: func(f *fixture) { kept(f); f.Disk.OS, f.Now = true, f.Now.Add(time.Minute) },
		},
	})
}

func TestAPoolGetsItsEarlierImageBack(t *testing.T) {
	// The pool has rendered New again, after a change that was given up.
	start := func() *fixture {
		f := layered()
		addBuild(f, statetest.New, mcfgv1.MachineOSBuildSucceeded, "old").Status.BuildStart = nil
		return f
	}
	step := func(s *state.Snapshot) string {
		m := pools.New(s)
		return fmt.Sprint(statetest.Describe(m.NudgeBuilds()), " → ", m.Rendering(s.Pool("worker")).Done())
	}
	givenUp := func(progress mcfgv1.BuildProgress, image mcfgv1.ImageDigestFormat, then ...func(*fixture)) func(*fixture) {
		return func(f *fixture) {
			use(f, addBuild(f, "rendered-worker-bad", progress, image))
			for _, change := range then {
				change(f)
			}
		}
	}
	agreed := func(f *fixture) { f.Worker.Status.Configuration.Name = statetest.New }
	released := func(f *fixture) { f.Worker.Spec.Paused, f.Worker.Annotations = false, nil }
	named := func(f *fixture) { f.Cluster.OSConfigs[0].Annotations[machineconfig.CurrentBuildAnnotation] = "os-1" }
	const drops, waits = "stop; update MachineOSConfig os → false", "continue → false"
	statetest.Run(t, start, step, cases{
		"during the build":                {Want: drops, Given: givenUp(mcfgv1.MachineOSBuilding, "", agreed)},
		"after a failed build":            {Want: drops, Given: givenUp(mcfgv1.MachineOSBuildFailed, "", agreed)},
		"after the build":                 {Want: drops, Given: givenUp(mcfgv1.MachineOSBuildSucceeded, "bad", agreed)},
		"a free pool, after the build":    {Want: waits, Given: givenUp(mcfgv1.MachineOSBuildSucceeded, "bad", agreed, released)},
		"a free pool, during the build":   {Want: waits, Given: givenUp(mcfgv1.MachineOSBuilding, "", agreed, released)},
		"a free pool, after a failure":    {Want: "continue → true", Given: givenUp(mcfgv1.MachineOSBuildFailed, "", agreed, released)},
		"the status lags":                 {Want: waits, Given: givenUp(mcfgv1.MachineOSBuildSucceeded, "bad")},
		"it lags, and the build goes on":  {Want: waits, Given: givenUp(mcfgv1.MachineOSBuilding, "", named)},
		"it lags, and the image was kept": {Want: "stop; update the status of MachineOSConfig os → false", Given: givenUp(mcfgv1.MachineOSBuildSucceeded, "bad", named)},
		"it lags behind another OS":       {Want: waits, Given: givenUp(mcfgv1.MachineOSBuildSucceeded, "bad", named, func(f *fixture) { f.Disk.OS = true })},
	})
}

func TestAgreed(t *testing.T) {
	step := func(s *state.Snapshot) string { return fmt.Sprint(pools.New(s).Agreed(s.Pool("worker"))) }
	statetest.Run(t, layered, step, cases{
		"from the build": {Want: "{rendered-worker-old old}"},
		"from a node":    {Want: "{rendered-worker-old older}", Given: func(f *fixture) { f.Cluster.Nodes[1].Annotations[machineconfig.CurrentImage] = "older" }},
		"from nothing":   {Want: "{ }", Given: func(f *fixture) { f.Cluster.OSBuilds = nil }},
	})
}
