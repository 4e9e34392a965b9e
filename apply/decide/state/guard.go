package state

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// Others returns the cluster's other Rollouts.
func (s *Snapshot) Others() (others []*v1alpha1.Rollout) {
	for i := range s.Rollouts {
		if other := &s.Rollouts[i]; other.Name != s.Name {
			others = append(others, other)
		}
	}
	return others
}

// OtherGuard returns the Rollout that guards a pool, or nil if that is this Rollout or none.
func (s *Snapshot) OtherGuard(pool string) *v1alpha1.Rollout {
	for _, other := range s.Others() {
		if other.Status.GuardedPool(pool).IsInForce() && !s.Guards(pool) {
			return other
		}
	}
	return nil
}

// bindingGuard returns the other Rollout whose windows bind this one in a pool, or nil. They also do while that one's hold is
// interrupted, as it is after a cluster upgrade.
func (s *Snapshot) bindingGuard(pool string) *v1alpha1.Rollout {
	if s.Guard(pool) != nil {
		return s.OtherGuard(pool)
	}
	for _, other := range s.Others() {
		if other.DeletionTimestamp == nil && slices.Contains(other.Spec.GuardedPools(), pool) {
			return other
		}
	}
	return nil
}

// Guards reports whether this Rollout's guard is in force for a pool.
func (s *Snapshot) Guards(pool string) bool { return s.Status.GuardedPool(pool).IsInForce() }

// Guard returns the state of the guard that is in force for a pool, whichever Rollout's it is, or nil.
func (s *Snapshot) Guard(pool string) *v1alpha1.GuardedPool {
	if s.Guards(pool) {
		return s.Status.GuardedPool(pool)
	}
	if other := s.OtherGuard(pool); other != nil {
		return other.Status.GuardedPool(pool)
	}
	return nil
}

// DueTarget returns what a pool's nodes are to run. Under a guard, that is never a render which no stage has taken up.
func (s *Snapshot) DueTarget(pool *mcfgv1.MachineConfigPool) machineconfig.Target {
	guard, stage := s.Guard(pool.Name), s.Stage(pool.Name)
	switch {
	case guard == nil:
		return s.TargetOf(pool)
	case s.GoingForward() && stage != nil && stage.Applied && stage.Hash != "":
		return CandidateOf(stage)
	}
	return guard.Target()
}

// CandidateOf returns the target that a stage tries, as the stage's own pool names it.
func CandidateOf(stage *v1alpha1.StageStatus) machineconfig.Target {
	return machineconfig.Target{Config: "rendered-" + stage.Pool + "-" + stage.Hash, Image: stage.Image}
}

// RenderOf returns the short form in which a status identifies a target.
func RenderOf(target machineconfig.Target) string {
	sum := sha256.Sum256([]byte(target.Config + " " + target.Image))
	return hex.EncodeToString(sum[:8])
}

// SettlesAt returns when the render of a pool that this Rollout guards will have stayed the same for long enough.
func (s *Snapshot) SettlesAt(guard *v1alpha1.GuardedPool) time.Time {
	return policy.SettlesAt(s.Spec, guard)
}

// PendingPermit says whether the windows and freezes let a node take a guarded pool's pending change now.
func (s *Snapshot) PendingPermit(guard *v1alpha1.GuardedPool) policy.Permit {
	return policy.PendingPermit(&v1alpha1.Rollout{Spec: *s.Spec, Status: *s.Status}, guard, s.Now)
}

// HasLeaked reports whether the MCO has sent a node to a guarded pool's pending change, as it does while someone has unpaused the pool.
func (s *Snapshot) HasLeaked(guard *v1alpha1.GuardedPool) bool {
	if !guard.HasPending() {
		return false
	}
	pool := s.Pool(guard.Name)
	return pool != nil && s.TargetOf(pool) != guard.Target() &&
		slices.ContainsFunc(s.Members(guard.Name), func(node *corev1.Node) bool { return machineconfig.Desired(node) == s.TargetOf(pool) })
}

// IsUrgent reports whether a guarded pool's pending change goes ahead of what waits for a window: because it drains no node, or
// because a node has it already and must be watched.
func (s *Snapshot) IsUrgent(guard *v1alpha1.GuardedPool) bool {
	return guard.HasPending() && (s.HasLeaked(guard) || !guard.Pending.Disruption.Drains() && s.MayStart(guard))
}

// MayStart reports whether a guarded pool's pending change has settled, and the windows and freezes let a node take it now.
func (s *Snapshot) MayStart(guard *v1alpha1.GuardedPool) bool {
	return !s.Now.Before(s.SettlesAt(guard)) && s.PendingPermit(guard).Open
}

// IsFollowed reports whether this Rollout or another has a move for a node.
func (s *Snapshot) IsFollowed(node string) bool {
	return s.MoveOf(node) != nil || slices.ContainsFunc(s.Others(), func(other *v1alpha1.Rollout) bool {
		return slices.ContainsFunc(other.Status.Moves, func(move v1alpha1.Move) bool { return move.Node == node })
	})
}
