package view

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// Others are a cluster's Rollouts, but for the one that is shown.
type Others []v1alpha1.Rollout

// Besides returns the Rollouts that do not have a name.
func Besides(rollouts []v1alpha1.Rollout, name string) Others {
	return slices.DeleteFunc(slices.Clone(rollouts), func(rollout v1alpha1.Rollout) bool { return rollout.Name == name })
}

// TakingAlong returns the Rollout whose commit brings a guarded pool's pending change to the nodes, or nil.
func (o Others) TakingAlong(guard *v1alpha1.GuardedPool) *v1alpha1.Rollout {
	return o.find(func(other v1alpha1.Rollout) bool { return guard.HasPending() && other.Status.TakesAlong(guard.Name) })
}

// guardOf returns the Rollout whose windows and freezes also bind a Rollout in a pool, or nil. They do even while its hold is interrupted.
func (o Others) guardOf(rollout *v1alpha1.Rollout, pool string) *v1alpha1.Rollout {
	if rollout.Status.GuardedPool(pool).IsInForce() {
		return nil
	}
	if guard := o.find(func(other v1alpha1.Rollout) bool { return other.Status.GuardedPool(pool).IsInForce() }); guard != nil {
		return guard
	}
	return o.find(func(other v1alpha1.Rollout) bool {
		return other.DeletionTimestamp == nil && slices.Contains(other.Spec.GuardedPools(), pool)
	})
}

// interrupter returns a pool's guard if its windows and freezes do not leave all of a span open, and otherwise nil.
func (o Others) interrupter(rollout *v1alpha1.Rollout, span policy.Update) *v1alpha1.Rollout {
	guard := o.guardOf(rollout, span.Pool)
	if guard == nil || policy.PermitOf(&v1alpha1.Rollout{Spec: guard.Spec, Status: rollout.Status}, nil, span).Open {
		return nil
	}
	return guard
}

func (o Others) find(matches func(v1alpha1.Rollout) bool) *v1alpha1.Rollout {
	if i := slices.IndexFunc(o, matches); i >= 0 {
		return &o[i]
	}
	return nil
}
