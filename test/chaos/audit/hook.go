package audit

import (
	"maps"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

// SeeJob takes in that a Rollout's BeforeNode Job has begun for a node, or that its AfterNode Job has succeeded.
func (a *Auditor) SeeJob(rollout, node string, when v1alpha1.When) {
	if r := a.rollout(rollout); when == v1alpha1.WhenBeforeNode {
		r.owed[node] = true
	} else {
		delete(r.owed, node)
	}
}

// checkPrepared lets Perch take a node out of service only after its BeforeNode Job.
func (r *rollout) checkPrepared(n *node) error {
	hasJob := slices.ContainsFunc(r.Spec.Checks, func(check v1alpha1.Check) bool { return slices.Contains(check.When, v1alpha1.WhenBeforeNode) })
	if hasJob && n.inService() && !r.owed[n.Name] {
		return broken(ErrHooks, "%s is sent without its BeforeNode Job", n.Name)
	}
	return nil
}

// checkNothingOwed is for a Rollout at rest.
func (r *rollout) checkNothingOwed() error {
	if len(r.owed) > 0 && !r.owedIsLost {
		return broken(ErrHooks, "the AfterNode Job never ran for %v", slices.Sorted(maps.Keys(r.owed)))
	}
	return nil
}
