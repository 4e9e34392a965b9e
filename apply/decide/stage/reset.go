package stage

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// ResetUnverified takes back the stages that are not verified, when pools must be released before the run can end:
// the control plane for a cluster upgrade, and every pool when the Rollout is deleted. After an upgrade those stages start again.
func (m *Manager) ResetUnverified() state.Result {
	run := m.Status.Run
	if run.Final || (m.Upgrading() == "" && !m.Deleting()) {
		return state.Continue()
	}
	if m.Deleting() && run.StopReason != "" && !run.Irreversible {
		m.run.RollBack(run.StopReason)
		return state.Restart()
	}
	for i := range m.Status.Stages {
		if result := (trial{m, &m.Status.Stages[i]}).resetIfUnverified(); !result.Continues() {
			return result
		}
	}
	return state.Continue()
}

func (t trial) resetIfUnverified() state.Result {
	switch stage := t.stage; {
	case isPending(*stage) || stage.OneWay && t.Status.Run.Irreversible || t.Deleting() && t.inheritsOneWayChange(stage):
	case !t.verified() || t.keepsUntriedPoolHeld():
		*stage = v1alpha1.StageStatus{
			Pool: stage.Pool, Strategy: stage.Strategy, OneWay: stage.OneWay, OneWayByOthers: stage.OneWayByOthers, Reshapes: stage.Reshapes, Step: v1alpha1.StepPending,
		}
		return state.Restart()
	case stage.Step == v1alpha1.StepPromote && t.Upgrading() != "":
		// The MCO moves the remaining nodes along with the upgrade.
		t.CountNodes(stage)
		return t.enter(stage, v1alpha1.StepDone)
	}
	return state.Continue()
}

// verified reports whether the pool's own render has passed its canary.
func (t trial) verified() bool {
	stage, run, pool := t.stage, t.Status.Run, t.Pool(t.stage.Pool)
	switch {
	case stage.Step != v1alpha1.StepPromote:
		return stage.Step == v1alpha1.StepDone
	case stage.Strategy == v1alpha1.NoCanary && t.Upgrading() != "":
		return false // The upgrade would move the remaining nodes, and the MCO verifies none.
	}
	return run.StopReason == "" && pool != nil && (run.PastCanary || stage.Tries(t.TargetOf(pool)))
}

// keepsUntriedPoolHeld reports whether the stage's objects reach a pool that must be released, and that has not tried them.
func (t trial) keepsUntriedPoolHeld() bool {
	return slices.ContainsFunc(t.Status.Stages, func(other v1alpha1.StageStatus) bool {
		return isPending(other) && (t.Deleting() || policy.RunsEtcd(other.Pool)) && t.objects.Change().ReachesStage(t.stage, &other)
	})
}

// WaitForUpgradedNodes keeps a run from saying what the nodes run, while the MCO has yet to move some of them along with an upgrade.
func (m *Manager) WaitForUpgradedNodes() state.Result {
	run := m.Status.Run
	if run == nil || m.Deleting() {
		return state.Continue()
	}
	for _, pool := range m.ClusterPools {
		// A guard holds a pool again only once the MCO has updated its nodes, and what the pool renders after that is pending.
		if !slices.Contains(run.LeftToUpgrade, pool.Name) || m.Guard(pool.Name) != nil {
			continue
		}
		if node := m.nodeNotUpdated(pool); node != nil {
			return state.Waiting(v1alpha1.ReasonClusterUpgrading, "the MCO is moving the rest of pool %s along with an upgrade, such as node %s", pool.Name, node.Name)
		}
		if stage := m.Stage(pool.Name); stage != nil && m.GoingForward() {
			stage.Updated = stage.Nodes
		}
	}
	return state.Continue()
}

// nodeNotUpdated returns a node that is not on its pool's target, or nil.
func (m *Manager) nodeNotUpdated(pool *mcfgv1.MachineConfigPool) *corev1.Node {
	for _, node := range m.Members(pool.Name) {
		if !m.TargetOf(pool).IsOn(node) {
			return node
		}
	}
	return nil
}
