package commitstatus

import (
	"fmt"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
)

// play returns the marks of a story. The word a1:Canary is an entry about commit a1, whose digest is a, and - stands for a change
// by others. The word b1 alone is a push, and b1! is a push that is rejected. The word forget empties the history.
func play(t *testing.T, story string) (got []string) {
	t.Helper()
	var status v1alpha1.RolloutStatus
	var record v1alpha1.Delivery
	note := func(marks []Mark, next v1alpha1.Delivery) {
		for _, mark := range marks {
			got = append(got, fmt.Sprint(mark.Revision, ":", mark.State))
		}
		if record = next; len(record.Open) > maxOpen || len(record.Queued) > maxOpen {
			t.Fatalf("%d commits are open, and %d queued", len(record.Open), len(record.Queued))
		}
	}
	add := func(entry v1alpha1.Transition) {
		status.History = append(status.History, entry)
		note(Step(record, status.History))
	}
	for word := range strings.FieldsSeq(story) {
		commit, phase, isEntry := strings.Cut(word, ":")
		commit, rejected := strings.CutSuffix(commit, "!")
		switch {
		case word == "forget":
			status.History = nil
		case rejected:
			status.Latest.Revision, status.Latest.Problem = commit, "a problem"
			add(v1alpha1.Transition{Kind: v1alpha1.TransitionNotice, Revision: commit, Phase: v1alpha1.PhaseRejected, Summary: &v1alpha1.Summary{}})
		case isEntry:
			entry := v1alpha1.Transition{Revision: strings.Trim(commit, "-"), Digest: commit[:1], Phase: v1alpha1.Phase(phase)}
			status.Revision, status.Run = entry.Revision, &v1alpha1.Run{Foreign: commit == "-"}
			switch {
			case entry.Phase == v1alpha1.PhaseRolledBack:
				status.Run, status.Failed = nil, append(status.Failed, v1alpha1.Failure{Digest: entry.Digest})
			case entry.Phase == v1alpha1.PhaseComplete && commit != "-":
				status.Run, status.Good = nil, []v1alpha1.StoredSet{{Digest: entry.Digest}}
			}
			add(entry)
		default:
			status.Latest = v1alpha1.Latest{Revision: commit, Digest: commit[:1]}
		}
		note(Queue(record, &status))
	}
	return got
}

func TestQueuedCommits(t *testing.T) {
	for story, want := range map[string]string{
		"a1 a1:Promoting b1 a1:Soaking a1:Complete b1:Canary b1:Complete": "a1:pending b1:pending a1:pending a1:success b1:pending b1:success",
		"a1 a1:Promoting b1 c1 a1:Complete c1:Complete":                   "a1:pending b1:pending b1:superseded c1:pending a1:success c1:success",
		"a1 a1:Promoting b1 b2 a1:Complete b2:Canary b2:RolledBack":       "a1:pending b1:pending b2:pending a1:success b2:pending b1:failure b2:failure",
		"a1 a1:Promoting b1 b2 a1:Complete b2:Complete":                   "a1:pending b1:pending b2:pending a1:success b1:success b2:success",
		"a1 a1:Promoting b1 c1! a1:Complete":                              "a1:pending b1:pending c1:failure b1:superseded a1:success",
		"a1 a1:Promoting b1 b2 a1:Complete b2!":                           "a1:pending b1:pending b2:pending a1:success b2:failure b1:superseded",
		"a1 a1:Promoting b1 a2 a2:Promoting a2:Complete":                  "a1:pending b1:pending b1:superseded a2:pending a2:pending a1:success a2:success",
		"a1 a1:Complete -:Promoting b1 -:Complete b1:Complete":            "a1:success b1:pending b1:success",
		"a1 a1:Complete b1 b1:Canary b1:RollingBack a1":                   "a1:success b1:pending b1:failure",
		"a1 a1:Complete forget -:Canary":                                  "a1:success",
		"a1 a1:RolledBack forget -:Canary":                                "a1:failure",
	} {
		if got := strings.Join(play(t, story), " "); got != want {
			t.Errorf("%s: got %s, want %s", story, got, want)
		}
	}
}

func TestNoCommitStaysPendingInALongQueue(t *testing.T) {
	const commits = maxOpen + 3
	story := "a1 a1:Promoting"
	for i := range commits {
		story += fmt.Sprint(" b", i)
	}
	states := map[string]string{}
	for _, mark := range play(t, fmt.Sprintf("%s a1:Complete b%[2]d:Canary b%[2]d:Complete", story, commits-1)) {
		commit, state, _ := strings.Cut(mark, ":")
		states[commit] = state
	}
	for i := range commits {
		want := Success
		if i >= 1 && i <= 3 {
			want = Superseded
		}
		if got := State(states[fmt.Sprint("b", i)]); got != want {
			t.Errorf("commit %d is %s, want %s", i, got, want)
		}
	}
}
