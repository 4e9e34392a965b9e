package state

import (
	"slices"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// Upgrading describes the cluster upgrade that the run must wait for, or is "".
//
// No upgrade ends while the control plane is held or a node is Degraded. Where a one-way change is the cause,
// Perch cannot take it back, so the run goes on. Otherwise the run and the upgrade would wait for each other.
func (s *Snapshot) Upgrading() string {
	blocksUpgrade := func(stage v1alpha1.StageStatus) bool {
		pool := s.Pool(stage.Pool)
		return stage.OneWay && stage.Step != v1alpha1.StepDone && pool != nil &&
			((policy.RunsEtcd(stage.Pool) && s.Holds(pool)) || slices.ContainsFunc(s.Members(stage.Pool), policy.Degraded))
	}
	if s.Status.Run.IsIrreversible() && slices.ContainsFunc(s.Status.Stages, blocksUpgrade) {
		return ""
	}
	return s.Platform.Upgrading
}

// WaitForUpgrade continues unless the run must wait for a cluster upgrade.
func (s *Snapshot) WaitForUpgrade() Result {
	if upgrade := s.Upgrading(); upgrade != "" {
		return Waiting(v1alpha1.ReasonClusterUpgrading, "%s", upgrade)
	}
	return Continue()
}

// Permit says whether the windows and freezes let a node of a pool start an update that has such a disruption, and takes so long.
func (s *Snapshot) Permit(pool string, disruption v1alpha1.Disruption, need time.Duration) policy.Permit {
	update := policy.Update{Pool: pool, Disruption: disruption, At: s.Now, Need: need}
	rollout, guard := &v1alpha1.Rollout{Spec: *s.Spec, Status: *s.Status}, s.bindingGuard(pool)
	permit := policy.PermitOf(rollout, guard, update)
	for _, planned := range s.Status.Plan.Pools {
		alone := policy.Update{Pool: pool, Disruption: planned.OwnDisruption, At: s.Now, Need: need}
		if !permit.Open && s.GoingForward() && planned.Name == pool && planned.OwnDisruption != "" && policy.PermitOf(rollout, guard, alone).Open {
			permit.Why += "; spec.anytime does not apply, since the commit takes along what others have changed (" +
				v1alpha1.DescribeSources(planned.Sources) + "), with disruption " + string(disruption)
		}
	}
	return permit
}

// WaitForStageWindow continues if a node of a pool may start on the planned change now.
func (s *Snapshot) WaitForStageWindow(pool string) Result {
	return WaitForWindow(s.Permit(pool, policy.PlannedDisruption(s.Status, pool), policy.StageTime(s.Status, pool)))
}

// WaitForWindow continues if the permit is open.
func WaitForWindow(permit policy.Permit) Result {
	switch {
	case permit.Open:
		return Continue()
	case permit.Next.IsZero():
		return Waiting(permit.Reason, "%s", permit.Why).Stalled()
	}
	return Waiting(permit.Reason, "%s; waiting until %s", permit.Why, DescribeTime(permit.Next)).Until(permit.Next)
}
