// Package guard keeps pools held, and notes what others change in them. Package run then rolls such a change out like a commit.
// It is the only writer of Guarded in the status.
package guard

import (
	"cmp"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// Manager guards the pools of one Rollout.
type Manager struct {
	*state.Snapshot
	pools *pools.Manager
}

// New returns the Manager for one decision.
func New(snapshot *state.Snapshot, pools *pools.Manager) *Manager {
	return &Manager{Snapshot: snapshot, pools: pools}
}

// Update brings what the status says of each guarded pool up to date. It writes nothing, and so delays no rescue.
func (m *Manager) Update() (result state.Result) {
	for _, name := range m.Spec.GuardedPools() {
		if m.wants(name) && m.Status.GuardedPool(name) == nil {
			m.Status.Guarded = append(m.Status.Guarded, v1alpha1.GuardedPool{Name: name})
		}
	}
	for i := range m.Status.Guarded {
		guard := &m.Status.Guarded[i]
		pool := m.Pool(guard.Name)
		if !guard.IsInForce() || !m.isHeld(pool) {
			*guard = v1alpha1.GuardedPool{Name: guard.Name}
			m.takeUp(guard, pool)
		}
		if guard.IsInForce() {
			result = result.Then(m.advance(guard, pool)).Then(m.notePending(guard, pool))
		}
	}
	m.noteFailures()
	m.Status.Guarded = slices.DeleteFunc(m.Status.Guarded, m.hasEnded)
	return result
}

// Hold pauses the pools that are ready for their guard.
func (m *Manager) Hold() state.Result {
	var writes []state.Write
	for _, guard := range m.Status.Guarded {
		if !guard.IsInForce() && guard.Message == "" {
			writes = append(writes, m.pools.Hold(m.Pool(guard.Name)))
		}
	}
	return state.Writing(writes...)
}

func (m *Manager) wants(pool string) bool {
	return m.Rollout.DeletionTimestamp == nil && slices.Contains(m.Spec.GuardedPools(), pool) &&
		(m.Pool(pool) != nil || !slices.Contains(m.Spec.OptionalPools, pool))
}

// isHeld is also true in the moment in which someone has unpaused a pool, and its holder has yet to pause it again.
func (m *Manager) isHeld(pool *mcfgv1.MachineConfigPool) bool {
	return pool != nil && !objects.Retired(pool) && (pool.Annotations[v1alpha1.HoldAnnotation] != "" ||
		slices.ContainsFunc(m.statuses(), func(status *v1alpha1.RolloutStatus) bool { return slices.Contains(status.Held, pool.Name) }))
}

// statuses returns the status of every Rollout, this one's as the decision has it.
func (m *Manager) statuses() []*v1alpha1.RolloutStatus {
	all := []*v1alpha1.RolloutStatus{m.Status}
	for _, other := range m.Others() {
		all = append(all, &other.Status)
	}
	return all
}

func (m *Manager) isAtRest(pool string) bool {
	return !slices.ContainsFunc(m.statuses(), func(status *v1alpha1.RolloutStatus) bool { return status.WorksOn(pool) })
}

// takeUp puts a guard in force once its pool is held. Otherwise it says why the pool cannot be held, or leaves the message empty if it can.
func (m *Manager) takeUp(guard *v1alpha1.GuardedPool, pool *mcfgv1.MachineConfigPool) {
	if guard.Message = m.obstacle(guard.Name, pool); guard.Message == "" && m.isHeld(pool) {
		m.keepOn(guard, m.running(pool))
	}
}

func (m *Manager) obstacle(name string, pool *mcfgv1.MachineConfigPool) string {
	switch rival := m.rival(name); {
	case !m.wants(name):
		return "the guard has ended"
	case pool == nil || objects.Retired(pool) || render.InPlayground(pool):
		var known []string
		for _, pool := range m.ClusterPools {
			known = append(known, pool.Name)
		}
		return "the cluster has no such pool; " + render.Suggest(name, known, "correct spec.guard.pools, or list the pool in spec.optionalPools")
	case rival != "":
		return "Rollout " + rival + " guards it, and a pool has only one guard"
	case m.Upgrading() != "":
		return m.Upgrading()
	case !m.isAtRest(name):
		return "a rollout is at work on it"
	case pools.PausedInGit(pool):
		return "Git pauses it"
	case pool.Spec.Configuration.Name == "":
		return "the MCO has yet to render it"
	}
	// Holding a pool in the middle of the MCO's own update would leave its nodes on two configs.
	if result := m.pools.WaitUntilIdle(pool); !result.Continues() {
		return result.Report.Message
	}
	return ""
}

// rival names the Rollout that guards a pool in place of this one. Where none does yet, the older Rollout wins.
func (m *Manager) rival(pool string) string {
	if other := m.OtherGuard(pool); other != nil {
		return other.Name
	}
	for _, other := range m.Others() {
		older := cmp.Or(other.CreationTimestamp.Compare(m.Rollout.CreationTimestamp.Time), cmp.Compare(other.Name, m.Name)) < 0
		if older && other.DeletionTimestamp == nil && !other.Spec.Suspend && slices.Contains(other.Spec.GuardedPools(), pool) {
			return other.Name
		}
	}
	return ""
}

// running returns what most of a held pool's nodes run. After a lost status some may have the pool's newest render, which is
// then not known to be good, so that render counts only if no other is left.
func (m *Manager) running(pool *mcfgv1.MachineConfigPool) machineconfig.Target {
	members := m.Members(pool.Name)
	if present := slices.DeleteFunc(slices.Clone(members), func(node *corev1.Node) bool { return policy.Deferral(node) != "" }); len(present) > 0 {
		members = present
	}
	counts := map[machineconfig.Target]int{}
	for _, node := range members {
		if current := machineconfig.Current(node); current != m.TargetOf(pool) && machineconfig.RenderedFor(current.Config) == pool.Name {
			counts[current]++
		}
	}
	if len(counts) == 0 {
		return m.TargetOf(pool)
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(counts)), func(a, b machineconfig.Target) int {
		return cmp.Or(counts[a]-counts[b], cmp.Compare(state.RenderOf(a), state.RenderOf(b)))
	})
}

