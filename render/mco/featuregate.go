package mco

import (
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/api/features"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// WithFeatureGates returns the set without the objects whose feature gate is off.
func (c *Cluster) WithFeatureGates(s render.Set) render.Set {
	gated := s.Filter(func(object render.Object) bool { return c.disabledFeatureGate(object) == "" })
	all, open := s.Index(), gated.Index()
	// A profile's node rules go with its MachineConfig.
	gated.Nodes = slices.DeleteFunc(slices.Clone(s.Nodes), func(rule render.NodeRule) bool {
		key := render.Key{Kind: render.MachineConfigKind, Name: rule.Profile}
		return all[key] != nil && open[key] == nil
	})
	return gated
}

// FeatureGateNotes names the objects that WithFeatureGates leaves out.
func (c *Cluster) FeatureGateNotes(s render.Set) []string {
	var notes []string
	for object := range s.All() {
		if gate := c.disabledFeatureGate(object); gate != "" {
			notes = append(notes, fmt.Sprintf("%s is left out while the feature gate %s is off", render.KeyOf(object), gate))
		}
	}
	return notes
}

func (c *Cluster) disabledFeatureGate(object render.Object) string {
	if gate := object.GetAnnotations()[v1alpha1.FeatureGateAnnotation]; gate != "" && !c.Enables(gate) {
		return gate
	}
	return ""
}

// Enables reports whether a feature gate is on: by the FeatureGate's status, else its custom list, else its feature set.
func (c *Cluster) Enables(gate string) bool {
	if c.FeatureGate == nil {
		return false
	}
	name := configv1.FeatureGateName(gate)
	status, known := c.featureGateStatus()
	switch attributes := (configv1.FeatureGateAttributes{Name: name}); {
	case slices.Contains(status.Enabled, attributes):
		return true
	case slices.Contains(status.Disabled, attributes):
		return false
	}
	set := c.FeatureGate.Spec.FeatureSet
	if custom := c.FeatureGate.Spec.CustomNoUpgrade; custom != nil && slices.Contains(slices.Concat(custom.Enabled, custom.Disabled), name) {
		return !slices.Contains(custom.Disabled, name)
	}
	if set == configv1.CustomNoUpgrade {
		set = configv1.Default
	}
	return !known && slices.ContainsFunc(features.FeatureSets(4, features.SelfManaged, set).Enabled,
		func(feature features.FeatureGateDescription) bool { return feature.FeatureGateAttributes.Name == name })
}

// featureGateStatus returns the gates of the release that the MCO runs. After an upgrade, status lists older ones too.
func (c *Cluster) featureGateStatus() (configv1.FeatureGateDetails, bool) {
	releases := c.FeatureGate.Status.FeatureGates
	if len(releases) == 0 {
		return configv1.FeatureGateDetails{}, false
	}
	running := slices.IndexFunc(releases, func(release configv1.FeatureGateDetails) bool {
		return c.ControllerConfig != nil && release.Version == c.ControllerConfig.Annotations[machineconfig.ReleaseAnnotation]
	})
	return releases[max(running, 0)], true
}
