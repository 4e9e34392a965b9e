package policy_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/policy"
)

func TestAUsedUpBudgetHoldsOnlyThePodsThatTheEvictionAPIRefuses(t *testing.T) {
	for name, test := range map[string]struct {
		ready            corev1.ConditionStatus
		policy           policyv1.UnhealthyPodEvictionPolicyType
		healthy, desired int32
		want             policy.DrainWait
	}{
		"a ready pod, while another is down":       {corev1.ConditionTrue, policyv1.IfHealthyBudget, 2, 2, policy.WaitsForPods},
		"a ready pod, while all are needed":        {corev1.ConditionTrue, policyv1.IfHealthyBudget, 3, 3, policy.WaitsForOwner},
		"a ready pod, with AlwaysAllow":            {corev1.ConditionTrue, policyv1.AlwaysAllow, 2, 2, policy.WaitsForPods},
		"the unready pod that used the budget up":  {corev1.ConditionFalse, policyv1.IfHealthyBudget, 2, 2, policy.DrainsNow},
		"an unready pod, with too few healthy":     {corev1.ConditionFalse, policyv1.IfHealthyBudget, 1, 2, policy.WaitsForPods},
		"an unready pod, with none needed healthy": {corev1.ConditionFalse, policyv1.IfHealthyBudget, 0, 0, policy.WaitsForPods},
		"an unready pod, with AlwaysAllow":         {corev1.ConditionFalse, policyv1.AlwaysAllow, 1, 2, policy.DrainsNow},
	} {
		t.Run(name, func(t *testing.T) {
			pods := []corev1.Pod{{
				Spec:   corev1.PodSpec{NodeName: "worker-0"},
				Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: test.ready}}},
			}}
			budgets := []policyv1.PodDisruptionBudget{{
				Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, UnhealthyPodEvictionPolicy: &test.policy},
				Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 3, CurrentHealthy: test.healthy, DesiredHealthy: test.desired},
			}}
			drains := policy.NewDrains(budgets, func(*policyv1.PodDisruptionBudget) []corev1.Pod { return pods })
			if got, _ := drains.Wait("worker-0"); got != test.want {
				t.Errorf("the wait is %d, want %d", got, test.want)
			}
			if blocker := policy.DrainBlocker(pods, budgets); (blocker == "") != (test.want == policy.DrainsNow) {
				t.Errorf("the blocker is %q, for a wait of %d", blocker, test.want)
			}
		})
	}
}
