package decide

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
)

// annotations turns pairs such as "abort=next" into Perch's annotations.
func annotations(pairs ...string) map[string]string {
	all := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		all["nodeperch.dev/"+key] = value
	}
	return all
}

func asking(pairs ...string) func(*fixture) {
	return func(f *fixture) { f.Rollout.Annotations = annotations(pairs...) }
}

func and(changes ...func(*fixture)) func(*fixture) {
	return func(f *fixture) {
		for _, change := range changes {
			change(f)
		}
	}
}

func requestsIn(status v1alpha1.RolloutStatus) (messages []string) {
	for _, transition := range status.History {
		if transition.Request != nil {
			messages = append(messages, transition.Message)
		}
	}
	return messages
}

// recorded describes the requests that a decision has recorded or ignored.
func recorded(s *state.Snapshot) string {
	d := Next(s.World)
	lines := requestsIn(d.Status)
	for _, event := range d.Events {
		if event.Reason == v1alpha1.ReasonRequestIgnored {
			request, _, _ := strings.Cut(event.Message, ":")
			lines = append(lines, request)
		}
	}
	return strings.Join(lines, " | ")
}

func soaking() *fixture {
	f := statetest.At(v1alpha1.StepSoak)
	f.Move(0)
	f.Status.Phase, f.Status.Digest, f.Rollout.Generation = v1alpha1.PhaseSoaking, "next", 7
	return f
}

func TestRequestsAreRecorded(t *testing.T) {
	strict := func(f *fixture) { f.Rollout.Spec.RequireReason = true }
	suspend := func(f *fixture) { f.Rollout.Spec.Suspend = true }
	skip := func(node int, pairs ...string) func(*fixture) {
		return func(f *fixture) {
			f.Cluster.Nodes[node].Labels[v1alpha1.SkipLabel] = "true"
			for key, value := range annotations(pairs...) {
				f.Cluster.Nodes[node].Annotations[key] = value
			}
		}
	}
	statetest.Run(t, soaking, recorded, cases{
		"a name and a reason": {
			Given: asking("force=next:worker", "force.by=next:worker Alice Adams", "force.reason= CHG-1\n\x1b[2J "),
			Want:  "Alice Adams let digest next skip the windows and freezes in pool worker; reason: CHG-1 \ufffd[2J",
		},
		"plain oc":  {Given: asking("abort=next"), Want: "an unnamed user aborted digest next"},
		"no policy": {Given: and(asking("abort=next", "abort.by=next alice"), func(f *fixture) { f.Unverified = true }), Want: "alice (unverified) aborted digest next"},
		"a name left from another digest": {
			Given: asking("abort=next", "abort.by=older alice", "abort.reason=hers"), Want: "an unnamed user aborted digest next",
		},
		"a name on another request": {
			Given: asking("abort=next", "abort.by=next alice", "force=next"),
			Want:  "alice aborted digest next | an unnamed user let digest next skip the windows and freezes",
		},
		"an approval": {
			Given: and(asking("promote=next", "promote.by=next alice"), func(f *fixture) {
				f.Stage().Step, f.Rollout.Spec.Stages[0].Approval = v1alpha1.StepApproval, v1alpha1.Manual
			}),
			Want: "alice approved digest next for pool worker",
		},
		"a request that has no effect": {Given: asking("retry=next", "retry.by=next alice"), Want: "nodeperch.dev/retry=next from alice is ignored"},

		"an override without the reason that is required": {Given: and(strict, asking("now=next", "now.reason= ")), Want: "nodeperch.dev/now=next from an unnamed user is ignored"},
		"an override with it":                             {Given: and(strict, asking("now=next", "now.reason=CHG-1")), Want: "an unnamed user let digest next skip the windows; reason: CHG-1"},
		"an abort needs none, nor does its override": {
			Given: and(strict, asking("abort=next", "now=next")), Want: "an unnamed user aborted digest next | an unnamed user let digest next skip the windows",
		},
		"an abort excuses no override for a newer commit": {
			Given: and(strict, asking("abort=next", "now=newer"), func(f *fixture) { f.Status.Latest.Digest = "newer" }),
			Want:  "an unnamed user aborted digest next | nodeperch.dev/now=newer from an unnamed user is ignored",
		},

		"a suspension":                {Given: and(suspend, asking("suspend.by=7 alice", "suspend.reason=INC-3")), Want: "alice suspended the Rollout; reason: INC-3"},
		"a name from an earlier edit": {Given: and(suspend, asking("suspend.by=5 alice")), Want: "an unnamed user suspended the Rollout"},
		"a resumption":                {Given: and(asking("suspend.by=7 bob"), func(f *fixture) { f.Status.SuspendedAt = f.Snapshot().Timestamp() }), Want: "bob resumed the Rollout"},

		"skipped nodes": {
			Given: and(skip(0), skip(2, "skip.by=true alice"), skip(1, "skip.by=true alice")),
			Want:  "an unnamed user skipped node worker-0 | alice skipped node worker-1, worker-2",
		},
		"a name from an earlier skip": {Given: skip(1, "skip.by=false alice"), Want: "an unnamed user skipped node worker-1"},
		"a skip that is known":        {Given: and(skip(1), func(f *fixture) { f.Status.Skipped = []string{"worker-1"} })},
		"a skip that has ended":       {Given: func(f *fixture) { f.Status.Skipped = []string{"gone", "worker-1"} }, Want: "an unnamed user stopped skipping node worker-1"},
		"a skip before the Rollout":   {Given: and(skip(1), func(f *fixture) { f.Status.Phase = "" })},
	})
}

func TestARequestThatIsSeenTwiceIsRecordedOnce(t *testing.T) {
	f := soaking()
	f.Rollout.Annotations = annotations("abort=next", "abort.by=next alice", "now=next", "now.by=next alice")
	for range 3 {
		*f.Status = Next(f.World).Status // The write that removes the annotations is lost.
	}
	if diff := cmp.Diff([]string{"alice aborted digest next", "alice let digest next skip the windows"}, requestsIn(*f.Status)); diff != "" {
		t.Error(diff)
	}
}

func TestNamesAreRemovedOnceRecorded(t *testing.T) {
	skipped := func(f *fixture) {
		f.Cluster.Nodes[1].Labels[v1alpha1.SkipLabel], f.Cluster.Nodes[1].Annotations["nodeperch.dev/skip.by"] = "true", "true alice"
	}
	suspend := func(f *fixture) { f.Rollout.Spec.Suspend = true }
	const waits = "honourSuspend [] Waiting/Suspended Ready=Unknown"
	statetest.Run(t, soaking, decision, cases{
		"without a request":                    {Given: asking("force.by=next alice"), Want: "handleRequests [update Rollout prod]"},
		"of a suspension that is not recorded": {Given: and(suspend, asking("suspend.by=7 alice")), Want: waits},
		"of a suspension that is recorded": {
			Given: and(suspend, asking("suspend.by=7 alice"), func(f *fixture) { f.Status.SuspendedAt = f.Snapshot().Timestamp() }),
			Want:  "handleRequests [update Rollout prod]",
		},
		"of a skip":                  {Given: skipped, Want: "removeSkipAttributions [update Node worker-1]"},
		"of a skip, while suspended": {Given: and(skipped, suspend), Want: "honourSuspend [update Node worker-1]"},
		"of a skip that another Rollout has yet to record": {
			Given: and(skipped, suspend, func(f *fixture) { f.Rollouts = []v1alpha1.Rollout{{}} }), Want: waits,
		},
	})
}
