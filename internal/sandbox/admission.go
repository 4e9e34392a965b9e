package sandbox

import (
	"context"
	"errors"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// selectorRule asks for a built-in role, or an expression that lets worker's configs in. It ignores further expressions.
const selectorRule = `
variables.selector.?matchLabels[?variables.role].orValue("") in ["master", "worker", "arbiter"] ||
variables.selector.?matchExpressions.orValue([]).exists(e,
  e.key == variables.role && e.operator == ("worker" in e.?values.orValue([]) ? "In" : "NotIn"))`

// installAdmission adds a policy on pool selectors like OpenShift's.
func installAdmission(ctx context.Context, c client.Client) error {
	meta := metav1.ObjectMeta{Name: "custom-machine-config-pool-selector"}
	pools := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{mcfgv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"machineconfigpools"}},
	}
	return errors.Join(
		c.Create(ctx, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: pools}}},
			Variables: []admissionv1.Variable{
				{Name: "selector", Expression: "object.spec.machineConfigSelector"},
				{Name: "role", Expression: `"` + machineconfig.RoleLabel + `"`},
			},
			Validations: []admissionv1.Validation{{Expression: selectorRule, Message: "a custom pool must select the MachineConfigs of role worker"}},
		}}),
		c.Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}}))
}

// awaitAdmission waits until the API server, which loads policies once a second, enforces this one.
func awaitAdmission(ctx context.Context, c client.Client) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		pool := simulator.NewPool("refused")
		pool.Spec.MachineConfigSelector.MatchExpressions[0].Values = []string{pool.Name}
		err := c.Create(ctx, pool, client.DryRunAll)
		if apierrors.IsInvalid(err) {
			return true, nil
		}
		return false, err
	})
}
