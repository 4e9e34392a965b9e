package render

import (
	"encoding/json"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"
)

// A field that a form lacks would be a change that no digest sees.
func TestTheFormsHoldEveryFieldOfTheLibraries(t *testing.T) {
	for seed := range int64(50) {
		filler := randfill.NewWithSeed(seed).NilChance(float64(seed%2)/2).NumElements(1, 2).Funcs(
			func(raw *runtime.RawExtension, _ randfill.Continue) { raw.Raw = []byte(`{"a":1}`) },
			func(quantity *resource.Quantity, c randfill.Continue) { quantity.Set(int64(c.Uint32())) },
			func(*mcfgv1.MachineConfigPoolStatusConfiguration, randfill.Continue) {},
			func(*metav1.LabelSelector, randfill.Continue) {},
		)
		expectSameJSON[ign.Config, ignitionForm](t, filler)
		expectSameJSON[mcfgv1.MachineConfigSpec, machineConfigForm](t, filler)
		expectSameJSON[mcfgv1.MachineConfigPoolSpec, poolForm](t, filler)
		expectSameJSON[mcfgv1.KubeletConfigSpec, kubeletConfigForm](t, filler)
		expectSameJSON[mcfgv1.ContainerRuntimeConfigSpec, runtimeConfigForm](t, filler)
	}
}

// The forms of the optional kinds leave out what is empty, so they are compared with nothing empty.
func TestTheFormsOfTheOptionalKindsHoldEveryField(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 2).Funcs(
		func(text *string, _ randfill.Continue) { *text = "a" },
		func(policy *configv1.MirrorSourcePolicy, _ randfill.Continue) { *policy = "b" },
		func(name *operatorv1.NodeDisruptionPolicyServiceName, _ randfill.Continue) { *name = "c" },
	)
	expectSameJSON[configv1.ImageDigestMirrorSetSpec, mirrorSetForm](t, filler)
	expectSameJSON[configv1.ImageTagMirrorSetSpec, mirrorSetForm](t, filler)
	expectSameJSON[operatorv1alpha1.ImageContentSourcePolicySpec, mirrorSetForm](t, filler)
	expectSameJSON[operatorv1.NodeDisruptionPolicyConfig, policyForm](t, filler)
}

func expectSameJSON[Library, Form any](t *testing.T, filler *randfill.Filler) {
	t.Helper()
	var value Library
	filler.Fill(&value)
	want, _ := json.Marshal(value)
	if got, _ := json.Marshal(inForm[Form](value)); string(got) != string(want) {
		t.Fatalf("the form of %T is\n%s\nand the library's\n%s", value, got, want)
	}
}
