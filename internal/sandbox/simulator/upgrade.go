package simulator

import (
	"context"
	"errors"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BeginUpgrade sets ClusterVersion progressing towards a release. The MCO is upgraded last, so it works on as before.
func (c *Cluster) BeginUpgrade(ctx context.Context, release string) error {
	version, err := get[configv1.ClusterVersion](ctx, c.client, clusterVersionName)
	if err != nil {
		return err
	}
	beginRelease(version, release, c.clock.Now())
	return c.client.Status().Update(ctx, version)
}

// SkewVersions takes an upgrade to where the MCO's operator is new and its controller old. No pool renders then.
func (c *Cluster) SkewVersions(ctx context.Context) error {
	version, errVersion := get[configv1.ClusterVersion](ctx, c.client, clusterVersionName, shared)
	controller, errController := get[mcfgv1.ControllerConfig](ctx, c.client, controllerConfigName, shared)
	if err := errors.Join(errVersion, errController); err != nil {
		return err
	}
	if version.Status.Desired.Version == c.version {
		return errors.New("no upgrade has begun")
	}
	return errors.Join(
		setOperator(ctx, c.client, machineConfigOperator, configv1.OperatorProgressing, true, c.clock.Now()),
		edit(ctx, c.client, controller, func(controller *mcfgv1.ControllerConfig) { setRelease(controller, version.Status.Desired.Version) }),
		editStatus(ctx, c.client, controller, func(controller *mcfgv1.ControllerConfig) {
			controller.Status.ObservedGeneration = controller.Generation
		}))
}

// FinishUpgrade starts the new release's controller, which renders a new OS image for every pool.
// The upgrade completes once the masters run it and no pool is Degraded, so a paused master pool blocks it.
func (c *Cluster) FinishUpgrade(ctx context.Context) error {
	if err := c.SkewVersions(ctx); err != nil {
		return err
	}
	version, err := get[configv1.ClusterVersion](ctx, c.client, clusterVersionName, shared)
	if err != nil {
		return err
	}
	c.setVersion(version.Status.Desired.Version)
	c.RestartController()
	return nil
}

func (o operator) completeUpgrade(ctx context.Context, c client.Client, now time.Time) error {
	version, err := get[configv1.ClusterVersion](ctx, c, clusterVersionName, shared)
	if err != nil || version.Status.Desired.Version != o.version || version.Status.History[0].State == configv1.CompletedUpdate {
		return client.IgnoreNotFound(err)
	}
	for _, pool := range o.pools.all {
		if _, required := pool.Labels[requiredForUpgrade]; !required {
			continue
		}
		config, err := get[mcfgv1.MachineConfig](ctx, c, pool.Status.Configuration.Name, shared)
		if err != nil || config.Annotations[releaseAnnotation] != o.version || !hasCondition(pool, mcfgv1.MachineConfigPoolUpdated) {
			return client.IgnoreNotFound(err)
		}
	}
	var operators configv1.ClusterOperatorList
	if err := c.List(ctx, &operators, shared); err != nil {
		return err
	}
	for _, operator := range pointers(operators.Items) {
		if err := editStatus(ctx, c, operator, func(operator *configv1.ClusterOperator) { reachRelease(operator, o.version, now) }); err != nil {
			return err
		}
	}
	return editStatus(ctx, c, version, func(version *configv1.ClusterVersion) { completeRelease(version, now) })
}

// operatorVersion differs from the controller's annotation on generated configs, as a tag does from a commit.
func operatorVersion(release string) string { return "v" + release + "-operator" }

func releaseImage(name, release string) string { return "registry.example.com/" + name + ":" + release }

func setRelease(controller *mcfgv1.ControllerConfig, release string) {
	controller.Annotations = map[string]string{versionAnnotation: operatorVersion(release), releaseAnnotation: release}
	controller.Spec.ReleaseImage = releaseImage("release", release)
	controller.Spec.BaseOSContainerImage = releaseImage("os", release)
	controller.Spec.BaseOSExtensionsContainerImage = releaseImage("os-extensions", release)
}

func beginRelease(version *configv1.ClusterVersion, release string, now time.Time) {
	status := &version.Status
	status.Desired = configv1.Release{Version: release, Image: releaseImage("release", release)}
	status.History = slices.Insert(status.History, 0,
		configv1.UpdateHistory{State: configv1.PartialUpdate, StartedTime: stamp(now), Version: release, Image: status.Desired.Image})
	setClusterCondition(&status.Conditions, configv1.OperatorAvailable, true, now)
	setClusterCondition(&status.Conditions, configv1.OperatorProgressing, true, now)
}

func completeRelease(version *configv1.ClusterVersion, now time.Time) {
	version.Status.History[0].State, version.Status.History[0].CompletionTime = configv1.CompletedUpdate, new(stamp(now))
	setClusterCondition(&version.Status.Conditions, configv1.OperatorProgressing, false, now)
}

func reachRelease(operator *configv1.ClusterOperator, release string, now time.Time) {
	operator.Status.Versions = []configv1.OperandVersion{{Name: "operator", Version: release}}
	setClusterCondition(&operator.Status.Conditions, configv1.OperatorProgressing, false, now)
}
