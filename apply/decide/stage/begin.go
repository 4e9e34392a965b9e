package stage

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// Begin starts the run, and then its first pending stage. After the last stage, it makes the objects that change no node due.
func (m *Manager) Begin() state.Result {
	switch {
	case m.Deleting():
		return m.beginUnavoidable()
	case m.RunState() == state.Finishing:
		return state.Continue()
	case m.RunState() == state.Halted:
		return state.StayHalted()
	}
	if result := m.waitForKnownPools(); !result.Continues() {
		return result
	}
	if result := m.nodes.WaitForLostNode(); !result.Continues() {
		return result
	}
	if m.RunState() == state.Pending {
		return m.run.Start()
	}
	if result := m.run.WaitForApproval(); !result.Continues() {
		return result
	}
	if !m.Status.HasBegun() {
		if result := m.run.WaitForTurn(); !result.Continues() {
			return result
		}
	}
	// Someone may have removed a pool since the plan. Its nodes then get the change with the pool that they have gone to.
	m.Status.Stages = slices.DeleteFunc(m.Status.Stages, func(stage v1alpha1.StageStatus) bool {
		return isPending(stage) && m.objects.Change().PoolAfter(stage.Pool) == nil
	})
	if i := slices.IndexFunc(m.Status.Stages, isPending); i >= 0 {
		m.putUrgentFirst(m.Status.Stages[i:])
		return m.begin(&m.Status.Stages[i])
	}
	if result := m.waitForPools(nil); !result.Continues() {
		return result
	}
	m.run.FinishStages()
	return state.Restart()
}

// beginUnavoidable is for a Rollout that is being deleted. A pool that has inherited a one-way change can neither give the change
// back nor be released with it untried, so its stage runs all the same.
func (m *Manager) beginUnavoidable() state.Result {
	for i := range m.Status.Stages {
		if stage := &m.Status.Stages[i]; m.RunState() == state.Running && isPending(*stage) && m.inheritsOneWayChange(stage) {
			return m.begin(stage)
		}
	}
	return state.Continue()
}

// inheritsOneWayChange reports whether a stage's pool has objects that another stage has written for good.
func (m *Manager) inheritsOneWayChange(stage *v1alpha1.StageStatus) bool {
	return m.Status.Run.Irreversible && slices.ContainsFunc(m.Status.Stages, func(other v1alpha1.StageStatus) bool {
		return other.Pool != stage.Pool && objects.Irrevocable(&other) && m.objects.Change().ReachesStage(&other, stage)
	})
}

func isPending(stage v1alpha1.StageStatus) bool { return stage.Step == v1alpha1.StepPending }

// putUrgentFirst lets a pool go ahead of one that would wait for its window, if a person has skipped the windows for it, or it has
// an urgent change by others. A stage without a canary keeps its place, since it relies on those before it.
func (m *Manager) putUrgentFirst(pending []v1alpha1.StageStatus) {
	i := slices.IndexFunc(pending, func(stage v1alpha1.StageStatus) bool {
		return isPending(stage) && (m.Status.Run.Foreign && m.IsUrgent(m.Guard(stage.Pool)) ||
			m.Status.WindowOverride.Covers(m.Status.Run.Target.Digest, stage.Pool) && policy.Stage(m.Spec.Stages, stage.Pool).Canary.Strategy != v1alpha1.NoCanary)
	})
	if i > 0 && (!m.WaitForStageWindow(pending[0].Pool).Continues() || m.hasLeaked(&pending[i])) {
		urgent := pending[i]
		copy(pending[1:], pending[:i])
		pending[0] = urgent
	}
}

func (m *Manager) begin(stage *v1alpha1.StageStatus) state.Result {
	strategyChooser{m}.choose(stage)
	t := trial{m, stage}
	if result := t.waitUntilDue(); !result.Continues() {
		return result
	}
	// The upstream clusters are asked once more before the first stage, since an approval or a window can come days after the plan.
	if target := m.Status.Run.Target; !slices.ContainsFunc(m.Status.Stages, func(other v1alpha1.StageStatus) bool { return !isPending(other) }) {
		if result := run.WaitForUpstream(m.run.UpstreamVerdict(target.Revision, target.Digest)); !result.Continues() {
			return result
		}
	}
	// A stage that takes over from another keeps that one's view of how things were before.
	if stage.From == "" || m.isSettled(stage) {
		stage.Degraded = m.Platform.Degraded
	}
	if pool := m.Pool(stage.Pool); stage.From == "" && pool != nil {
		stage.SetBefore(m.running(pool))
	}
	return t.strategy().begin()
}

