package mco

import (
	"encoding/json"
	"fmt"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

const (
	machineSetLabel = "machine.openshift.io/cluster-api-machineset"
	// architectureAnnotation tells the MCO which architecture's boot image a MachineSet gets.
	architectureAnnotation = "capacity.cluster-autoscaler.kubernetes.io/labels"
)

// Machines returns a MachineSet like the model, whose machines boot into the playground and take no workloads.
// Of the model's annotations it has only the one that names the architecture, so that no autoscaler takes it up.
func (p Playground) Machines(model *machinev1beta1.MachineSet, replicas int) (*machinev1beta1.MachineSet, error) {
	clone := &machinev1beta1.MachineSet{ObjectMeta: p.Meta(p.Name()), Spec: *model.Spec.DeepCopy()}
	clone.Namespace = model.Namespace
	if labels, has := model.Annotations[architectureAnnotation]; has {
		clone.Annotations[architectureAnnotation] = labels
	}
	clone.Spec.Replicas = new(int32(replicas))

	template := &clone.Spec.Template
	template.Labels = withLabel(template.Labels, machineSetLabel, clone.Name)
	clone.Spec.Selector = metav1.LabelSelector{MatchLabels: withLabel(clone.Spec.Selector.MatchLabels, machineSetLabel, clone.Name)}

	// The model may put its nodes into a custom pool, and a node in two of them degrades.
	labels := map[string]string{p.NodeLabel(): "", v1alpha1.PlaygroundLabel: p.Name()}
	for key, value := range template.Spec.Labels {
		if !render.IsReservedLabel(key) {
			labels[key] = value
		}
	}
	template.Spec.Labels = labels
	template.Spec.Taints = append(template.Spec.Taints,
		corev1.Taint{Key: v1alpha1.PlaygroundLabel, Value: p.Name(), Effect: corev1.TaintEffectNoSchedule})

	// Each provider has a spec of its own. Bare metal calls the boot config's Secret userData, and all others userDataSecret.
	var provider map[string]json.RawMessage
	if value := template.Spec.ProviderSpec.Value; value != nil {
		if err := json.Unmarshal(value.Raw, &provider); err != nil {
			return nil, fmt.Errorf("MachineSet %s: providerSpec.value: %w", model.Name, err)
		}
	}
	userDataField := "userDataSecret"
	if provider[userDataField] == nil {
		userDataField = "userData"
	}
	if provider[userDataField] == nil {
		return nil, fmt.Errorf("MachineSet %s has no providerSpec.value.userDataSecret or userData to point at the playground", model.Name)
	}
	var secret corev1.SecretReference
	if err := json.Unmarshal(provider[userDataField], &secret); err != nil {
		return nil, fmt.Errorf("MachineSet %s: providerSpec.value.%s: %w", model.Name, userDataField, err)
	}
	secret.Name = p.Name() + "-user-data-managed"

	var err error
	if provider[userDataField], err = json.Marshal(secret); err != nil {
		return nil, err
	}
	raw, err := json.Marshal(provider)
	template.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: raw}
	return clone, err
}

func withLabel(labels map[string]string, key, value string) map[string]string {
	if labels == nil {
		labels = map[string]string{}
	}
	labels[key] = value
	return labels
}
