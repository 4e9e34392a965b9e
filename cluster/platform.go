package cluster

import (
	"context"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Platform is the health of OpenShift itself.
type Platform struct {
	// Upgrading says why the platform's own MachineConfigs may be changing. It is empty if no upgrade is in progress.
	Upgrading string
	// Release is the version that the cluster runs, or is being upgraded to.
	Release string
	// Degraded names the ClusterOperators that are Degraded or not Available, in order.
	Degraded []string
	Etcd     Etcd
}

// Etcd is the state of the etcd ClusterOperator.
type Etcd struct {
	// Available is set while there is a quorum.
	Available bool
	// Steady is true while no etcd member is unhealthy or being restarted.
	Steady bool
}

// ReadPlatform lists the cluster's version and operators. It is cheap on a cache.
func ReadPlatform(ctx context.Context, reader client.Reader) (Platform, error) {
	var versions configv1.ClusterVersionList
	var operators configv1.ClusterOperatorList
	for _, into := range []client.ObjectList{&versions, &operators} {
		if err := reader.List(ctx, into, client.UnsafeDisableDeepCopy); err != nil {
			return Platform{}, fmt.Errorf("cannot read the cluster: %w", err)
		}
	}

	var platform Platform
	for i := range operators.Items {
		operator := &operators.Items[i]
		conditions := operator.Status.Conditions
		available, degraded := hasCondition(conditions, configv1.OperatorAvailable), hasCondition(conditions, configv1.OperatorDegraded)
		progressing := hasCondition(conditions, configv1.OperatorProgressing)
		switch {
		case operator.Name == "machine-config":
			// The machine-config operator is Degraded whenever the master pool is paused, so only its Progressing condition
			// counts. That condition is true while its versions lag behind an upgrade.
			if progressing {
				platform.Upgrading = "the MCO is being upgraded"
			}
		case degraded || !available:
			platform.Degraded = append(platform.Degraded, operator.Name)
		}
		if operator.Name == "etcd" {
			platform.Etcd = Etcd{Available: available, Steady: !degraded && !progressing}
		}
	}
	slices.Sort(platform.Degraded)
	for i := range versions.Items {
		// Progressing alone does not mean an upgrade, because the cluster version operator also sets it during a repair.
		status := &versions.Items[i].Status
		platform.Release = status.Desired.Version
		if hasCondition(status.Conditions, configv1.OperatorProgressing) && len(status.History) > 0 && status.History[0].State == configv1.PartialUpdate {
			platform.Upgrading = "the cluster is being upgraded to " + status.Desired.Version
		}
	}
	return platform, nil
}

func hasCondition(conditions []configv1.ClusterOperatorStatusCondition, kind configv1.ClusterStatusConditionType) bool {
	return slices.ContainsFunc(conditions, func(condition configv1.ClusterOperatorStatusCondition) bool {
		return condition.Type == kind && condition.Status == configv1.ConditionTrue
	})
}
