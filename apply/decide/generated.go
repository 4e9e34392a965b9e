package decide

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// isGenerator reports whether the MCO generates MachineConfigs from the object.
func isGenerator(object render.Object) bool {
	switch object.(type) {
	case *mcfgv1.KubeletConfig, *mcfgv1.ContainerRuntimeConfig:
		return true
	}
	return false
}

func generatorsOf(set render.Set) []render.Object {
	return slices.Collect(render.Set{KubeletConfigs: set.KubeletConfigs, RuntimeConfigs: set.RuntimeConfigs}.All())
}

// generatorOf returns the key of the object that a config was generated from, if any.
func generatorOf(config *mcfgv1.MachineConfig) (render.Key, bool) {
	owner := metav1.GetControllerOfNoCopy(config)
	if owner == nil || (owner.Kind != "KubeletConfig" && owner.Kind != "ContainerRuntimeConfig") {
		return render.Key{}, false
	}
	return render.Key{Kind: owner.Kind, Name: owner.Name}, true
}

// selects reports whether a generator is aimed at the pool itself, as opposed to one that it inherits from.
func selects(generator render.Object, pool *mcfgv1.MachineConfigPool) bool {
	return len(mco.SelectedPools(generator, []*mcfgv1.MachineConfigPool{pool})) > 0
}

// outputOf returns the config that a live generator has generated for a pool, or nil.
func (p *planner) outputOf(generator render.Object, pool string) *mcfgv1.MachineConfig {
	config, _ := p.live[render.Key{Kind: "MachineConfig", Name: mco.GeneratedName(generator, pool)}].(*mcfgv1.MachineConfig)
	if config == nil || !metav1.IsControlledBy(config, generator) {
		return nil
	}
	return config
}

// generation says whether the MCO is done with a live generator as it now stands, and whether it gave up.
func generation(generator render.Object) (done bool, failure string) {
	var observed int64
	var kind, message string
	var status corev1.ConditionStatus
	switch g := generator.(type) {
	case *mcfgv1.KubeletConfig:
		observed = g.Status.ObservedGeneration
		for _, c := range g.Status.Conditions {
			kind, status, message = string(c.Type), c.Status, c.Message
		}
	case *mcfgv1.ContainerRuntimeConfig:
		observed = g.Status.ObservedGeneration
		for _, c := range g.Status.Conditions {
			kind, status, message = string(c.Type), c.Status, c.Message
		}
	}
	// Only the last condition counts, and the MCO sets the generation on failure too.
	switch {
	case observed < generator.GetGeneration() || kind == "" || generator.GetDeletionTimestamp() != nil:
		return false, ""
	case kind == "Success" || (kind == "Accepted" && status == corev1.ConditionTrue):
		return true, ""
	}
	return false, render.KeyOf(generator).String() + " failed: " + firstLine(message)
}

// tidyGenerated does for Perch's own generators what the MCO omits, since it does not watch pools.
func (p *planner) tidyGenerated() flow {
	var edits []edit
	for _, generator := range generatorsOf(p.Cluster.Live) {
		if done, _ := generation(generator); done && p.owns(generator) && p.overlooksPool(generator) {
			edits = append(edits, edit{live: generator})
		}
	}
	for _, config := range p.Cluster.Live.MachineConfigs {
		if p.orphaned(config) {
			edits = append(edits, edit{live: config})
		}
	}
	if len(edits) == 0 {
		return next
	}
	p.status.Synced = ""
	return p.write(edits)
}

// overlooksPool reports whether a held pool came under a generator after the MCO last looked at it.
// Its config would appear at the MCO's next restart, and reboot the pool then. Creating the generator anew brings it now.
func (p *planner) overlooksPool(generator render.Object) bool {
	return len(generator.GetFinalizers()) > 0 && slices.ContainsFunc(p.pools, func(pool *mcfgv1.MachineConfigPool) bool {
		return p.holds(pool) && !retired(pool) && selects(generator, pool) &&
			!slices.Contains(generator.GetFinalizers(), mco.GeneratedName(generator, pool.Name))
	})
}

// orphaned reports whether one of Perch's generators has left a config behind in a pool that it no longer selects.
func (p *planner) orphaned(config *mcfgv1.MachineConfig) bool {
	key, generated := generatorOf(config)
	if !generated || !p.owns(p.live[key]) {
		return false
	}
	pool := p.pool(config.Labels[machineconfig.RoleLabel])
	return pool == nil || (!render.InPlayground(pool) && !selects(p.live[key], pool))
}
