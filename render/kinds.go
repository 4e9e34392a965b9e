package render

import (
	"fmt"
	"reflect"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names of the kinds that other packages treat specially.
const (
	PoolKind          = "MachineConfigPool"
	MachineConfigKind = "MachineConfig"
)

// Kind is one of the kinds of node objects that Perch rolls out.
type Kind struct {
	Name, APIVersion string
	// Optional is set for a kind that a Rollout takes from Git only if its spec.include lists it.
	Optional bool
	// New and NewList return an empty object and an empty list of the kind.
	New     func() Object
	NewList func() List
	// Generates is the word in the name of the MachineConfig that the MCO generates from such an object. It is empty if it generates none.
	Generates string

	objects func(*Set) objectList
	// digestForm returns what a digest hashes of an object's spec.
	digestForm func(Object) any
	// generator is set for each kind that sets Generates.
	generator func(Object) Generator
}

// List is a list of node objects, as the API server returns it.
type List interface {
	metav1.ListInterface
	runtime.Object
}

// Generator is what a KubeletConfig or ContainerRuntimeConfig says about the MachineConfigs that the MCO generates from it.
type Generator struct {
	// PoolSelector points into the object.
	PoolSelector **metav1.LabelSelector
	// ObservedGeneration is the last generation that the MCO has processed, whether or not it succeeded.
	ObservedGeneration int64
	// Condition is the last condition in the status, which is the only current one. Its Type is empty if there is none.
	Condition GeneratorCondition
}

// GeneratorCondition is a condition in a generator's status.
type GeneratorCondition struct {
	Type, Message string
	Status        corev1.ConditionStatus
}

// Kinds returns the table of kinds, in the order to write them in: the MCO fails a KubeletConfig whose pool does not exist yet.
var Kinds = sync.OnceValue(func() []Kind {
	return []Kind{
		kindOf[mcfgv1.MachineConfigPool, mcfgv1.MachineConfigPoolList](
			func(s *Set) *[]*mcfgv1.MachineConfigPool { return &s.Pools }, poolDigestForm),
		kindOf[mcfgv1.MachineConfig, mcfgv1.MachineConfigList](
			func(s *Set) *[]*mcfgv1.MachineConfig { return &s.MachineConfigs }, machineConfigDigestForm),
		generatorKind(kindOf[mcfgv1.KubeletConfig, mcfgv1.KubeletConfigList](
			func(s *Set) *[]*mcfgv1.KubeletConfig { return &s.KubeletConfigs }, kubeletConfigDigestForm), "kubelet", kubeletGenerator),
		generatorKind(kindOf[mcfgv1.ContainerRuntimeConfig, mcfgv1.ContainerRuntimeConfigList](
			func(s *Set) *[]*mcfgv1.ContainerRuntimeConfig { return &s.RuntimeConfigs }, runtimeConfigDigestForm), "containerruntime", runtimeGenerator),
		optionalKind(configv1.GroupVersion, kindOf[configv1.ImageDigestMirrorSet, configv1.ImageDigestMirrorSetList](
			func(s *Set) *[]*configv1.ImageDigestMirrorSet { return &s.DigestMirrorSets }, digestMirrorsDigestForm)),
		optionalKind(configv1.GroupVersion, kindOf[configv1.ImageTagMirrorSet, configv1.ImageTagMirrorSetList](
			func(s *Set) *[]*configv1.ImageTagMirrorSet { return &s.TagMirrorSets }, tagMirrorsDigestForm)),
		optionalKind(operatorv1alpha1.GroupVersion, kindOf[operatorv1alpha1.ImageContentSourcePolicy, operatorv1alpha1.ImageContentSourcePolicyList](
			func(s *Set) *[]*operatorv1alpha1.ImageContentSourcePolicy { return &s.ContentSourcePolicies }, contentSourceDigestForm)),
		optionalKind(operatorv1.GroupVersion, kindOf[operatorv1.MachineConfiguration, operatorv1.MachineConfigurationList](
			func(s *Set) *[]*operatorv1.MachineConfiguration { return &s.MachineConfigurations }, policyDigestForm)),
	}
})

func kindOf[T, L any, PT interface {
	*T
	Object
}, PL interface {
	*L
	List
}](objects func(*Set) *[]PT, digestForm func(PT) any) Kind {
	return Kind{
		Name:       reflect.TypeFor[T]().Name(),
		APIVersion: mcfgv1.GroupVersion.String(),
		New:        func() Object { return PT(new(T)) },
		NewList:    func() List { return PL(new(L)) },
		objects:    func(s *Set) objectList { return typedList[PT]{objects(s)} },
		digestForm: func(object Object) any { return digestForm(object.(PT)) },
	}
}

func optionalKind(version schema.GroupVersion, kind Kind) Kind {
	kind.APIVersion, kind.Optional = version.String(), true
	return kind
}

func generatorKind[T Object](kind Kind, generates string, generator func(T) Generator) Kind {
	kind.Generates, kind.generator = generates, func(object Object) Generator { return generator(object.(T)) }
	return kind
}

func kubeletGenerator(config *mcfgv1.KubeletConfig) Generator {
	generator := Generator{PoolSelector: &config.Spec.MachineConfigPoolSelector, ObservedGeneration: config.Status.ObservedGeneration}
	for _, c := range config.Status.Conditions {
		generator.Condition = GeneratorCondition{string(c.Type), c.Message, c.Status}
	}
	return generator
}

func runtimeGenerator(config *mcfgv1.ContainerRuntimeConfig) Generator {
	generator := Generator{PoolSelector: &config.Spec.MachineConfigPoolSelector, ObservedGeneration: config.Status.ObservedGeneration}
	for _, c := range config.Status.Conditions {
		generator.Condition = GeneratorCondition{string(c.Type), c.Message, c.Status}
	}
	return generator
}

// KindNamed looks a kind up in the table.
func KindNamed(name string) (Kind, error) {
	for _, kind := range Kinds() {
		if kind.Name == name {
			return kind, nil
		}
	}
	return Kind{}, fmt.Errorf("%s is no kind of node object", name)
}

// KindOf returns an object's entry in the table.
func KindOf(object Object) (Kind, error) { return KindNamed(KeyOf(object).Kind) }

// AsGenerator reports whether the MCO generates MachineConfigs from an object, which may be nil.
func AsGenerator(object Object) (Generator, bool) {
	if object == nil {
		return Generator{}, false
	}
	kind, err := KindOf(object)
	if err != nil || kind.generator == nil {
		return Generator{}, false
	}
	return kind.generator(object), true
}

// IsGenerator is AsGenerator for callers that need only the answer.
func IsGenerator(object Object) bool {
	_, is := AsGenerator(object)
	return is
}

// Key identifies a node object. All of them are cluster-scoped.
type Key struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (k Key) String() string { return k.Kind + " " + k.Name }

// KeyOf returns an object's key. It uses the Go type, because clients leave an object's own kind field empty.
func KeyOf(object Object) Key {
	return Key{Kind: reflect.TypeOf(object).Elem().Name(), Name: object.GetName()}
}

// PoolKey returns the key of the pool with a name.
func PoolKey(name string) Key { return Key{Kind: PoolKind, Name: name} }
