package mco

import (
	"fmt"
	"slices"
	"strconv"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

// Playground is a pool of its own in which a change to a target pool is tried.
//
// It inherits nothing, and gets a mirror of each of the target's sources. Copies
// on a pool that inherits from worker would merge last, and so give the canary
// other bytes than the workers will get.
type Playground struct {
	// Target names the pool that it stands in for.
	Target string
	// Rollout names the Rollout that created the playground and keeps it paused.
	Rollout string
	// Release is the cluster's, if that is known.
	Release release.Release
}

// Name returns the playground pool's name.
func (p Playground) Name() string { return "perch-" + p.Target }

// NodeLabel returns the label that puts a node into the playground.
func (p Playground) NodeLabel() string { return machineconfig.NodeRolePrefix + p.Name() }

// Pool returns the playground pool, which is held for its whole life.
func (p Playground) Pool(target *mcfgv1.MachineConfigPool) *mcfgv1.MachineConfigPool {
	return &mcfgv1.MachineConfigPool{
		ObjectMeta: p.Meta(p.Name()),
		Spec: mcfgv1.MachineConfigPoolSpec{
			Paused:        true,
			OSImageStream: target.Spec.OSImageStream,
			NodeSelector:  &metav1.LabelSelector{MatchLabels: map[string]string{p.NodeLabel(): ""}},
			MachineConfigSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				// OpenShift's admission policy wants worker here. The second requirement keeps worker's configs out.
				{Key: machineconfig.RoleLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{machineconfig.Worker, p.Name()}},
				{Key: v1alpha1.PlaygroundLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{p.Name()}},
			}},
		},
	}
}

// Mirror returns a copy of each source, named so that the copies merge in the sources' order. The numbering leaves gaps for
// the configs in reserve, so that adding those later renames no other copy.
func (p Playground) Mirror(sources, reserve []*mcfgv1.MachineConfig) []*mcfgv1.MachineConfig {
	type place struct {
		name  string
		early bool
	}
	placeOf := func(config *mcfgv1.MachineConfig) place {
		return place{config.Name, config.Labels[machineconfig.RoleLabel] == machineconfig.Worker}
	}
	slots := map[place]int{}
	for _, config := range InMergeOrder(slices.Concat(sources, reserve)) {
		if _, taken := slots[placeOf(config)]; !taken {
			slots[placeOf(config)] = len(slots)
		}
	}
	digits := max(3, len(strconv.Itoa(len(slots))))

	mirrors := make([]*mcfgv1.MachineConfig, len(sources))
	for i, source := range sources {
		name := fmt.Sprintf("%s-%0*d", p.Name(), digits, slots[placeOf(source)])
		mirror := &mcfgv1.MachineConfig{ObjectMeta: p.Meta(name), Spec: source.Spec}
		mirror.Labels[machineconfig.RoleLabel] = p.Name()
		// An image that does not count in the pool would count in a mirror, which has another name and no generator.
		if !SetsImage(source, p.Release) {
			mirror.Spec.OSImageURL = ""
		}
		if IsGenerated(source) {
			mirror.Spec.BaseOSExtensionsContainerImage = ""
		}
		mirrors[i] = mirror
	}
	return mirrors
}

// Aim returns a copy of a KubeletConfig or ContainerRuntimeConfig that selects the playground pool. The copy's name depends
// on its content, so that its generated config is never mistaken for that of an earlier version.
func (p Playground) Aim(generator render.Object) render.Object {
	meta := p.Meta(p.Name() + "-" + render.Digest(render.Index{render.KeyOf(generator): generator}.Set()))
	meta.Annotations[machineconfig.SuffixAnnotation] = generator.GetAnnotations()[machineconfig.SuffixAnnotation]
	aimed := render.WithMetadata(generator, meta)
	if spec, isGenerator := render.AsGenerator(aimed); isGenerator {
		*spec.PoolSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.PlaygroundLabel: p.Name()}}
	}
	return aimed
}

// Meta returns the name, labels and annotations for an object of the playground.
func (p Playground) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{v1alpha1.PlaygroundLabel: p.Name()},
		Annotations: map[string]string{v1alpha1.HoldAnnotation: p.Rollout},
	}
}
