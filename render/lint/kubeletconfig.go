package lint

import (
	"cmp"
	"reflect"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"
)

const kubeletField = "spec.kubeletConfig"

func checkKubeletShape(r *Report, settings map[string]any) {
	shape{report: r, levels: around(r), anyCase: true}.check(settings, reflect.TypeFor[kubeletv1.KubeletConfiguration](), kubeletField)
}

func checkKubeletConfig(r *Report, object *mcfgv1.KubeletConfig, settings map[string]any) {
	checkPoolSelector(r, object.Spec.MachineConfigPoolSelector)
	if level := ptr.Deref(object.Spec.LogLevel, 0); level < 0 || level > 10 {
		r.refuse("spec.logLevel", "the level is out of range", "use 0 to 10")
	}
	checkTLSProfile(r, ptr.Deref(object.Spec.TLSSecurityProfile, configv1.TLSSecurityProfile{}))

	kubelet := &kubeletv1.KubeletConfiguration{}
	decode(r, settings, kubelet)
	if len(kubelet.SystemReserved) > 0 && ptr.Deref(object.Spec.AutoSizingReserved, false) {
		r.refuse("spec.autoSizingReserved", "the MCO refuses it beside kubeletConfig.systemReserved", "remove one of the two")
	}
	checkPlatformSettings(r, kubelet)
}

func checkTLSProfile(r *Report, profile configv1.TLSSecurityProfile) {
	const field = "spec.tlsSecurityProfile"
	oneOf(r, field+".type", profile.Type, "Old", "Intermediate", "Modern", "Custom")
	if profile.Custom != nil {
		oneOf(r, field+".custom.minTLSVersion", cmp.Or(profile.Custom.MinTLSVersion, "none"), "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13")
	}
}

// checkPlatformSettings finds what the MCO of every release lets nobody set.
func checkPlatformSettings(r *Report, kubelet *kubeletv1.KubeletConfiguration) {
	for _, setting := range []struct {
		key string
		set bool
	}{
		{"cgroupDriver", kubelet.CgroupDriver != ""},
		{"clusterDNS", len(kubelet.ClusterDNS) > 0},
		{"clusterDomain", kubelet.ClusterDomain != ""},
		{"featureGates", len(kubelet.FeatureGates) > 0},
		{"staticPodPath", kubelet.StaticPodPath != ""},
	} {
		if setting.set {
			r.refuse(join(kubeletField, setting.key), "the platform sets this, and the MCO refuses a KubeletConfig that does", "remove it")
		}
	}
}
