package stage

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// waitUntilSettled keeps the stage of a foreign run from starting on a render that may be the first of two.
func (m *Manager) waitUntilSettled(pool string) state.Result {
	guard := m.Status.GuardedPool(pool)
	if at := m.SettlesAt(guard); m.Now.Before(at) {
		return state.Waiting(v1alpha1.ReasonSettling, "pool %s has a new render; waiting until %s in case another follows", pool, state.DescribeTime(at)).Until(at)
	}
	return state.Continue()
}

// hasLeaked reports whether the MCO has started on the change of a foreign run's stage by itself.
func (m *Manager) hasLeaked(stage *v1alpha1.StageStatus) bool {
	return m.Status.Run.Foreign && stage.From == "" && m.HasLeaked(m.Guard(stage.Pool))
}

// foreignCandidate returns only the render that the run was planned for, since approvals and overrides were given for that one.
// A render or a build that fails is the fault of a newer change, and so does not fail the run.
func (t trial) foreignCandidate() (machineconfig.Target, state.Result) {
	pool := t.stage.Pool
	switch rendering := t.pools.Rendering(t.Pool(pool)); {
	case rendering.Failure != "":
		return rendering.Target, state.Inconclusive("%s", rendering.Failure)
	case !rendering.Done():
		return rendering.Target, state.Progressing("waiting for the MCO to render pool %s", pool)
	case state.RenderOf(rendering.Target) != t.run.PlannedRender(pool):
		return rendering.Target, t.waitUntilSettled(pool).Then(state.Stop())
	default:
		return rendering.Target, state.Continue()
	}
}

// isGuarded reports whether a pool stays held after the run. A cluster upgrade ends that, unless it would take a failed change along
// to a pool that it can do without.
func (r releaser) isGuarded(pool *mcfgv1.MachineConfigPool) bool {
	guard := r.Guard(pool.Name)
	return guard != nil && (r.Upgrading() == "" || guard.HasFailed() && !policy.RunsEtcd(pool.Name))
}

// restoreGuarded stands in for the release of a guarded pool. It brings the nodes onto what has passed its canary, which need not
// be what the pool renders. Another Rollout then hands the pool back to its guard.
func (r releaser) restoreGuarded(pool *mcfgv1.MachineConfigPool) state.Result {
	if r.Upgrading() != "" {
		return state.Writing(r.returnCanaries(pool)...)
	}
	if r.awaitsStage(pool.Name) {
		return state.Continue()
	}
	if result := r.checkCommitsRender(pool); !result.Continues() {
		return result
	}
	a := nodes.Assignment{Pool: pool, Target: r.DueTarget(pool), Rules: r.objects.DueRules(pool.Name)}
	members := r.dueForRestore(pool)
	if r.Status.Run == nil && r.Holds(pool) {
		if result := r.nodes.FollowStragglers(members, a); !result.Continues() {
			return result
		}
	}
	result := r.nodes.Update(members, a)
	if !result.Continues() || !r.mayHandBack(pool, a.Target) {
		return result
	}
	return state.Writing(r.pools.HandOver(pool, r.OtherGuard(pool.Name).Name))
}

// checkCommitsRender keeps what a commit has done to a pool's render from passing for a change by others.
func (r releaser) checkCommitsRender(pool *mcfgv1.MachineConfigPool) state.Result {
	if run := r.Status.Run; run == nil || run.Foreign || !slices.Contains(run.Pools, pool.Name) {
		return state.Continue()
	}
	switch rendering := r.pools.Rendering(pool); {
	case rendering.Failure != "":
		return state.Continue()
	case !rendering.Done():
		return r.pools.WaitForRender(pool.Name, rendering)
	case r.keptCandidate(pool, rendering.Target):
		return describeKeptCandidate(pool)
	case r.GoingForward() && !r.Deleting() && r.Stage(pool.Name) == nil && r.appliedTo(pool.Name) && !r.Guard(pool.Name).HasPending() &&
		len(r.Members(pool.Name)) > 0 && !r.Lookup.Change(r.DueTarget(pool), rendering.Target).Empty:
		r.run.AddStage(pool.Name)
		return state.Restart()
	}
	return state.Continue()
}

// dueForRestore leaves out the nodes that a pending change will take straight to the pool's newest render.
func (r releaser) dueForRestore(pool *mcfgv1.MachineConfigPool) []*corev1.Node {
	guard, run := r.Guard(pool.Name), r.Status.Run
	if !r.Holds(pool) || pools.PausedInGit(pool) {
		return r.leftBehind(pool)
	}
	isDue := guard.HasPending() && !guard.HasFailed() && r.Stage(pool.Name) == nil
	if isDue && (run == nil || run.Foreign) {
		return r.leftBehind(pool)
	}
	return slices.DeleteFunc(slices.Clone(r.Members(pool.Name)), func(node *corev1.Node) bool {
		return r.isOthersCanary(node, pool) || isDue && machineconfig.Desired(node) == r.TargetOf(pool)
	})
}

// mayHandBack waits until the guard has taken note of a commit's config. Deferred nodes stay with the Rollout that has left them out.
func (r releaser) mayHandBack(pool *mcfgv1.MachineConfigPool, target machineconfig.Target) bool {
	other := r.OtherGuard(pool.Name)
	return other != nil && r.Holds(pool) && (r.Deleting() || !r.Status.DefersIn(pool.Name)) &&
		(r.Guard(pool.Name).Target() == target || other.Spec.Suspend || r.Deleting())
}
