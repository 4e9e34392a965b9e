package decide

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render"
)

func TestARollbackGetsItsOutcomeWhileTheNewestCommitIsRejected(t *testing.T) {
	f := statetest.AtRest()
	earlier := v1alpha1.StoredSet{Revision: "0000000", Digest: "earlier", Key: "base"}
	f.Git = state.Commit{Revision: "2222222", Problems: render.Problems{{Cause: "bad"}}}
	f.Status.Good = append(f.Status.Good, earlier)
	f.Status.Latest.Revision, f.Status.Latest.Digest, f.Status.Latest.Problem = "2222222", "good", "bad"
	f.Status.Pin = &v1alpha1.Pin{Set: earlier, Overruled: "good"}
	f.Status.Run = &v1alpha1.Run{Base: "base", Target: earlier, StartedAt: f.Snapshot().Timestamp(), Final: true}
	for range 3 {
		*f.Status = Next(f.World).Status
	}
	var got []string
	for _, transition := range f.Status.History {
		got = append(got, fmt.Sprint(transition.Revision, " ", transition.Phase, "/", transition.Reason))
	}
	if diff := cmp.Diff([]string{"1111111 RolledBack/Pinned", "2222222 Rejected/Rejected"}, got); diff != "" {
		t.Error(diff)
	}
}
