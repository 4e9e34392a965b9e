package stage

import (
	"fmt"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// UnknownPool describes the first name in the spec that is no pool of the cluster or of Git, or is "".
// Such a name would drop its stage's approval or its check in silence.
func (m *Manager) UnknownPool() string {
	known := slices.Clone(m.Spec.OptionalPools)
	pools := slices.Concat(m.ClusterPools, m.Git.Set.Pools)
	if run := m.Status.Run; run != nil {
		pools = slices.Concat(pools, m.Set(run.Base).Pools, m.Set(run.Target.Key).Pools)
	}
	for _, pool := range pools {
		known = append(known, pool.Name)
	}
	describe := func(field, name string) string {
		return fmt.Sprintf("%s names pool %s, which is neither in the cluster nor in Git; %s If only other clusters have it, list it in spec.optionalPools",
			field, name, render.Suggest(name, known, "correct or remove it."))
	}
	for i, stage := range m.Spec.Stages {
		if !slices.Contains(known, stage.Pool) {
			return describe(fmt.Sprintf("spec.stages[%d]", i), stage.Pool)
		}
	}
	for _, check := range m.Spec.Checks {
		for _, pool := range check.Pools {
			if !slices.Contains(known, pool) {
				return describe("check "+check.Name, pool)
			}
		}
	}
	return ""
}

// waitForKnownPools keeps a run from going on with such a name. A mistake in the spec must not keep the nodes from a rollback.
func (m *Manager) waitForKnownPools() state.Result {
	unknown := m.UnknownPool()
	if unknown == "" || m.Status.PendingRollback() == m.Status.Run.Target.Digest {
		return state.Continue()
	}
	return state.Waiting(v1alpha1.ReasonUnknownPool, "%s", unknown).Stalled()
}
