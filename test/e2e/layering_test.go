package e2e

import (
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/release"
	"nodeperch.dev/perch/test/harness"
)

// beginLayered returns a Rollout on a cluster with two workers, one of whose pools is layered, and that pool's image.
// Each node of the pool has rebooted once, into the image.
func beginLayered(t *testing.T, minor int, pool, spec string, pools ...simulator.CustomPool) (*harness.Rollout, string) {
	t.Helper()
	t.Parallel()
	options := sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 2, Pools: pools}}
	options.Release = release.Release{Major: 4, Minor: minor}
	c := harness.New(t, options)
	image := c.Layer(pool)
	return c.Begin("prod", spec), image
}

func expectImage(r *harness.Rollout, want string, nodes ...string) {
	r.T.Helper()
	for _, node := range nodes {
		if got := machineconfig.Current(r.Node(node)).Image; got != want {
			r.T.Errorf("%s runs the image %q, want %q", node, got, want)
		}
	}
}

func TestALayeredPoolBuildsBeforeItsWindow(t *testing.T) {
	r, first := beginLayered(t, 22, "worker", noSoak+noonWindow)
	r.PatchObject(r.Pool("worker"), "spec: {maxUnavailable: 2}")
	setCordon(r, "worker-1", true)
	r.Clock.Step(time.Hour)
	revision := r.Push(site("worker", "one", "quiet"))
	r.Eventually("the image is built", func() bool { return r.Image("worker") != first })
	r.AwaitReason(policy.WindowClosed)
	r.ExpectReboots(r.Each(1, "worker"))

	r.Clock.SetTime(time.Date(2027, time.March, 2, 12, 0, 0, 0, time.UTC))
	second := r.Image("worker")
	if stage := r.Await(revision, v1alpha1.PhaseComplete).Status.Stages[0]; stage.Strategy != v1alpha1.InPlace || stage.FromImage != first || stage.Image != second {
		t.Errorf("the stage is %+v, want one in place from %s to %s", stage, first, second)
	}
	expectImage(r, first, "worker-1")

	t.Log("The deferred node catches up with the config and the image in one reboot.")
	setCordon(r, "worker-1", false)
	awaitReleased(r)
	expectImage(r, second, "worker-0", "worker-1")
	expectFile(r, "one", r.Each(1, "worker"))
	r.ExpectReboots(map[string]int{"worker-0": 2, "worker-1": 2})
}

func TestAWorkerChangeWaitsForTheBuildOfACustomPool(t *testing.T) {
	r, first := beginLayered(t, 19, "infra", noSoak, simulator.CustomPool{Name: "infra", Nodes: 1})
	r.Fail(simulator.Fault{Effect: simulator.BuildFails, Contains: "fails"})
	r.Fail(simulator.Fault{Effect: simulator.BuildHangs, Contains: "hangs"})

	revision := r.Push(site("worker", "hangs"))
	r.AwaitReason(v1alpha1.ReasonProgressing, "to build the image of pool infra")
	r.Clock.Step(2 * time.Hour)
	expectCause(r, r.Await(revision, v1alpha1.PhaseRolledBack), "has not built the image of pool infra within 2h")

	revision = r.Push(site("worker", "fails"))
	r.AwaitReason(v1alpha1.ReasonProgressing, "to build the image of pool infra")
	r.Clock.Step(time.Minute)
	expectCause(r, r.Await(revision, v1alpha1.PhaseRolledBack), "could not build the image of pool infra")
	r.ExpectTidy()
	r.ExpectReboots(map[string]int{"infra-0": 1})

	r.Await(r.Push(site("worker", "good")), v1alpha1.PhaseComplete)
	if r.Image("infra") == first {
		t.Error("OpenShift 4.19 has kept the image through a change of files")
	}
	expectImage(r, r.Image("infra"), "infra-0")
	expectImage(r, "", "worker-0", "worker-1")
	r.ExpectTidy()
	r.ExpectReboots(map[string]int{"infra-0": 2, "worker-0": 1, "worker-1": 1})
}

