package preflight

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// windows finds a schedule that is invalid, or that is too short for a node of some pool.
func (c *checker) windows(context.Context) (findings []Finding) {
	for i := range c.rollouts {
		rollout := &c.rollouts[i]
		if len(rollout.Spec.Windows) > 0 || slices.ContainsFunc(rollout.Spec.Stages, func(stage v1alpha1.Stage) bool { return len(stage.Windows) > 0 }) {
			findings = append(findings, c.windowsOf(rollout))
		}
	}
	return findings
}

func (c *checker) windowsOf(rollout *v1alpha1.Rollout) Finding {
	const name = "windows"
	if err := policy.CheckSchedules(rollout.Spec); err != nil {
		return finding(name, Problem, "Rollout %s: %v", rollout.Name, err).withFix("no node starts until the spec is corrected")
	}
	for _, pool := range c.cluster.Live.Pools {
		calendar, _ := policy.CalendarOf(&v1alpha1.Rollout{Spec: rollout.Spec}, pool.Name, v1alpha1.DisruptionReboot) // The schedules are valid.
		if permit := calendar.Permit(time.Now(), policy.UpdateTime(rollout.Status.Timings, pool.Name)); permit.Reason == policy.WindowTooShort {
			return finding(name, Problem, "Rollout %s, pool %s: %s", rollout.Name, pool.Name, permit.Why).withFix("a stage's windows replace the Rollout's")
		}
	}
	return finding(name, OK, "those of Rollout %s open for every pool", rollout.Name)
}

// jobs finds a Job check that could not start. Before or after a node, such a check would keep the rollout waiting for good.
func (c *checker) jobs(ctx context.Context) (findings []Finding) {
	for _, rollout := range c.rollouts {
		for _, each := range rollout.Spec.Checks {
			if each.Job == nil || each.Job.ServiceAccountName == "" {
				continue
			}
			if err := c.client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: each.Job.ServiceAccountName}, &corev1.ServiceAccount{}); err != nil {
				findings = append(findings, finding("jobs", Problem, "check %s of Rollout %s: %v", each.Name, rollout.Name, err).
					withFix("create that ServiceAccount in "+v1alpha1.Namespace))
			}
		}
	}
	return findings
}
