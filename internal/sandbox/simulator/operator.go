package simulator

import (
	"context"
	"errors"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// operator is the MCO's own pod. It publishes the disruption policy
// and each pool's user data, and says whether the cluster can upgrade. A paused master pool degrades it.
type operator struct{ *Cluster }

func (o operator) Notice(change actor.Change, wake actor.Wake) {
	switch change.Object().(type) {
	case *mcfgv1.MachineConfigPool, *operatorv1.MachineConfiguration, *configv1.ClusterVersion:
		wake("", o.options.Delays.Target)
	}
}

func (o operator) Step(ctx context.Context, c client.Client, _ string, now time.Time) (time.Time, error) {
	degraded := slices.ContainsFunc(o.pools.all, func(pool *mcfgv1.MachineConfigPool) bool {
		return hasCondition(pool, mcfgv1.MachineConfigPoolDegraded)
	})
	blocked := slices.ContainsFunc(o.pools.all, func(pool *mcfgv1.MachineConfigPool) bool {
		_, required := pool.Labels[requiredForUpgrade]
		return required && pool.Spec.Paused && !hasCondition(pool, mcfgv1.MachineConfigPoolUpdated)
	})
	err := errors.Join(
		setOperator(ctx, c, machineConfigOperator, configv1.OperatorDegraded, degraded || blocked, now),
		o.publishPolicy(ctx, c), o.publishUserData(ctx, c),
		setOperator(ctx, c, machineConfigOperator, configv1.OperatorUpgradeable, !degraded, now))
	if err != nil || degraded {
		return noRequeue(err)
	}
	return noRequeue(o.completeUpgrade(ctx, c, now))
}

func (o operator) publishPolicy(ctx context.Context, c client.Client) error {
	if !o.Release().Has(release.HasDisruptionPolicies) {
		return nil
	}
	settings, err := get[operatorv1.MachineConfiguration](ctx, c, singleton, shared)
	if err != nil || settings.Status.ObservedGeneration == settings.Generation {
		return client.IgnoreNotFound(err)
	}
	return editStatus(ctx, c, settings, func(settings *operatorv1.MachineConfiguration) {
		settings.Status.ObservedGeneration = settings.Generation
		settings.Status.NodeDisruptionPolicyStatus.ClusterPolicies = mco.DisruptionPolicy(o.Release(), settings.Spec.NodeDisruptionPolicy)
	})
}

func (o operator) publishUserData(ctx context.Context, c client.Client) error {
	for _, pool := range o.pools.all {
		key := machineKey(pool.Name + userDataSuffix)
		err := c.Get(ctx, key, &corev1.Secret{}, shared)
		if apierrors.IsNotFound(err) {
			err = c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace, Name: key.Name, OwnerReferences: ownedBy(pool, mcfgv1.GroupVersion.WithKind("MachineConfigPool")),
			}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SetOperatorDegraded sets the Degraded condition of a ClusterOperator, such as etcd or network.
func (c *Cluster) SetOperatorDegraded(ctx context.Context, name string, degraded bool) error {
	return setOperator(ctx, c.client, name, configv1.OperatorDegraded, degraded, c.clock.Now())
}

func setOperator(ctx context.Context, c client.Client, name string, kind configv1.ClusterStatusConditionType, holds bool, now time.Time) error {
	operator, err := get[configv1.ClusterOperator](ctx, c, name, shared)
	if err != nil {
		return err
	}
	return editStatus(ctx, c, operator, func(operator *configv1.ClusterOperator) {
		setClusterCondition(&operator.Status.Conditions, kind, holds, now)
	})
}

func setClusterCondition(conditions *[]configv1.ClusterOperatorStatusCondition, kind configv1.ClusterStatusConditionType, holds bool, now time.Time) {
	condition := configv1.ClusterOperatorStatusCondition{Type: kind, Status: configv1.ConditionStatus(conditionStatus(holds)), LastTransitionTime: stamp(now)}
	i := slices.IndexFunc(*conditions, func(c configv1.ClusterOperatorStatusCondition) bool { return c.Type == kind })
	if i < 0 {
		*conditions = append(*conditions, condition)
	} else if (*conditions)[i].Status != condition.Status {
		(*conditions)[i] = condition
	}
}
