// Package pools holds and releases MachineConfigPools, and tells whether the MCO has rendered a pool's sources as they stand.
// It is the only writer of Held and Outdated in the status.
package pools

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const sriovStateAnnotation = "sriovnetwork.openshift.io/state"

// Manager holds and releases the pools of one Rollout.
type Manager struct{ *state.Snapshot }

// New returns the Manager for one decision.
func New(snapshot *state.Snapshot) *Manager { return &Manager{snapshot} }

// PausedInGit reports whether a pool's pause comes from Git.
func PausedInGit(pool *mcfgv1.MachineConfigPool) bool {
	_, ok := pool.Annotations[v1alpha1.GitPauseAnnotation]
	return ok
}

// Hold returns the write that pauses a pool and marks it as this Rollout's.
func (m *Manager) Hold(pool *mcfgv1.MachineConfigPool) state.Write {
	return state.Update(pool, m.Held(pool))
}

// Held returns a copy of a pool that this Rollout holds.
func (m *Manager) Held(pool *mcfgv1.MachineConfigPool) *mcfgv1.MachineConfigPool {
	held := pool.DeepCopy()
	held.Spec.Paused = true
	metav1.SetMetaDataAnnotation(&held.ObjectMeta, v1alpha1.HoldAnnotation, m.Name)
	return held
}

// Release returns the write that gives a pool back to the MCO. A pause from Git stays.
func (m *Manager) Release(pool *mcfgv1.MachineConfigPool) state.Write {
	released := pool.DeepCopy()
	released.Spec.Paused = PausedInGit(pool)
	delete(released.Annotations, v1alpha1.HoldAnnotation)
	m.Status.Held = state.Excluding(m.Status.Held, pool.Name)
	return state.Update(pool, released)
}

// HandOver returns the write that leaves a held pool to the Rollout that guards it.
func (m *Manager) HandOver(pool *mcfgv1.MachineConfigPool, guard string) state.Write {
	handed := pool.DeepCopy()
	handed.Annotations[v1alpha1.HoldAnnotation] = guard
	m.Status.Held = state.Excluding(m.Status.Held, pool.Name)
	return state.Update(pool, handed)
}

// KeepHolds pauses a pool again that someone else unpaused. The status records
// the hold too, because whatever lifts the pause may also remove the annotation.
func (m *Manager) KeepHolds() state.Result {
	var result state.Result
	var held []string
	var writes []state.Write
	for _, pool := range m.Cluster.Live.Pools {
		lifted := !pool.Spec.Paused && (m.HasHoldMark(pool) || slices.Contains(m.Status.Held, pool.Name))
		if lifted {
			result = result.Then(state.Noticing(v1alpha1.ReasonHoldLifted, "someone unpaused pool %s; Perch holds it again", pool.Name))
			writes = append(writes, m.Hold(pool))
		}
		if lifted || m.Holds(pool) {
			held = append(held, pool.Name)
		}
	}
	slices.Sort(held)
	m.Status.Held = held
	return result.Then(state.Writing(append(writes, m.ReturnClaimedCanaries(m.ClusterPools)...)...))
}

// RecordHolds makes the status list the pools that are held now. Unlike KeepHolds, it accepts that a person has released one.
func (m *Manager) RecordHolds() { m.Status.Held = m.HeldPools() }

// ReturnClaimedCanaries takes those workers out of the playground that one of these pools selects, because a node in two custom pools degrades.
func (m *Manager) ReturnClaimedCanaries(pools []*mcfgv1.MachineConfigPool) (writes []state.Write) {
	membership := mco.NewMembership(pools)
	for _, node := range m.Cluster.Nodes {
		if !render.InPlayground(node) && m.InPlayground(node, machineconfig.Worker) && membership.Pool(node) != machineconfig.Worker {
			writes = append(writes, m.ReturnCanary(node, machineconfig.Worker))
		}
	}
	return writes
}

// ReturnCanary returns the write that takes a node out of its pool's playground, and leaves its config as it is.
func (m *Manager) ReturnCanary(node *corev1.Node, pool string) state.Write {
	returned := *node
	returned.Labels = state.Without(node.Labels, m.Playground(pool).NodeLabel())
	return state.Update(node, &returned)
}

// WaitUntilHoldable continues unless someone else has paused the pool.
func (m *Manager) WaitUntilHoldable(pool *mcfgv1.MachineConfigPool) state.Result {
	holder := pool.Annotations[v1alpha1.HoldAnnotation]
	switch {
	case !pool.Spec.Paused || holder == m.Name || m.isHeldAtRest(pool.Name, holder):
		return state.Continue()
	case holder != "":
		return state.Waiting(v1alpha1.ReasonAwaitingTurn, "pool %s is held by Rollout %s", pool.Name, holder)
	case PausedInGit(pool) && m.Owns(pool):
		return state.Continue()
	}
	return state.Waiting(v1alpha1.ReasonPoolPaused, "someone else paused pool %s; waiting until they unpause it", pool.Name)
}

// isHeldAtRest reports whether another Rollout's hold may be taken over. The deferred nodes are then this Rollout's to update.
func (m *Manager) isHeldAtRest(pool, holder string) bool {
	return slices.ContainsFunc(m.Rollouts, func(other v1alpha1.Rollout) bool {
		return other.Name == holder && !other.Spec.Suspend && other.Status.HoldsAtRest(pool)
	})
}

// WaitUntilIdle continues unless the pool is paused by someone else, degraded, or being updated by the MCO.
func (m *Manager) WaitUntilIdle(pool *mcfgv1.MachineConfigPool) state.Result {
	// That operator pauses a pool so that no node is updated while it drains one, and under Perch's hold only its annotation shows that.
	if pool.Spec.Paused && pool.Annotations[sriovStateAnnotation] == "Paused" {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "the SR-IOV operator is draining pool %s, as the pool's annotation %s says", pool.Name, sriovStateAnnotation)
	}
	if m.Holds(pool) {
		return state.Continue()
	}
	if result := m.WaitUntilHoldable(pool); !result.Continues() || pool.Spec.Paused {
		return result
	}
	// A pool whose render cannot be trusted could be held, but never released.
	if rendering := m.Rendering(pool); rendering.Failure != "" {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "pool %s is already degraded: %s", pool.Name, rendering.Failure)
	} else if rendering.Building {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "the MCO is still building the image of pool %s", pool.Name)
	} else if !rendering.Done() {
		return state.Waiting(v1alpha1.ReasonPoolBusy, "the MCO has yet to render pool %s as its sources stand", pool.Name)
	}
	return m.waitForNodes(pool)
}

func (m *Manager) waitForNodes(pool *mcfgv1.MachineConfigPool) state.Result {
	for _, node := range m.Members(pool.Name) {
		switch {
		case m.InPlayground(node, pool.Name) || m.MoveOf(node.Name) != nil || policy.Deferral(node) != "":
		case policy.Degraded(node):
			return state.Waiting(v1alpha1.ReasonPoolBusy, "pool %s is already degraded: node %s is %s", pool.Name, node.Name, node.Annotations[machineconfig.State])
		case !m.TargetOf(pool).IsOn(node) || !policy.Idle(node):
			return state.Waiting(v1alpha1.ReasonPoolBusy, "the MCO is still updating pool %s", pool.Name)
		}
	}
	return state.Continue()
}