func (m *Manager) keepOn(guard *v1alpha1.GuardedPool, target machineconfig.Target) {
	if guard.Target() != target {
		guard.Config, guard.Image, guard.OSConfigVersion, guard.Pending = target.Config, target.Image, "", nil
	}
}

// advance keeps a pool on a newer target once a stage has brought it there for good, or once every node has it anyway.
func (m *Manager) advance(guard *v1alpha1.GuardedPool, pool *mcfgv1.MachineConfigPool) state.Result {
	m.followStages(guard)
	target, members := m.TargetOf(pool), m.Members(pool.Name)
	if target == guard.Target() || !m.isAtRest(pool.Name) || !m.pools.Rendering(pool).Done() {
		return state.Continue()
	}
	switch {
	case len(members) == 0 || m.Lookup.Change(guard.Target(), target).Empty:
		m.keepOn(guard, target)
	case !slices.ContainsFunc(members, func(node *corev1.Node) bool { return !target.IsOn(node) || !policy.InService(node) }):
		m.keepOn(guard, target)
		return state.Noticing(v1alpha1.ReasonForeignChange, "every node of pool %s has taken %s without a canary, since the pool was not held", pool.Name, target.Config)
	}
	return state.Continue()
}

func (m *Manager) followStages(guard *v1alpha1.GuardedPool) {
	for _, status := range m.statuses() {
		for i := range status.Stages {
			// A commit can still be aborted after one of its stages is done, and the pool then goes back.
			if run, stage := status.Run, &status.Stages[i]; run != nil && !run.RollingBack && stage.Pool == guard.Name &&
				stage.Step == v1alpha1.StepDone && (run.Foreign || run.Final || stage.OneWay) {
				m.keepOn(guard, state.CandidateOf(stage))
			}
		}
	}
}

// hasEnded reports whether a guard that is no longer wanted may leave its pool to the MCO, because that moves no node.
func (m *Manager) hasEnded(guard v1alpha1.GuardedPool) bool {
	switch pool := m.Pool(guard.Name); {
	case m.wants(guard.Name):
		return false
	case !guard.IsInForce():
		return true
	default:
		return m.isAtRest(pool.Name) && m.pools.Rendering(pool).Target == guard.Target()
	}
}