// isSettled reports whether all of a pool's nodes have passed an earlier stage, or have gone back. That may have been days ago, so
// an operator that is Degraded now says nothing about the change.
func (m *Manager) isSettled(stage *v1alpha1.StageStatus) bool {
	nodes := slices.DeleteFunc(slices.Clone(m.Members(stage.Pool)), func(node *corev1.Node) bool { return m.Status.Defers(node.Name) })
	return len(stage.Broken) == 0 && !slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		return m.MoveOf(node.Name) != nil || !machineconfig.Desired(node).SameContent(machineconfig.Desired(nodes[0]))
	})
}

// waitUntilDue continues once a stage may begin.
func (t trial) waitUntilDue() state.Result {
	if t.hasLeaked(t.stage) {
		return state.Continue() // Each further node still waits for a window.
	}
	if result := t.waitForPools(t.stage); !result.Continues() {
		return result
	}
	if t.Status.Run.Foreign {
		if result := t.waitUntilSettled(t.stage.Pool); !result.Continues() {
			return result
		}
	}
	if !t.strategy().usesPoolNodes() || t.buildsBeforeWindow() {
		return state.Continue()
	}
	return t.WaitForStageWindow(t.stage.Pool)
}

// running returns what a pool's nodes run. The pool's own target may have the change already, through an earlier stage.
func (m *Manager) running(pool *mcfgv1.MachineConfigPool) machineconfig.Target {
	if guard := m.Guard(pool.Name); guard != nil {
		return guard.Target()
	}
	for _, node := range m.Members(pool.Name) {
		if m.Holds(pool) && policy.Idle(node) && policy.Deferral(node) == "" && !m.Status.Defers(node.Name) && m.MoveOf(node.Name) == nil && !m.InPlayground(node, pool.Name) {
			return machineconfig.Current(node)
		}
	}
	return m.TargetOf(pool)
}

// waitForPools continues once the pools that a stage reaches can be held. With a nil stage, it is about the objects that belong to no stage.
func (m *Manager) waitForPools(stage *v1alpha1.StageStatus) state.Result {
	reached := m.poolsReachedBy(stage)
	if result := m.WaitForUpgrade(); !result.Continues() && (stage != nil || len(reached) > 0) {
		return result
	}
	for _, pool := range reached {
		if result := m.pools.WaitUntilIdle(pool); !result.Continues() {
			return result
		}
	}
	if stage != nil && m.objects.Change().Pauses(stage.Pool) {
		return state.Waiting(v1alpha1.ReasonPoolPaused, "Git pauses pool %s, so its nodes stay as they are until a commit unpauses it", stage.Pool)
	}
	return state.Continue()
}

// poolsReachedBy returns the pools whose sources or nodes a stage changes. The stage's own pool may not exist yet.
func (m *Manager) poolsReachedBy(stage *v1alpha1.StageStatus) []*mcfgv1.MachineConfigPool {
	change := m.objects.Change()
	var migrations map[objects.Migration]bool
	if stage != nil && len(stage.Reshapes) > 0 {
		migrations = m.objects.RunMigrations()
	}
	return slices.DeleteFunc(slices.Clone(m.ClusterPools), func(pool *mcfgv1.MachineConfigPool) bool {
		if stage == nil {
			return !change.Reaches(nil, pool.Name) || m.Stage(pool.Name) != nil
		}
		return !change.Reaches(stage, pool.Name) && pool.Name != stage.Pool && !slices.Contains(stage.Reshapes, pool.Name) &&
			!migrations[objects.Migration{From: pool.Name, To: stage.Pool}] && !migrations[objects.Migration{From: stage.Pool, To: pool.Name}]
	})
}
