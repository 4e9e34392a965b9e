package cli

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/planview"
)

// forecast goes by the Rollout with a name, or else by the only one. What cannot be read is left out, and never fails the plan.
func (c *clusterChoice) forecast(planned *plan.Plan, rollouts []v1alpha1.Rollout, name string) *planview.Forecast {
	rollout, _ := pickRollout(rollouts, name)
	var others view.Others
	if rollout != nil {
		others = view.Besides(rollouts, rollout.Name)
	}
	var drains *policy.Drains
	switch {
	case !planned.Drains():
	case c.isLive():
		drains = c.liveDrains()
	case len(c.saved.budgets) > 0 && len(c.saved.pods) > 0:
		drains = policy.NewDrains(c.saved.budgets, func(*policyv1.PodDisruptionBudget) []corev1.Pod { return c.saved.pods })
	}
	return view.Forecast(planned, rollout, others, drains, time.Now())
}

// liveDrains returns nil if the user may not read the disruption budgets or their pods.
func (c *clusterChoice) liveDrains() *policy.Drains {
	ctx := c.command.Context()
	var budgets policyv1.PodDisruptionBudgetList
	reader, err := c.client()
	if err != nil || reader.List(ctx, &budgets) != nil {
		return nil
	}
	selectsNothing := func(budget policyv1.PodDisruptionBudget) bool { return budget.Spec.Selector == nil }
	drains := policy.NewDrains(slices.DeleteFunc(budgets.Items, selectsNothing), func(budget *policyv1.PodDisruptionBudget) []corev1.Pod {
		var pods corev1.PodList
		if selector, invalid := metav1.LabelSelectorAsSelector(budget.Spec.Selector); invalid == nil {
			err = cmp.Or(err, reader.List(ctx, &pods, client.InNamespace(budget.Namespace), client.MatchingLabelsSelector{Selector: selector}))
		}
		return pods.Items
	})
	if err != nil {
		return nil
	}
	return drains
}
