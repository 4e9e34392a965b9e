package render

import (
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// OptionalKinds names the kinds that a Rollout takes from Git only if its spec.include lists them.
func OptionalKinds() (names []string) {
	for _, kind := range Kinds() {
		if kind.Optional {
			names = append(names, kind.Name)
		}
	}
	return names
}

// IsTaken reports whether a Rollout with this spec.include takes objects of the kind from Git.
func (k Kind) IsTaken(include []v1alpha1.IncludedKind) bool {
	return !k.Optional || slices.Contains(include, v1alpha1.IncludedKind(k.Name))
}

// IsTaken is Kind.IsTaken for an object's kind.
func IsTaken(object Object, include []v1alpha1.IncludedKind) bool {
	kind, err := KindOf(object)
	return err == nil && kind.IsTaken(include)
}

// Taken returns the set without the objects of optional kinds that are not included.
func (s Set) Taken(include []v1alpha1.IncludedKind) Set {
	return s.Filter(func(object Object) bool { return IsTaken(object, include) })
}

// IsMirrorSet reports whether an object, which may be nil, is of one of the three kinds that name mirrors of image registries.
func IsMirrorSet(object Object) bool {
	switch object.(type) {
	case *configv1.ImageDigestMirrorSet, *configv1.ImageTagMirrorSet, *operatorv1alpha1.ImageContentSourcePolicy:
		return true
	}
	return false
}

// MirrorSets returns the objects for which IsMirrorSet holds.
func (s Set) MirrorSets() []Object {
	return slices.Collect(Set{DigestMirrorSets: s.DigestMirrorSets, TagMirrorSets: s.TagMirrorSets, ContentSourcePolicies: s.ContentSourcePolicies}.All())
}

// PolicyKey returns the key of the cluster's one MachineConfiguration, which holds the node disruption policy.
func PolicyKey() Key { return Key{Kind: "MachineConfiguration", Name: "cluster"} }

// PolicyObject returns the MachineConfiguration with PolicyKey, or nil.
func (s Set) PolicyObject() *operatorv1.MachineConfiguration {
	return Named(s.MachineConfigurations, PolicyKey().Name)
}
