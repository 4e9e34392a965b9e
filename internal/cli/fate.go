package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// fate is what has become of a commit.
type fate struct {
	// seen is unset while the Rollout knows nothing of the commit.
	seen, over bool
	// err says how it ended, unless it is Complete.
	err error
}

// fateOf finds a commit by the start of its hash. Without one, it takes the commit that the status is about.
func fateOf(rollout *v1alpha1.Rollout, revision string) fate {
	status := &rollout.Status
	if strings.HasPrefix(status.Revision, revision) {
		return presentFate(rollout, status.Revision)
	}
	if latest := status.Latest; strings.HasPrefix(latest.Revision, revision) && latest.Problem == "" {
		failed := slices.ContainsFunc(status.Failed, func(failure v1alpha1.Failure) bool { return failure.Digest == latest.Digest })
		if status.Pin != nil && status.Run == nil || failed && status.Phase == v1alpha1.PhaseHalted {
			return presentFate(rollout, latest.Revision) // A rollback or an earlier failure keeps it from ever starting.
		}
		return fate{seen: true} // It waits its turn.
	}
	for i, past := range slices.Backward(status.History) {
		if strings.HasPrefix(past.Revision, revision) {
			return pastFate(rollout, status.History[i:])
		}
	}
	return fate{}
}

func presentFate(rollout *v1alpha1.Rollout, revision string) fate {
	status := &rollout.Status
	switch {
	case status.ObservedGeneration != rollout.Generation || len(v1alpha1.Requests(rollout)) > 0:
		return fate{seen: true} // The status is about to change.
	case status.Phase.IsOutcome():
		return endedAs(status.Phase, revision, "")
	case apimeta.IsStatusConditionTrue(status.Conditions, meta.StalledCondition):
		return endedAs("stalled", revision, "")
	}
	return fate{seen: true}
}

// pastFate goes by the history from a commit's last transition on. Later commits that change nothing on nodes carry its run on.
func pastFate(rollout *v1alpha1.Rollout, since []v1alpha1.Transition) fate {
	last, status := since[0], &rollout.Status
	for _, later := range since {
		if later.Digest == last.Digest && later.Phase.IsOutcome() {
			return endedAs(later.Phase, last.Revision, ": "+later.Message)
		}
	}
	if last.Digest == status.Digest {
		return presentFate(rollout, last.Revision)
	}
	return endedAs("superseded", last.Revision, fmt.Sprintf(" by %.7s", status.Revision))
}

func endedAs(phase v1alpha1.Phase, revision, detail string) fate {
	if phase == v1alpha1.PhaseComplete {
		return fate{seen: true, over: true}
	}
	return fate{seen: true, over: true, err: fmt.Errorf("commit %.7s is %s%s", revision, phase, detail)}
}
