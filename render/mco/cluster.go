// Package mco models what the Machine Config Operator (MCO) does: which pool a node or a config belongs to,
// how configs merge, what it generates, and what a node goes through between two rendered configs.
package mco

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/coreos/go-semver/semver"
	ignutil "github.com/coreos/ignition/v2/config/util"
	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

// Cluster is what a plan needs to know about a cluster. Any part may be missing. The objects may be shared with an informer
// cache, so they must not be changed.
type Cluster struct {
	// Release is the one whose MCO runs, if that is known.
	Release release.Release
	// Live holds the cluster's node objects, without the rendered configs.
	Live  render.Set
	Nodes []*corev1.Node

	ControllerConfig     *mcfgv1.ControllerConfig
	FeatureGate          *configv1.FeatureGate
	Image                *configv1.Image
	ImageStream          *mcfgv1.OSImageStream
	MachineConfiguration *operatorv1.MachineConfiguration
	// OSConfigs make pools layered, and OSBuilds are their builds. Only the controller reads the builds.
	OSConfigs []*mcfgv1.MachineOSConfig
	OSBuilds  []*mcfgv1.MachineOSBuild
}

// Policy returns the disruption policy that the cluster's daemons go by.
func (c *Cluster) Policy() operatorv1.NodeDisruptionPolicyClusterStatus { return c.PolicyOf(c.Release) }

// PolicyOf is Policy for another release than the cluster's.
func (c *Cluster) PolicyOf(r release.Release) operatorv1.NodeDisruptionPolicyClusterStatus {
	operator := cmp.Or(c.MachineConfiguration, &operatorv1.MachineConfiguration{})
	status := operator.Status.NodeDisruptionPolicyStatus.ClusterPolicies
	if len(status.Files)+len(status.Units)+len(status.SSHKey.Actions) > 0 {
		return status
	}
	return DisruptionPolicy(r, operator.Spec.NodeDisruptionPolicy)
}

// HasRendered returns a function that reports whether the MCO has already merged a config, unchanged, into a pool. Such a
// config is valid on this cluster, whatever Perch knows about the cluster's release.
func (c *Cluster) HasRendered(pool string) func(*mcfgv1.MachineConfig) bool {
	live := cmp.Or(render.Named(c.Live.Pools, pool), render.Named(c.Live.Pools, machineconfig.Worker), &mcfgv1.MachineConfigPool{})
	listed := map[string]bool{}
	for _, source := range live.Spec.Configuration.Source {
		listed[source.Name] = RenderError(live) == ""
	}
	configs := c.Live.Index()
	return func(config *mcfgv1.MachineConfig) bool {
		current, _ := configs[render.KeyOf(config)].(*mcfgv1.MachineConfig)
		return listed[config.Name] && current != nil && (current == config || reflect.DeepEqual(current.Spec, config.Spec))
	}
}

// RenderError returns the MCO's reason for not rendering a pool, or "". Past its first line, it may quote a file.
func RenderError(pool *mcfgv1.MachineConfigPool) string {
	for _, condition := range pool.Status.Conditions {
		if condition.Type == mcfgv1.MachineConfigPoolRenderDegraded && condition.Status == corev1.ConditionTrue {
			return cmp.Or(condition.Message, "it gives no reason")
		}
	}
	return ""
}

// StorageOverrides returns the storage sections that the cluster lets change for the sake of new machines.
func (c *Cluster) StorageOverrides() []operatorv1.IrreconcilableValidationOverridesStorage {
	if c.MachineConfiguration == nil {
		return nil
	}
	return c.MachineConfiguration.Spec.IrreconcilableValidationOverrides.Storage
}

// Images returns a pool's default images, and the name of the stream that they come from, if any.
func (c *Cluster) Images(pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) (MergeOptions, string, render.Problems) {
	if c.ImageStream == nil || !c.Enables("OSStreams") {
		spec := cmp.Or(c.ControllerConfig, &mcfgv1.ControllerConfig{}).Spec
		return MergeOptions{OSImage: cmp.Or(spec.BaseOSContainerImage, spec.OSImageURL), ExtensionsImage: spec.BaseOSExtensionsContainerImage}, "", nil
	}
	name := pool.Spec.OSImageStream.Name
	if worker := render.Named(pools, machineconfig.Worker); worker != nil && !machineconfig.IsBuiltIn(pool.Name) {
		name = cmp.Or(name, worker.Spec.OSImageStream.Name)
	}
	name = cmp.Or(name, c.ImageStream.Status.DefaultStream)
	for _, stream := range c.ImageStream.Status.AvailableStreams {
		if stream.Name == name {
			return MergeOptions{OSImage: string(stream.OSImage), ExtensionsImage: string(stream.OSExtensionsImage)}, name, nil
		}
	}
	return MergeOptions{}, "", render.Problems{{
		Object: render.KeyOf(pool), Field: "spec.osImageStream.name",
		Cause: fmt.Sprintf("the cluster has no OS image stream %q", name),
		Fix:   "see oc get osimagestream cluster -o yaml",
	}}
}

