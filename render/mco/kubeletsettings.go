package mco

import (
	"bytes"
	"reflect"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/json"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"

	"nodeperch.dev/perch/render/fields"
)

// KubeletSettings returns the settings that the MCO reads from a KubeletConfig, and the paths of the keys that it ignores.
// The MCO decodes the settings into the kubelet's Go type, so an unknown key never reaches the generated config.
func KubeletSettings(spec mcfgv1.KubeletConfigSpec) (settings map[string]any, ignored []string) {
	if spec.KubeletConfig == nil || json.Unmarshal(spec.KubeletConfig.Raw, &settings) != nil {
		return nil, nil
	}
	ignored = fields.DropUnknown(settings, reflect.TypeFor[kubeletv1.KubeletConfiguration](), "spec.kubeletConfig")
	// The MCO finds this one setting by searching the text, so it also counts below an unknown key.
	const protect = "protectKernelDefaults"
	if _, set := settings[protect]; !set && len(ignored) > 0 && bytes.Contains(spec.KubeletConfig.Raw, []byte(`"`+protect+`":false`)) {
		settings[protect] = false
	}
	return settings, ignored
}

// keepIgnoredKeys returns a KubeletConfig with the live settings, if those differ only by keys that the MCO ignores.
// The live object may be nil.
func keepIgnoredKeys(config, live *mcfgv1.KubeletConfig) *mcfgv1.KubeletConfig {
	if live == nil {
		return config
	}
	have, ignored := KubeletSettings(live.Spec)
	if len(ignored) == 0 {
		return config
	}
	if want, _ := KubeletSettings(config.Spec); len(have)+len(want) > 0 && !reflect.DeepEqual(have, want) {
		return config
	}
	config = config.DeepCopy()
	config.Spec.KubeletConfig = live.Spec.KubeletConfig.DeepCopy()
	return config
}
