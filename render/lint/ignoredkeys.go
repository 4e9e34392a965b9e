package lint

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/fields"
	"nodeperch.dev/perch/render/mco"
)

// WithoutIgnoredKeys returns a live object without the keys that the MCO ignores and a build would refuse, and their paths.
// Only raw JSON can hold such keys, because the API server drops unknown keys everywhere else.
func WithoutIgnoredKeys(live render.Object) (object render.Object, ignored []string) {
	object = live.DeepCopyObject().(render.Object)
	switch object := object.(type) {
	case *mcfgv1.MachineConfig:
		var config map[string]any
		if json.Unmarshal(object.Spec.Config.Raw, &config) == nil && !render.IsLaterSpec(versionOf(config)) {
			ignored = fields.DropUnknown(config, ignitionType(versionOf(config)), ignitionField)
			object.Spec.Config.Raw, _ = json.Marshal(config) // It came from JSON.
		}
	case *mcfgv1.KubeletConfig:
		var settings map[string]any
		if settings, ignored = mco.KubeletSettings(object.Spec); len(ignored) > 0 {
			object.Spec.KubeletConfig.Raw, _ = json.Marshal(settings) // They came from JSON.
		}
	}
	if len(ignored) == 0 {
		return live, nil
	}
	return object, ignored
}
