package simulator

import (
	"context"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
)

// Install fills an empty API server with a cluster at rest: every pool is Updated, and no actor has work.
func (c *Cluster) Install(ctx context.Context) error {
	for _, object := range reporters(c.version, c.clock.Now()) {
		if err := createWithStatus(ctx, c.client, object); err != nil {
			return fmt.Errorf("installing %T %s: %w", object, object.GetName(), err)
		}
	}
	settings := &operatorv1.MachineConfiguration{ObjectMeta: named(singleton)}
	settings.Spec.ManagementState = operatorv1.Managed
	settings.Spec.NodeDisruptionPolicy.SSHKey.Actions = []operatorv1.NodeDisruptionPolicySpecAction{}
	c.RestartController()
	err := c.installAll(ctx, settings, &configv1.Node{ObjectMeta: named(singleton)}, workerMachineSet(),
		NewPool(machineconfig.Master), NewPool(machineconfig.Worker), sshConfig(machineconfig.Master), sshConfig(machineconfig.Worker))
	if err != nil {
		return err
	}
	// Custom pools come after the controller's start, so they lack their 97 and 98 configs until its next.
	for _, pool := range c.options.Topology.Pools {
		if err := c.installAll(ctx, NewPool(pool.Name)); err != nil {
			return err
		}
	}
	for _, node := range c.options.Topology.nodes() {
		if err := c.Join(ctx, node); err != nil {
			return err
		}
	}
	err = c.installAll(ctx)
	// The daemon of a real machine never rests, so it starts only now.
	c.installed = true
	for name := range c.hosts {
		if c.HasKubelet(name) {
			c.wake(Daemon, name)
		}
	}
	return err
}

// installAll creates the objects, and then runs the actors to rest without their delays.
func (c *Cluster) installAll(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.client.Create(ctx, object); err != nil {
			return fmt.Errorf("installing %T %s: %w", object, object.GetName(), err)
		}
	}
	for {
		next, ok := c.schedule.Next()
		if !ok {
			return nil
		}
		for _, task := range c.schedule.Due(next) {
			if err := c.schedule.Run(ctx, c.client, task, c.clock.Now()); err != nil {
				return err
			}
		}
	}
}

// reporters returns the objects whose status tells of a healthy cluster.
func reporters(release string, now time.Time) []client.Object {
	controller := &mcfgv1.ControllerConfig{ObjectMeta: named(controllerConfigName)}
	setRelease(controller, release)
	controller.Spec.ClusterDNSIP, controller.Spec.IPFamilies = "172.30.0.10", mcfgv1.IPFamiliesIPv4
	controller.Spec.Images = map[string]string{}
	controller.Spec.KubeAPIServerServingCAData, controller.Spec.RootCAData = []byte("simulated"), []byte("simulated")
	controller.Status.ObservedGeneration = 1
	controller.Status.Conditions = []mcfgv1.ControllerConfigStatusCondition{
		{Type: mcfgv1.TemplateControllerCompleted, Status: conditionStatus(true), LastTransitionTime: stamp(now)},
	}

	version := &configv1.ClusterVersion{ObjectMeta: named(clusterVersionName)}
	version.Spec.ClusterID, version.Status.ObservedGeneration = "00000000-0000-4000-8000-000000000000", 1
	beginRelease(version, release, now)
	completeRelease(version, now)

	gates := &configv1.FeatureGate{ObjectMeta: named(singleton)}
	gates.Status.FeatureGates = []configv1.FeatureGateDetails{{Version: release}}

	objects := []client.Object{controller, version, gates}
	for _, name := range []string{"dns", "etcd", "ingress", "kube-apiserver", machineConfigOperator, "network"} {
		operator := &configv1.ClusterOperator{ObjectMeta: named(name)}
		setClusterCondition(&operator.Status.Conditions, configv1.OperatorAvailable, true, now)
		setClusterCondition(&operator.Status.Conditions, configv1.OperatorDegraded, false, now)
		reachRelease(operator, release, now)
		objects = append(objects, operator)
	}
	return objects
}