func TestAnImageThatWasGivenUpIsLeftOnNoNode(t *testing.T) {
	r, good := beginLayered(t, 21, "worker", "")
	revision := r.Push(site("worker", "bad", breaks(simulator.NotReady)))
	timeOutNotReady(r, "worker-0")
	r.Await(revision, v1alpha1.PhaseRolledBack)
	expectImage(r, good, "worker-0", "worker-1")

	t.Log("The objects are restored while the canary keeps the pool Degraded.")
	config := r.Pool("worker").Spec.Configuration.Name
	r.Fail(simulator.Fault{Effect: simulator.DegradedBeforeDrain})
	revision = r.Push(site("worker", "refused", "quiet"))
	r.Eventually("the pool is Degraded", func() bool { return r.Pool("worker").Status.DegradedMachineCount > 0 })
	timeOutDegraded(r, "worker-0")
	r.Eventually("the pool has its earlier config", func() bool { return r.Pool("worker").Spec.Configuration.Name == config })
	r.Heal()
	r.Await(revision, v1alpha1.PhaseRolledBack)

	t.Log("A change of files takes the place of a change of the image, which the canary runs.")
	r.Push(site("worker", "one", "quiet"))
	awaitSoak(r, "worker")
	revision = r.Push(site("worker", "two"))
	r.Until("the next commit is on trial", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Revision == revision })
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	expectImage(r, good, "worker-0", "worker-1")
	r.ExpectTidy()
	r.ExpectReboots(map[string]int{"worker-0": 5, "worker-1": 2})
}

func TestABuildThatWasGivenUpIsDeleted(t *testing.T) {
	r, good := beginLayered(t, 21, "worker", noSoak)
	r.Fail(simulator.Fault{Effect: simulator.BuildHangs, Contains: "hangs"})
	revision := r.Push(site("worker", "hangs", "quiet"))
	countBuilds := func() int {
		var builds mcfgv1.MachineOSBuildList
		r.Must(r.Client.List(t.Context(), &builds))
		return len(builds.Items)
	}
	r.Eventually("the build has started", func() bool { return countBuilds() == 2 })
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	if builds := countBuilds(); builds != 1 {
		t.Errorf("the pool is released with %d builds, want only the one of its image", builds)
	}
	r.Await(r.Push(site("worker", "good")), v1alpha1.PhaseComplete)
	expectImage(r, good, "worker-0", "worker-1")
}

func TestAPoolWhoseStatusLagsGetsItsImageBack(t *testing.T) {
	r, good := beginLayered(t, 20, "worker", "")
	r.PatchObject(r.Pool("worker"), "spec: {maxUnavailable: 2}")
	setCordon(r, "worker-1", true)
	revision := r.Push(site("worker", "one"))
	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)

	revision = r.Push(site("worker", "one", "quiet"))
	awaitSoak(r, "worker")
	r.Steer(v1alpha1.AbortAnnotation)
	r.Await(revision, v1alpha1.PhaseRolledBack)
	setCordon(r, "worker-1", false)
	awaitReleased(r)
	expectImage(r, good, "worker-0", "worker-1")
}

func TestAGuardedPoolGetsItsImageBackWhenAChangeIsWithdrawn(t *testing.T) {
	t.Parallel()
	options := sandbox.Options{Topology: twoWorkers()}
	options.Release = release.Release{Major: 4, Minor: 21}
	c := harness.New(t, options)
	good := c.Layer("worker")
	r := createGuard(c, guardWorkers+onSaturdays)
	changeByOthers(r, "60-others", "/etc/others.conf", "quiet")
	r.Must(r.Client.Delete(t.Context(), r.MachineConfig("60-others")))
	r.Until("nothing is pending", func(rollout *v1alpha1.Rollout) bool {
		return !rollout.Status.GuardedPool("worker").HasPending() && r.Image("worker") == good
	})
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestANewContainerfileIsTriedOnTheCanary(t *testing.T) {
	r, _ := beginLayered(t, 22, "worker", "")
	revision := r.Push(site("worker", "one", "quiet"))
	tried := awaitSoak(r, "worker").Image
	r.SetContainerfile("worker", "RUN dnf install -y tmux")
	r.Until("the canary has the new image", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Stages[0].Image != tried })
	newest := awaitSoak(r, "worker").Image
	expectImage(r, newest, "worker-0")
	r.ExpectReboots(map[string]int{"worker-0": 3, "worker-1": 1})

	endSoak(r, "worker")
	r.Await(revision, v1alpha1.PhaseComplete)
	expectImage(r, newest, "worker-1")
	r.ExpectTidy()
}

func TestAFixOfFilesKeepsTheOSOfTheCommitThatItReplaces(t *testing.T) {
	r, first := beginLayered(t, 22, "infra", "", simulator.CustomPool{Name: "infra", Nodes: 1})
	r.Push(site("infra", "one", "quiet"))
	tried := awaitSoak(r, "infra")
	r.Eventually("the MCO counts the pool as updated", func() bool { return machineconfig.Hash(r.Pool("infra").Status.Configuration.Name) == tried.Hash })

	revision := r.Push(site("infra", "two", "quiet"))
	r.Until("the next commit is on trial", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Revision == revision })
	endSoak(r, "infra")
	r.Await(revision, v1alpha1.PhaseComplete)
	if r.Image("infra") == first {
		t.Error("the pool has the image from before its kernel arguments changed")
	}
	r.ExpectTidy()
	r.ExpectReboots(map[string]int{"infra-0": 4})
}
