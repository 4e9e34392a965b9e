// Package render has the node objects that Perch rolls out: their kinds, sets of them, digests and problems.
// The packages below it build a set from a file tree, model the Machine Config Operator (MCO), and plan a change.
// None of them uses the network.
package render

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a node object: one of the kinds in Kinds.
type Object interface {
	metav1.Object
	runtime.Object
}

// Set is a group of node objects. Sets share their objects, so whoever changes one copies it first.
type Set struct {
	Pools          []*mcfgv1.MachineConfigPool      `json:"pools,omitempty"`
	MachineConfigs []*mcfgv1.MachineConfig          `json:"machineConfigs,omitempty"`
	KubeletConfigs []*mcfgv1.KubeletConfig          `json:"kubeletConfigs,omitempty"`
	RuntimeConfigs []*mcfgv1.ContainerRuntimeConfig `json:"runtimeConfigs,omitempty"`

	DigestMirrorSets      []*configv1.ImageDigestMirrorSet             `json:"digestMirrorSets,omitempty"`
	TagMirrorSets         []*configv1.ImageTagMirrorSet                `json:"tagMirrorSets,omitempty"`
	ContentSourcePolicies []*operatorv1alpha1.ImageContentSourcePolicy `json:"contentSourcePolicies,omitempty"`
	MachineConfigurations []*operatorv1.MachineConfiguration           `json:"machineConfigurations,omitempty"`

	// Nodes are rules, not objects: All, Len and Index leave them out.
	Nodes []NodeRule `json:"nodes,omitempty"`
}

// objectList is the part of a Set that has one kind.
type objectList interface {
	add(Object)
	len() int
	at(i int) Object
}

type typedList[T Object] struct{ objects *[]T }

func (l typedList[T]) add(object Object) { *l.objects = append(*l.objects, object.(T)) }
func (l typedList[T]) len() int          { return len(*l.objects) }
func (l typedList[T]) at(i int) Object   { return (*l.objects)[i] }

// Add appends an object. It fails for a kind that is not in the table.
func (s *Set) Add(object Object) error {
	kind, err := KindOf(object)
	if err == nil {
		kind.objects(s).add(object)
	}
	return err
}

// byKind yields every object with its kind, in the table's order.
func (s Set) byKind() iter.Seq2[Kind, Object] {
	return func(yield func(Kind, Object) bool) {
		for _, kind := range Kinds() {
			objects := kind.objects(&s)
			for i := range objects.len() {
				if !yield(kind, objects.at(i)) {
					return
				}
			}
		}
	}
}

// All yields every object, in the order to write them in.
func (s Set) All() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for _, object := range s.byKind() {
			if !yield(object) {
				return
			}
		}
	}
}

// Generators returns the objects from which the MCO generates MachineConfigs.
func (s Set) Generators() (generators []Object) {
	for _, kind := range Kinds() {
		if objects := kind.objects(&s); kind.Generates != "" {
			for i := range objects.len() {
				generators = append(generators, objects.at(i))
			}
		}
	}
	return generators
}

// Len counts the objects.
func (s Set) Len() (count int) {
	for _, kind := range Kinds() {
		count += kind.objects(&s).len()
	}
	return count
}

// Map returns the set with each object replaced by one of the same kind, or left out for nil. The node rules stay.
func (s Set) Map(replace func(Object) Object) Set {
	mapped := Set{Nodes: s.Nodes}
	for kind, object := range s.byKind() {
		if replacement := replace(object); replacement != nil {
			kind.objects(&mapped).add(replacement)
		}
	}
	return mapped
}

// Filter returns the set with only some of its objects. The node rules stay.
func (s Set) Filter(keep func(Object) bool) Set {
	return s.Map(func(object Object) Object {
		if keep(object) {
			return object
		}
		return nil
	})
}

// Plus returns the objects of both sets, with the other's node rules.
func (s Set) Plus(other Set) Set {
	sum := s.Map(func(object Object) Object { return object })
	for kind, object := range other.byKind() {
		kind.objects(&sum).add(object)
	}
	sum.Nodes = other.Nodes
	return sum
}

// Index maps each object's key to the object.
func (s Set) Index() Index {
	index := make(Index, s.Len())
	for kind, object := range s.byKind() {
		index[Key{kind.Name, object.GetName()}] = object
	}
	return index
}

// Index is the objects of a set by their keys. A key that is missing gives nil.
type Index map[Key]Object

// Keys returns the keys, by kind and then by name.
func (index Index) Keys() []Key {
	return slices.SortedFunc(maps.Keys(index), func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

// Set returns the objects, each kind sorted by name.
func (index Index) Set() (set Set) {
	keys := index.Keys()
	for _, kind := range Kinds() {
		for _, key := range keys {
			if key.Kind == kind.Name {
				kind.objects(&set).add(index[key])
			}
		}
	}
	return set
}

// Put stores an object under a key. A nil object removes the key.
func (index Index) Put(key Key, version Object) {
	if version == nil {
		delete(index, key)
		return
	}
	index[key] = version
}

// Named returns the object of a name, or nil.
func Named[T Object](objects []T, name string) T {
	var none T
	if i := slices.IndexFunc(objects, func(object T) bool { return object.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return none
}

// ByName compares objects for sorting.
func ByName[T Object](a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) }
