package ledger

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Revision is what became of a commit.
type Revision struct {
	Revision string `json:"revision"`
	Subject  string `json:"subject,omitempty"`
	Digest   string `json:"digest,omitempty"`
	// Outcome is unset while the commit is under way, and stays so if another overtook it.
	Outcome v1alpha1.Phase `json:"outcome,omitempty"`
	// Since is when the commit got that outcome. For Complete, it is when the nodes began to run the commit's digest.
	Since metav1.Time `json:"since,omitzero"`
}

// withPin marks the revisions that a requested rollback takes back, as soon as the rollback starts: the digest that Git
// has, and all that the nodes ran after the set that they return to. The rollback itself is recorded under that older set.
func withPin(revisions []Revision, t v1alpha1.Transition, pin *v1alpha1.Pin) []Revision {
	if pin == nil || t.Digest != pin.Set.Digest || t.Phase.IsOutcome() {
		return revisions
	}
	newer := slices.IndexFunc(revisions, func(r Revision) bool { return r.Digest == pin.Set.Digest && r.Outcome == v1alpha1.PhaseComplete })
	if pin.Set.Revision == "" {
		newer = len(revisions) // The nodes go back to what they ran before Perch.
	}
	marked := withOutcome(revisions, pin.Overruled, v1alpha1.PhaseRollingBack, t.Time)
	for _, revision := range revisions[:max(newer, 0)] {
		if revision.Outcome == v1alpha1.PhaseComplete {
			marked = withOutcome(marked, revision.Digest, v1alpha1.PhaseRolledBack, t.Time)
		}
	}
	return marked
}

func withTransition(revisions []Revision, t v1alpha1.Transition) []Revision {
	if t.Revision == "" {
		return revisions
	}
	since := sinceOf(revisions, t)
	entry := Revision{Revision: t.Revision}
	if i := indexOf(revisions, t.Revision); i >= 0 {
		entry, revisions = revisions[i], slices.Concat(revisions[:i], revisions[i+1:])
	}
	if t.Summary != nil && entry.Subject == "" {
		entry.Subject = t.Summary.Subject
	}
	if t.Phase != v1alpha1.PhaseRejected {
		entry.Digest = t.Digest
	}
	revisions = slices.Concat([]Revision{entry}, revisions[:min(len(revisions), maxRevisions-1)])
	if !t.Phase.IsOutcome() && t.Phase != v1alpha1.PhaseRollingBack {
		return revisions
	}
	revisions[0].Outcome, revisions[0].Since = t.Phase, since
	if t.Phase == v1alpha1.PhaseRejected {
		return revisions
	}
	return withOutcome(revisions, t.Digest, t.Phase, since)
}

// withOutcome gives an outcome to every commit that puts the same bytes on the nodes.
func withOutcome(revisions []Revision, digest string, outcome v1alpha1.Phase, since metav1.Time) []Revision {
	revisions = slices.Clone(revisions)
	for i := range revisions {
		if digest != "" && revisions[i].Digest == digest {
			revisions[i].Outcome, revisions[i].Since = outcome, since
		}
	}
	return revisions
}

// sinceOf returns the time of an outcome. A commit that changes nothing on the nodes keeps the time of the commit before it.
func sinceOf(revisions []Revision, t v1alpha1.Transition) metav1.Time {
	i := slices.IndexFunc(revisions, func(r Revision) bool { return r.Outcome != "" && r.Outcome != v1alpha1.PhaseRejected })
	if i >= 0 && t.Phase == v1alpha1.PhaseComplete && revisions[i].Outcome == t.Phase && revisions[i].Digest == t.Digest {
		return revisions[i].Since
	}
	return t.Time
}

func indexOf(revisions []Revision, revision string) int {
	return slices.IndexFunc(revisions, func(r Revision) bool { return r.Revision == revision })
}
