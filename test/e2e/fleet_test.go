package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

func TestTwoClustersPromoteInOrder(t *testing.T) {
	small := simulator.Topology{Masters: 3, Workers: 2}
	dev := begin(t, small, "report: {branch: perch/status, clusterName: dev}\nstages: [{pool: worker, canary: {soak: 1m}}]")
	first := dev.Get().Status.Revision

	// All that the second cluster shares with the first is the repository.
	second := harness.New(t, sandbox.Options{Topology: small})
	own := second.Repo
	second.Repo = dev.Repo
	defer func() { second.Repo = own }()
	prod := second.Create(dev.Name, "report: {branch: perch/status, clusterName: prod}\nafter: [{cluster: dev}]"+noSoak)
	prod.PatchObject(&v1alpha1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: harness.Source}}, "spec: {interval: 200ms}")
	prod.Await(first, v1alpha1.PhaseComplete)
	prod.Patch("spec: {after: [{cluster: dev, delay: 1h}]}")
	complete := func(revision string) {
		t.Helper()
		dev.Await(revision, v1alpha1.PhaseSoaking)
		dev.Clock.Step(time.Minute)
		dev.Await(revision, v1alpha1.PhaseComplete)
	}

	t.Log("A good commit waits for dev, and then for the delay.")
	good := dev.Push(site("worker", "good"))
	prod.AwaitReason(v1alpha1.ReasonAwaitingUpstream, "dev/prod must complete "+good[:7])
	complete(good)
	until := prod.AwaitReason(v1alpha1.ReasonAwaitingUpstream, "the delay").Status.Until
	if want := dev.Clock.Now().Add(time.Hour); !until.Time.Equal(want) {
		t.Errorf("prod waits until %s, want %s", until, want)
	}
	prod.ExpectReboots(nil)
	prod.Clock.SetTime(until.Time)
	prod.Await(good, v1alpha1.PhaseComplete)
	prod.Patch("spec: {after: [{cluster: dev}]}")

	t.Log("A commit that dev rolls back never starts.")
	bad := dev.Push(site("worker", "bad", breaks(simulator.NotReady)))
	timeOutNotReady(dev, "worker-0")
	dev.Await(bad, v1alpha1.PhaseRolledBack)
	prod.AwaitReason(v1alpha1.ReasonUpstreamFailed, "dev/prod rolled "+bad[:7]+" back")

	t.Log("Nor does one that dev takes back by hand while prod waits for its window.")
	prod.Patch(`spec: {windows: [{schedule: "0 0 * * *", duration: 8h}]}`)
	regretted := dev.Push(site("worker", "regretted"))
	complete(regretted)
	opens := prod.AwaitReason(policy.WindowClosed).Status.Until
	dev.SteerTo(dev.Get().Status.Good[1].Digest, v1alpha1.RollbackAnnotation)
	dev.Until("dev has reported that it is going back", func(rollout *v1alpha1.Rollout) bool {
		return rollout.Status.Phase == v1alpha1.PhaseSoaking && rollout.Status.Reported == last(rollout).Sequence
	})
	prod.Clock.SetTime(opens.Time)
	prod.AwaitReason(v1alpha1.ReasonUpstreamFailed, "dev/prod rolled "+regretted[:7]+" back")

	t.Log("A commit that dev skips for a newer one is skipped too.")
	skipped := dev.Push(site("worker", "skipped"))
	dev.Await(skipped, v1alpha1.PhaseSoaking)
	newer := dev.Push(site("worker", "newer"))
	complete(newer)
	done := prod.Await(newer, v1alpha1.PhaseComplete)

	prod.ExpectReboots(prod.Each(2, "worker"))
	if got := prod.File("worker-1", "/etc/site.conf"); got != "newer" {
		t.Errorf("prod's nodes have %q", got)
	}
	prod.Until("all is reported", func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Reported == last(done).Sequence })
	log, err := dev.Repo.Log(t.Context(), "perch/status")
	dev.Must(err)
	for revision, starts := range map[string]bool{good: true, bad: false, regretted: false, skipped: false, newer: true} {
		completed, started := slices.Index(log, "dev/prod: Complete "+revision[:7]), slices.Index(log, "prod/prod: Canary "+revision[:7])
		if (started >= 0) != starts || starts && (completed < 0 || started < completed) {
			t.Errorf("dev completed %.7s in status commit %d, and prod started it in %d:\n%s", revision, completed, started, strings.Join(log, "\n"))
		}
	}
}

func TestSkipUpstreamHoldsForOneDigest(t *testing.T) {
	r := begin(t, simulator.Topology{Masters: 1, Workers: 2}, "report: {branch: perch/status, clusterName: prod}"+noSoak)
	r.Patch("spec: {after: [{cluster: dev}]}")
	revision := r.Push(site("worker", "fix"))
	r.AwaitReason(v1alpha1.ReasonAwaitingUpstream)
	r.Steer(v1alpha1.SkipUpstreamAnnotation)
	r.Await(revision, v1alpha1.PhaseComplete)

	r.Push(site("worker", "routine"))
	r.AwaitReason(v1alpha1.ReasonAwaitingUpstream)
	r.ExpectReboots(r.Each(1, "worker"))
}
