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
	const night = `windows: [{schedule: "0 22 * * *", duration: 1h}]`
	hurried := func(t *testing.T) (*harness.Rollout, string) {
		t.Helper()
		r := begin(t, small(), night)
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
