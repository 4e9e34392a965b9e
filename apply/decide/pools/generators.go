package pools

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Selects reports whether a generator selects the pool itself, and not only a pool whose configs that one inherits.
// A generator is a KubeletConfig or a ContainerRuntimeConfig, from which the MCO generates a MachineConfig for each pool that it selects.
func Selects(generator render.Object, pool *mcfgv1.MachineConfigPool) bool {
	return len(mco.SelectedPools(generator, []*mcfgv1.MachineConfigPool{pool})) > 0
}

// OutputOf returns the config that a live generator has generated for a pool, or nil.
func (m *Manager) OutputOf(generator render.Object, pool string) *mcfgv1.MachineConfig {
	config, _ := m.Live[render.Key{Kind: render.MachineConfigKind, Name: mco.GeneratedName(generator, pool)}].(*mcfgv1.MachineConfig)
	if config == nil || !metav1.IsControlledBy(config, generator) {
		return nil
	}
	return config
}

// Generation says whether the MCO is done with a live generator as it now stands, or else why it gave up.
func Generation(object render.Object) (done bool, failure string) {
	generator, _ := render.AsGenerator(object)
	switch condition := generator.Condition; {
	case generator.ObservedGeneration < object.GetGeneration() || condition.Type == "" || object.GetDeletionTimestamp() != nil:
		return false, ""
	case condition.Type == "Success" || (condition.Type == "Accepted" && condition.Status == corev1.ConditionTrue):
		return true, ""
	default:
		return false, render.KeyOf(object).String() + " failed: " + firstLine(condition.Message)
	}
}
