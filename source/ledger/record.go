// Package ledger is the format of the status branch: what each cluster writes there, and what others conclude from it.
// It works on values and file systems, and knows nothing of Git or the cluster.
package ledger

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodeperch.dev/perch/api/v1alpha1"
)

// These limit the size of a record. Older entries remain in the branch's Git log.
const (
	maxTimeline  = 50
	maxRevisions = 200
)

// PhaseDeleted is the last phase of a Rollout that is gone. Only the branch has it.
const PhaseDeleted v1alpha1.Phase = "Deleted"

// Name identifies a Rollout in a fleet.
type Name struct {
	Cluster string `json:"cluster"`
	Rollout string `json:"rollout"`
}

func (n Name) String() string { return n.Cluster + "/" + n.Rollout }

// Record is a status.yaml: where one Rollout stands, and what became of its latest revisions.
type Record struct {
	Name `json:",inline"`
	// UID tells a Rollout from an earlier one of the same name. Replaces is the UID of that earlier Rollout.
	UID      types.UID `json:"uid"`
	Replaces types.UID `json:"replaces,omitempty"`
	// Transition is the Rollout's current state. A notice changes only its deferred nodes, its plan and its Sequence, which is the last
	// one reported.
	v1alpha1.Transition `json:",inline"`
	// Until is when the present wait ends, where that is known.
	Until *metav1.Time `json:"until,omitempty"`
	// Timeline is the latest transitions, oldest first.
	Timeline []Event `json:"timeline,omitempty"`
	// Revisions are the latest commits, newest first.
	Revisions []Revision `json:"revisions,omitempty"`
}

// Event is a line of a timeline.
type Event struct {
	Time     metav1.Time             `json:"time"`
	Kind     v1alpha1.TransitionKind `json:"kind,omitempty"`
	Phase    v1alpha1.Phase          `json:"phase"`
	Revision string                  `json:"revision,omitempty"`
	Digest   string                  `json:"digest,omitempty"`
	Message  string                  `json:"message"`
	Request  *v1alpha1.Request       `json:"request,omitempty"`
}

// unreported returns the transitions that the record lacks. It does not use the Rollout's status.reported, which lags
// after a crash and does not notice that the branch was deleted or changed.
func (r Record) unreported(rollout *v1alpha1.Rollout) []v1alpha1.Transition {
	return slices.DeleteFunc(slices.Clone(rollout.Status.History), func(t v1alpha1.Transition) bool {
		// A cluster that was restored from a backup uses sequence numbers again, but at later times.
		reused := t.Sequence > rollout.Status.Reported && t.Time.After(r.last().Time.Time)
		return r.UID == rollout.UID && t.Sequence <= r.Sequence && !reused
	})
}

// last returns the latest event of the timeline. After a notice, that event is newer than the record's Transition.
func (r Record) last() Event {
	if len(r.Timeline) == 0 {
		return Event{}
	}
	return r.Timeline[len(r.Timeline)-1]
}

// after returns the record that follows from a transition of the Rollout.
func (r Record) after(t v1alpha1.Transition, rollout *v1alpha1.Rollout) Record {
	r.Timeline = append(slices.Clone(r.Timeline[max(0, len(r.Timeline)+1-maxTimeline):]), Event{t.Time, t.Kind, t.Phase, t.Revision, t.Digest, t.Message, t.Request})
	// Only an outcome comes with a summary, and not a notice that repeats the outcome's phase.
	// A deletion leaves the nodes as they are, and so changes no commit's outcome.
	counts := (t.Kind == "" || t.Summary != nil) && t.Phase != PhaseDeleted
	t.Deferred = r.deferredAfter(t, rollout.Status)
	if t.Kind == v1alpha1.TransitionNotice && r.UID == rollout.UID {
		r.Sequence, r.Deferred, r.Summary = t.Sequence, t.Deferred, r.withPresentPlan(rollout.Status)
	} else {
		t.Summary, r.Until = details(t, rollout.Status)
		r.Transition = t
	}
	if r.UID != rollout.UID {
		r.UID, r.Replaces = rollout.UID, r.UID
	}
	if counts {
		r.Revisions = withTransition(withPin(r.Revisions, t, rollout.Status.Pin), t)
	}
	return r
}

// withPresentPlan returns the record's summary with the plan of its run as that is now. A change by others can join or leave a commit
// that waits, and only a notice tells of that.
func (r Record) withPresentPlan(status v1alpha1.RolloutStatus) *v1alpha1.Summary {
	if r.Summary == nil || status.Run == nil || r.Digest != status.Digest || r.Phase.IsOutcome() && r.Phase != status.Phase {
		return r.Summary
	}
	summary := *r.Summary
	summary.Plan = status.Plan
	return &summary
}

func isOvertaken(t v1alpha1.Transition, status v1alpha1.RolloutStatus) bool {
	return slices.ContainsFunc(status.History, func(later v1alpha1.Transition) bool {
		return later.Sequence > t.Sequence && later.Kind != v1alpha1.TransitionNotice
	})
}

// deferredAfter returns the nodes that were deferred at a transition. Of those that are reported late, only an outcome knows them.
func (r Record) deferredAfter(t v1alpha1.Transition, status v1alpha1.RolloutStatus) []v1alpha1.DeferredNode {
	switch {
	case !isOvertaken(t, status):
		return status.Deferred
	case t.Kind == "" && t.Phase.IsOutcome():
		return t.Deferred
	}
	return r.Deferred
}

// details returns what the status adds to a transition. The nodes' current progress is not added to an earlier transition.
func details(t v1alpha1.Transition, status v1alpha1.RolloutStatus) (*v1alpha1.Summary, *metav1.Time) {
	switch current := t.Revision == status.Revision && t.Digest == status.Digest; {
	case isOvertaken(t, status) && current && t.Summary == nil:
		return &v1alpha1.Summary{Subject: status.Subject, Plan: status.Plan}, nil
	case isOvertaken(t, status):
		return t.Summary, nil
	case current && t.Summary != nil && len(t.Summary.Stages) == 0 && len(status.Stages) > 0:
		// The history drops an outcome's stages once they are reported, but the branch may have been deleted since.
		return &status.Summary, status.Until
	}
	return cmp.Or(t.Summary, &status.Summary), status.Until
}
