package content

import (
	"encoding/json"
	"path"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

const (
	kubeletConf = "/etc/kubernetes/kubelet.conf"
	noKubelet   = ", so the kubelet would not start"
)

// kubeletChecker checks the kubelet's settings, from a KubeletConfig or from a file.
type kubeletChecker struct {
	*reporter
	kubeletv1.KubeletConfiguration
	// locate returns the spot of a dotted key.
	locate func(key string) spot
	// platform is the release whose settings the MCO lays these over. It is nil for a file, which replaces those settings.
	platform *release.Release
}

// CheckKubeletConfig returns the mistakes in a KubeletConfig. The MCO combines no two of them, so it needs no pool.
func CheckKubeletConfig(config *mcfgv1.KubeletConfig, r release.Release) []Finding {
	k := kubeletChecker{reporter: newReporter(nil), platform: &r}
	k.locate = func(key string) spot {
		return spot{place: place{object: config, key: "spec.kubeletConfig." + key}}
	}
	// Package lint reports settings that do not decode.
	if raw := config.Spec.KubeletConfig; raw != nil && !stallsDecoder(raw.Raw) && json.Unmarshal(raw.Raw, &k.KubeletConfiguration) == nil {
		k.check()
	}
	return k.findings
}

func (k *kubeletChecker) check() {
	k.checkNumbers()
	k.checkDurations()
	k.checkChoices()
	k.checkLists()
	k.checkReservations()
	k.checkEnforcement()
	k.checkEviction()
	k.checkCPUManager()
	k.checkTopologyManager()
	k.checkMemoryManager()
	k.checkFeatureGates()
}

// at returns the spot of a key. The value tells one mistake from another.
func (k *kubeletChecker) at(key string, value any) spot {
	at := k.locate(key)
	at.evidence = key + render.Fingerprint(value)
	return at
}

// exits reports a setting with which the kubelet does not start. No working node has one, so it is refused even without a cluster.
func (k *kubeletChecker) exits(key string, value any, cause, fix string) {
	k.report(RefuseUnlessLive, kubeletSettingCheck, k.at(key, value), cause+noKubelet, fix)
}

func (c *checker) checkKubeletFile(_ *file, t *text) {
	k := kubeletChecker{reporter: c.reporter, locate: func(key string) spot {
		top, _, _ := strings.Cut(key, ".")
		return t.find(top)
	}}
	if c.decodeKubelet(t, &k.KubeletConfiguration) {
		k.check()
	}
}

// checkKubeletDropIn reads a file that has only some settings, which cannot be judged alone.
func (c *checker) checkKubeletDropIn(_ *file, t *text) {
	c.decodeKubelet(t, &kubeletv1.KubeletConfiguration{})
}

func (c *checker) decodeKubelet(t *text, into *kubeletv1.KubeletConfiguration) bool {
	// A conversion that knew the types would turn a number into text where the kubelet does not.
	data, err := yaml.YAMLToJSON([]byte(t.data))
	switch {
	case err != nil:
		c.refuse(kubeletSettingCheck, t.unparsable(lineInError(err)), "this is neither YAML nor JSON"+noKubelet, "correct it, or use a KubeletConfig")
	case stallsDecoder(data):
	case strictjson.UnmarshalCaseSensitivePreserveInts(data, into) != nil:
		c.refuse(kubeletSettingCheck, t.unparsable(0), "a value has the wrong type"+noKubelet, "use a KubeletConfig, whose check names the key")
	case into.Kind != "KubeletConfiguration" || path.Dir(into.APIVersion) != kubeletv1.GroupName:
		c.refuse(kubeletSettingCheck, t.unparsable(0), "the kind or apiVersion is missing or wrong"+noKubelet,
			"write kind: KubeletConfiguration and apiVersion: "+kubeletv1.SchemeGroupVersion.String())
	default:
		return true
	}
	return false
}

// stallsDecoder looks at the only settings that are decoded as quantities.
func stallsDecoder(settings []byte) bool {
	var quantities struct{ ReservedMemory, Logging json.RawMessage }
	return json.Unmarshal(settings, &quantities) == nil && render.HasHugeExponent(string(quantities.ReservedMemory)+string(quantities.Logging))
}

// protectsKernelDefaults reports whether the pool's kubelet has that setting. The platform turns it on, and the kubelet's own default is off.
func (c *checker) protectsKernelDefaults() bool {
	f := c.byPath[kubeletConf]
	if f == nil {
		return true
	}
	settings := struct{ ProtectKernelDefaults bool }{!f.at.isWritten()}
	generator, _ := mco.GeneratorOf(f.at.object.(*mcfgv1.MachineConfig))
	// Settings that do not decode have been reported, and leave the default.
	if t, _ := f.text(); f.at.isWritten() {
		_ = yaml.Unmarshal([]byte(t.data), &settings)
	} else if config := render.Named(c.KubeletConfigs, generator.Name); config != nil && config.Spec.KubeletConfig != nil {
		_ = json.Unmarshal(config.Spec.KubeletConfig.Raw, &settings)
	}
	return settings.ProtectKernelDefaults
}