// IgnitionVersion returns the highest version that the cluster reads. The platform's own configs are written in
// it, which also tells for a cluster's file that names no release. Without them, it is that of the release.
func (c *Cluster) IgnitionVersion(r release.Release) semver.Version {
	for _, pool := range []string{machineconfig.Worker, machineconfig.Master} {
		if base := render.Named(c.Live.MachineConfigs, "00-"+pool); base != nil && IsGenerated(base) && !c.Release.Known() {
			if version, _, err := ignutil.GetConfigVersion(base.Spec.Config.Raw); err == nil {
				return version
			}
		}
	}
	return r.Ignition()
}

// With returns the cluster as it would be with the set written to it.
func (c *Cluster) With(s render.Set) *Cluster {
	with := *c
	with.Live = Overlay(c.Live, s.Index(), s)
	return &with
}

// Overlay returns base without the given keys, and with the objects of top.
func Overlay(base render.Set, without render.Index, top render.Set) render.Set {
	return base.Filter(func(object render.Object) bool {
		return without[render.KeyOf(object)] == nil && !render.InPlayground(object)
	}).Plus(top)
}

// AssumePools adds pools to a cluster whose pools are unknown: master, worker, and a custom pool for each further role that
// no pool of the sets selects. A role may be named in the arguments or by a config. It returns a warning for each assumed
// custom pool.
func (c *Cluster) AssumePools(roles []string, sets ...render.Set) (warnings []render.Problem) {
	if len(c.Live.Pools) > 0 {
		return nil
	}
	c.Live.Pools = []*mcfgv1.MachineConfigPool{assumedPool(machineconfig.Master), assumedPool(machineconfig.Worker)}
	pools := slices.Clone(c.Live.Pools)
	wanted := map[string]map[string]string{}
	for _, role := range roles {
		wanted[role] = map[string]string{machineconfig.RoleLabel: role}
	}
	for _, s := range sets {
		pools = append(pools, s.Pools...)
		for _, config := range s.MachineConfigs {
			wanted[config.Labels[machineconfig.RoleLabel]] = config.Labels
		}
	}
	for _, role := range slices.Sorted(maps.Keys(wanted)) {
		selects := func(pool *mcfgv1.MachineConfigPool) bool {
			return render.Selects(pool.Spec.MachineConfigSelector, wanted[role])
		}
		if role == "" || render.Named(pools, role) != nil || !slices.Contains(roles, role) && slices.ContainsFunc(pools, selects) {
			continue
		}
		c.Live.Pools = append(c.Live.Pools, assumedPool(role))
		if !machineconfig.IsBuiltIn(role) {
			warnings = append(warnings, render.Problem{
				Cause: "role " + role + " has no MachineConfigPool here, so it is taken as a custom pool that inherits from worker",
			})
		}
	}
	return append(warnings, unmatchedGeneratorWarnings(slices.Concat(pools, c.Live.Pools), sets)...)
}

// unmatchedGeneratorWarnings warns about generators that select none of the pools. It is only a warning, because people
// often label a pool by hand.
func unmatchedGeneratorWarnings(pools []*mcfgv1.MachineConfigPool, sets []render.Set) (warnings []render.Problem) {
	for _, s := range sets {
		for _, generator := range s.Generators() {
			if len(SelectedPools(generator, pools)) == 0 {
				warnings = append(warnings, render.Problem{
					Object: render.KeyOf(generator),
					Cause:  render.KeyOf(generator).String() + " selects a label that no pool has here, so it is left out although it may reboot nodes",
					Fix:    "add --cluster or --live",
				})
			}
		}
	}
	return render.FirstOfEach(warnings, render.Problem.String)
}

func assumedPool(name string) *mcfgv1.MachineConfigPool {
	pool := &mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{
		Name:   name,
		Labels: map[string]string{"pools.operator.machineconfiguration.openshift.io/" + name: ""},
	}}
	roles := []string{name}
	if machineconfig.IsBuiltIn(name) {
		pool.Labels["machineconfiguration.openshift.io/mco-built-in"] = ""
	} else {
		roles = append(roles, machineconfig.Worker)
	}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.NodeRolePrefix + name: ""}}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: machineconfig.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: roles},
	}}
	return pool
}
