package e2e

import (
	"testing"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/test/harness"
)

const noonWindow = `windows: [{schedule: "0 12 * * *", duration: 1h}]`

func TestNodeInFlightFinishesAtClosingAndNoOtherStarts(t *testing.T) {
	r := begin(t, small(), noSoak+noonWindow)
	unblock := blockDrain(r, "worker-1")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-1")
	r.Clock.Step(time.Hour)
	unblock()

	waiting := r.AwaitReason(policy.WindowClosed, "2027-03-02T12:00:00Z")
	r.ExpectReboots(map[string]int{"worker-0": 1, "worker-1": 1})
	awaitNoPlayground(r)
	r.Clock.SetTime(waiting.Status.Until.Time)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker"))
}

func TestNoNodeStartsThatWouldNotFinish(t *testing.T) {
	r := begin(t, small(), noSoak+noonWindow)
	unblock := blockDrain(r, "worker-0")
	revision := r.Push(site("worker", "new"))
	awaitDrain(r, "worker-0")
	r.Clock.Step(40 * time.Minute)
	unblock()
	r.AwaitReason(policy.WindowClosed, "2027-03-02T12:00:00Z")

	r.Patch(`spec: {windows: [{schedule: "0 12 * * *", duration: 30m}]}`)
	if stalled := r.AwaitReason(policy.WindowTooShort); harness.Ready(stalled).Status != "False" {
		t.Errorf("Ready is %+v, want it False, since waiting will not help", harness.Ready(stalled))
	}
	r.ExpectReboots(map[string]int{"worker-0": 1})
	r.Steer(v1alpha1.NowAnnotation)
	r.Await(revision, v1alpha1.PhaseComplete)
}

func TestFreezeBeatsWindowAndNowButNotForce(t *testing.T) {
	r := begin(t, small(), noonWindow+"\nfreezes: [{from: 2027-03-01T00:00:00Z, to: 2027-03-03T00:00:00Z, reason: stocktaking}]")
	revision := r.Push(site("worker", "new"))
	r.AwaitReason(policy.Frozen, "stocktaking", "2027-03-03T12:00:00Z")
	r.Steer(v1alpha1.NowAnnotation)
	r.AwaitReason(policy.Frozen, "until 2027-03-03T00:00:00Z")
	r.ExpectReboots(nil)

	r.Steer(v1alpha1.ForceAnnotation)
	endSoak(r, "worker") // Nothing skips verification.
	r.Await(revision, v1alpha1.PhaseComplete)

	r.Await(r.Push(site("worker", "newer")), v1alpha1.PhaseWaiting)
	r.AwaitReason(policy.Frozen)
}

func TestBadSchedulePermitsNothing(t *testing.T) {
	r := begin(t, small(), noSoak)
	r.Patch(`spec: {windows: [{schedule: "0 12 30 2 *", duration: 1h}]}`)
	r.Push(site("worker", "new"))
	r.AwaitReason(v1alpha1.ReasonInvalidSchedule, "0 12 30 2 *")
	r.Patch(`spec: {windows: [{schedule: "0 12 * * *", duration: 1h, timeZone: Europe/Atlantis}]}`)
	r.AwaitReason(v1alpha1.ReasonInvalidSchedule, "Europe/Atlantis")
	r.ExpectReboots(nil)
}

func TestNowEndsWithWhatItWasGivenFor(t *testing.T) {
	hurried := func(t *testing.T) (*harness.Rollout, string) {
		t.Helper()
		r := begin(t, small(), nightWindow)
		revision := r.Push(site("worker", "new"))
		r.AwaitReason(policy.WindowClosed)
		r.Steer(v1alpha1.NowAnnotation)
		awaitSoak(r, "worker")
		return r, revision
	}
	waits := func(r *harness.Rollout) {
		r.T.Helper()
		r.AwaitReason(policy.WindowClosed)
		r.ExpectReboots(map[string]int{"worker-0": 1})
	}
	t.Run("abort", func(t *testing.T) {
		r, revision := hurried(t)
		r.Steer(v1alpha1.AbortAnnotation)
		waits(r)
		r.Steer(v1alpha1.AbortAnnotation, v1alpha1.NowAnnotation)
		r.Await(revision, v1alpha1.PhaseRolledBack)
	})
	t.Run("revert", func(t *testing.T) {
		r, _ := hurried(t)
		r.Push(files{"worker.yaml": ""})
		waits(r)
	})
	t.Run("a digest that is replaced", func(t *testing.T) {
		r, _ := hurried(t)
		r.Push(site("worker", "newer"))
		if waits(r); r.Get().Status.WindowOverride != nil {
			t.Error("the first digest would still skip the windows if it came back")
		}
	})
}

