package v1alpha1

import "slices"

// DeferredNode is a node that a rollout has left out, because someone else had taken it out of service.
type DeferredNode struct {
	// node is the name of the node.
	Node string `json:"node"`
	// pool is the node's MachineConfigPool. Perch keeps it paused until the node has caught up.
	Pool string `json:"pool"`
	// reason is Cordoned, NotReady, Skipped (by `perch skip`) or Returned (back in service, and not updated yet).
	Reason DeferralReason `json:"reason"`
}

// DeferralReason says why a node is deferred.
//
// +kubebuilder:validation:Enum=Cordoned;NotReady;Skipped;Returned
type DeferralReason string

// The reasons.
const (
	DeferredCordoned DeferralReason = "Cordoned"
	DeferredNotReady DeferralReason = "NotReady"
	DeferredSkipped  DeferralReason = "Skipped"
	DeferredReturned DeferralReason = "Returned"
)

// Defers reports whether a node is listed as deferred.
func (s *RolloutStatus) Defers(node string) bool {
	return slices.ContainsFunc(s.Deferred, func(deferred DeferredNode) bool { return deferred.Node == node })
}

// DefersIn reports whether a pool has a node that is listed as deferred.
func (s *RolloutStatus) DefersIn(pool string) bool {
	return slices.ContainsFunc(s.Deferred, func(deferred DeferredNode) bool { return deferred.Pool == pool })
}

// HoldsAtRest reports whether a pool is paused only by a guard, or to keep the MCO from updating its deferred nodes. Such a hold is
// no rollout in progress, and another Rollout may take it over.
func (s *RolloutStatus) HoldsAtRest(pool string) bool {
	return !s.WorksOn(pool) && (s.DefersIn(pool) || s.GuardedPool(pool) != nil)
}

// WorksOn reports whether a run has begun that may change a pool, or Perch follows one of the pool's nodes.
func (s *RolloutStatus) WorksOn(pool string) bool {
	return s.HasBegun() && slices.Contains(s.Run.Pools, pool) || slices.ContainsFunc(s.Moves, func(move Move) bool { return move.Pool == pool })
}

// HasBegun reports whether there is a run, and it or a run that it has replaced has begun to change the cluster.
func (s *RolloutStatus) HasBegun() bool {
	run := s.Run
	return run != nil && (run.Final || run.RollingBack || run.PastCanary || run.Irreversible ||
		slices.ContainsFunc(s.Stages, func(stage StageStatus) bool { return stage.Step != StepPending || stage.From != "" }))
}

// OnlyCatchesUp reports whether the last rollout has ended, and a deferred node that has returned is yet to get its pool's config.
func (s *RolloutStatus) OnlyCatchesUp() bool {
	return s.Run == nil && s.Phase.IsOutcome() && s.Digest != "" &&
		slices.ContainsFunc(s.Deferred, func(node DeferredNode) bool { return node.Reason == DeferredReturned })
}
