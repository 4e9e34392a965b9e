package run

import (
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// NoteLatest records Git's newest commit, so that the status still holds while Git is down.
func (m *Machine) NoteLatest() {
	git, latest := m.Git, &m.Status.Latest
	switch {
	case git.Revision == "":
	case git.Problems != nil:
		m.reject(git.Problems)
	default:
		if skipped := m.Status.SkipUpstream; skipped != git.Digest && (m.Status.Run == nil || m.Status.Run.Target.Digest != skipped) {
			m.Status.SkipUpstream = "" // Should that digest come back one day, it waits for the other clusters.
		}
		if latest.Digest != git.Digest {
			latest.Origin = v1alpha1.Origin{Revision: git.Revision, Subject: git.Subject}
		}
		latest.Revision, latest.Digest, latest.Problem = git.Revision, git.Digest, ""
		m.noteInclude()
	}
}

// noteInclude records a change of spec.include that leaves the digest as it is, since Git has no object of those kinds.
// Going back must remove such an object of a later commit.
func (m *Machine) noteInclude() {
	if m.IsGood(m.Git.Digest) {
		m.Status.Good[0].Include = m.Spec.Include
	}
	if run := m.Status.Run; run != nil && run.Target.Digest == m.Git.Digest {
		run.Target.Include = m.Spec.Include
	}
}

func (m *Machine) reject(problems render.Problems) {
	m.Status.Latest.Revision, m.Status.Latest.Problem = m.Git.Revision, abridged(problems)
}

func abridged(problems render.Problems) string {
	const shown = 10
	text := fmt.Sprintf("%.4000s", problems[:min(shown, len(problems))].Error())
	if len(problems) > shown {
		text += fmt.Sprintf("\nand %d more, which `perch render` lists", len(problems)-shown)
	}
	return text
}

// NoteLatestIsGood records that Git's newest commit builds the set in force, so that no run is needed for it.
func (m *Machine) NoteLatestIsGood() {
	if good := &m.Status.Good[0]; good.Revision != m.Status.Latest.Revision {
		good.Revision, good.Subject = m.Status.Latest.Revision, m.Git.Subject
	}
}

// EndWindowOverride is for a Rollout whose last run has an outcome. The override lasts only while returned nodes catch up.
func (m *Machine) EndWindowOverride() {
	if override := m.Status.WindowOverride; override != nil && override.Digest != m.Status.PendingRollback() &&
		(override.Digest != m.Status.Digest || !m.Status.OnlyCatchesUp()) {
		m.Status.WindowOverride = nil
	}
}

// Goal returns what the nodes should get: the set of a rollback, or else Git's. It returns false while that set is not at hand.
func (m *Machine) Goal() (state.Commit, bool) {
	if pin := m.Status.Pin; pin != nil {
		set := pin.Set
		return state.Commit{Revision: set.Revision, Subject: set.Subject, Origin: set.Origin, Digest: set.Digest, Set: m.setToGoBackTo(set)}, m.HasSet(set.Key)
	}
	git := m.Git
	git.Origin = m.Status.Latest.Origin
	return git, git.Built()
}

// setToGoBackTo returns what a rollback to a stored set gives the cluster. That set's commit may have had objects of the kinds
// that were not included then, so those stay as the set in force has them.
func (m *Machine) setToGoBackTo(stored v1alpha1.StoredSet) render.Set {
	kept := m.GoodSet().Filter(func(object render.Object) bool { return !render.IsTaken(object, stored.Include) && m.Owns(object) })
	return kept.Plus(m.Set(stored.Key).Taken(stored.Include))
}

// isRollback reports whether a goal is the set of `perch rollback`.
func (m *Machine) isRollback(goal state.Commit) bool {
	return m.Status.Pin != nil && m.Status.Pin.Set.Digest == goal.Digest
}

// includeOf returns the optional kinds that a run takes from a goal.
func (m *Machine) includeOf(goal state.Commit) []v1alpha1.IncludedKind {
	return slices.DeleteFunc(slices.Clone(m.Spec.Include), func(kind v1alpha1.IncludedKind) bool {
		return m.isRollback(goal) && !slices.Contains(m.Status.Pin.Set.Include, kind)
	})
}

// GoalDigest returns the digest of the goal, which is known while Git is down too.
func (m *Machine) GoalDigest() string {
	if m.Status.Pin != nil {
		return m.Status.Pin.Set.Digest
	}
	return m.Status.Latest.Digest
}

// UpstreamVerdict says whether the clusters that this one follows let it start a commit. Going back needs no other cluster's consent,
// and nor does a change by others, which has no revision.
func (m *Machine) UpstreamVerdict(revision, digest string) state.UpstreamVerdict {
	if revision == "" || m.Status.Pin != nil || m.IsGood(digest) || digest != "" && m.Status.SkipUpstream == digest {
		return state.UpstreamVerdict{}
	}
	return m.Upstream(revision)
}

// GoalVerdict is UpstreamVerdict for the goal. It does not block while there is none.
func (m *Machine) GoalVerdict() state.UpstreamVerdict {
	goal, ok := m.Goal()
	if !ok {
		return state.UpstreamVerdict{}
	}
	return m.UpstreamVerdict(goal.Revision, goal.Digest)
}

// WaitForUpstream continues unless the verdict blocks.
func WaitForUpstream(verdict state.UpstreamVerdict) state.Result {
	switch {
	case !verdict.Blocks():
		return state.Continue()
	case verdict.Unread:
		return state.Stop() // The answer is a moment away, and wakes the reconciler.
	case verdict.Failed:
		return state.Waiting(v1alpha1.ReasonUpstreamFailed, "%s, so this cluster does not start it", verdict.Why).Stalled()
	}
	return state.Waiting(v1alpha1.ReasonAwaitingUpstream, "%s", verdict.Why).Until(verdict.Until)
}
