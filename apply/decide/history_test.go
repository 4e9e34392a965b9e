package decide

import (
	"fmt"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
)

func TestTheHistoryKeepsWhatIsStillNeeded(t *testing.T) {
	// Each transition is COMMIT:PHASE. A star marks an outcome that has its stages and deferred nodes.
	const all = "a:Canary a:Complete* b:Waiting b:Canary c:Canary c:RollingBack c:RolledBack* d:Canary d:Soaking d:Complete* e:Canary e:Soaking"
	for name, test := range map[string]struct {
		report   *v1alpha1.Report
		reported int64
		want     string
	}{
		"no status branch":    {nil, 0, "a:Complete b:Canary c:RollingBack c:RolledBack d:Complete e:Canary e:Soaking"},
		"nothing is reported": {&v1alpha1.Report{}, 0, all},
		"a part is reported":  {&v1alpha1.Report{}, 8, "a:Complete b:Canary c:RollingBack c:RolledBack d:Soaking d:Complete* e:Canary e:Soaking"},
	} {
		status := &v1alpha1.RolloutStatus{Reported: test.reported}
		for i, word := range strings.Fields(all) {
			commit, phase, _ := strings.Cut(strings.TrimSuffix(word, "*"), ":")
			transition := v1alpha1.Transition{Sequence: int64(i + 1), Revision: commit, Digest: commit, Phase: v1alpha1.Phase(phase)}
			if transition.Phase.IsOutcome() {
				transition.Summary = &v1alpha1.Summary{Subject: "s", Origin: v1alpha1.Origin{Revision: "older"}, Reboots: 3, Stages: make([]v1alpha1.StageStatus, 1)}
				transition.Deferred = make([]v1alpha1.DeferredNode, 1)
			}
			status.History = append(status.History, transition)
		}
		h := &history{Snapshot: &state.Snapshot{Spec: &v1alpha1.RolloutSpec{Report: test.report}, Status: status}}
		h.trim()

		var got []string
		for _, transition := range status.History {
			word := fmt.Sprint(transition.Revision, ":", transition.Phase)
			if summary := transition.Summary; transition.Phase.IsOutcome() && (summary.Subject != "s" || summary.Reboots != 3 || summary.Origin.Revision != "older") {
				t.Errorf("%s: %s has lost what `perch history` shows: %+v", name, word, summary)
			} else if summary != nil && len(summary.Stages) > 0 && len(transition.Deferred) > 0 {
				word += "*"
			}
			got = append(got, word)
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
		if !h.haveAllCaughtUp() {
			t.Errorf("%s: the latest outcome has lost its deferred nodes", name)
		}
	}
}