const nightWindow = `windows: [{schedule: "0 22 * * *", duration: 1h}]`

func bothRoles(contents string) files {
	return files{"worker.yaml": site("worker", contents)["worker.yaml"], "master.yaml": site("master", contents)["master.yaml"]}
}

func TestAPoolsOwnWindowsReplaceTheRollouts(t *testing.T) {
	r := begin(t, small(), nightWindow+"\nstages: [{pool: worker, canary: {soak: 0s}, "+noonWindow+"}, {pool: master, canary: {soak: 0s}}]")
	revision := r.Push(bothRoles("new"))
	opens := r.AwaitReason(policy.WindowClosed, "2027-03-01T22:00:00Z").Status.Until
	r.ExpectReboots(r.Each(1, "worker"))
	r.Clock.SetTime(opens.Time)
	r.Await(revision, v1alpha1.PhaseComplete)
}

func TestAnytimeLetsOnlyASmallDisruptionPast(t *testing.T) {
	r := begin(t, small(), noSoak+nightWindow+"\nanytime: None")
	const key = `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 99-team-keys, labels: {machineconfiguration.openshift.io/role: worker}},
  spec: {config: {ignition: {version: 3.2.0}, passwd: {users: [{name: core, sshAuthorizedKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDnH3bZ9rBqk1m0yQ0o1d0lq3p7Qm3m9v0m4y5b6c7d8]}]}}}}`
	r.Await(r.Push(files{"keys.yaml": key}), v1alpha1.PhaseComplete)
	r.Push(site("worker", "new"))
	r.AwaitReason(policy.WindowClosed)
	r.ExpectReboots(nil)
}

func TestNowForOnePoolLeavesTheOthersWaiting(t *testing.T) {
	r := begin(t, small(), nightWindow+"\nstages: [{pool: master, canary: {soak: 0s}}, {pool: worker, canary: {soak: 0s}}]")
	revision := r.Push(bothRoles("new"))
	r.SteerTo(r.AwaitReason(policy.WindowClosed).Status.Digest+":worker", v1alpha1.NowAnnotation)
	r.Eventually("the workers have the fix", func() bool { return r.File("worker-2", "/etc/site.conf") == "new" })
	opens := r.AwaitReason(policy.WindowClosed).Status.Until
	r.ExpectReboots(r.Each(1, "worker"))
	r.Clock.SetTime(opens.Time)
	r.Await(revision, v1alpha1.PhaseComplete)
	r.ExpectReboots(r.Each(1, "worker", "master"))
}

func TestARunThatOnlyWaitsYieldsItsTurn(t *testing.T) {
	routine := begin(t, small(), noSoak+nightWindow)
	urgent := routine.Begin("urgent", noSoak)
	routine.Push(site("worker", "routine"))
	opens := routine.AwaitReason(policy.WindowClosed).Status.Until
	revision := urgent.Push(files{"fix.yaml": harness.MachineConfig("60-fix", "worker", "/etc/fix.conf", "fix")})
	urgent.Await(revision, v1alpha1.PhaseComplete)
	expectFile(routine, "", routine.Each(1, "worker"))
	routine.Clock.SetTime(opens.Time)
	routine.Await(revision, v1alpha1.PhaseComplete)
	routine.ExpectReboots(routine.Each(2, "worker"))
	routine.ExpectTidy()
}
