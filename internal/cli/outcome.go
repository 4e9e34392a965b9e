package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"nodeperch.dev/perch/api/v1alpha1"
)

// revisionOutcome is what has become of a commit.
type revisionOutcome struct {
	// seen is unset while the Rollout knows nothing of the commit.
	seen, over bool
	// err says how it ended, unless it is Complete.
	err error
}

// outcomeOf finds a commit by the start of its hash. Without a hash, it takes the commit that the status is about.
func outcomeOf(rollout *v1alpha1.Rollout, revision string) revisionOutcome {
	status := &rollout.Status
	if strings.HasPrefix(status.Revision, revision) {
		return currentOutcome(rollout, status.Revision)
	}
	if latest := status.Latest; strings.HasPrefix(latest.Revision, revision) && latest.Problem == "" {
		failed := slices.ContainsFunc(status.Failed, func(failure v1alpha1.Failure) bool { return failure.Digest == latest.Digest })
		switch {
		case !status.IsAboutForeignChange():
		case failed:
			return endedAs(v1alpha1.PhaseRolledBack, latest.Revision, "")
		case isInForce(status, latest):
			return endedAs(v1alpha1.PhaseComplete, latest.Revision, "")
		}
		if status.Pin != nil && status.Run == nil || failed && status.Phase == v1alpha1.PhaseHalted {
			return currentOutcome(rollout, latest.Revision) // A rollback or an earlier failure keeps it from ever starting.
		}
		return revisionOutcome{seen: true} // The commit is queued behind the current run.
	}
	for i, past := range slices.Backward(status.History) {
		if strings.HasPrefix(past.Revision, revision) {
			return pastOutcome(rollout, status.History[i:])
		}
	}
	return revisionOutcome{}
}

func currentOutcome(rollout *v1alpha1.Rollout, revision string) revisionOutcome {
	status := &rollout.Status
	switch {
	case status.ObservedGeneration != rollout.Generation || len(v1alpha1.Requests(rollout)) > 0:
		return revisionOutcome{seen: true} // The status is about to change.
	case status.Phase.IsOutcome():
		return endedAs(status.Phase, revision, "")
	case apimeta.IsStatusConditionTrue(status.Conditions, meta.StalledCondition):
		return endedAs("stalled", revision, "")
	}
	return revisionOutcome{seen: true}
}

// pastOutcome reads the history from a commit's last transition on. A later commit with the same digest continues that
// commit's run.
func pastOutcome(rollout *v1alpha1.Rollout, since []v1alpha1.Transition) revisionOutcome {
	last, status := since[0], &rollout.Status
	for _, later := range since {
		if later.Digest == last.Digest && later.Phase.IsOutcome() {
			return endedAs(later.Phase, last.Revision, ": "+later.Message)
		}
	}
	if last.Digest == status.Digest {
		return currentOutcome(rollout, last.Revision)
	}
	return endedAs("superseded", last.Revision, fmt.Sprintf(" by %.7s", status.Revision))
}

func endedAs(phase v1alpha1.Phase, revision, detail string) revisionOutcome {
	if phase == v1alpha1.PhaseComplete {
		return revisionOutcome{seen: true, over: true}
	}
	return revisionOutcome{seen: true, over: true, err: fmt.Errorf("%s is %s%s", commit{revision: revision}, phase, detail)}
}
