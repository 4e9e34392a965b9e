package profile

import (
	"cmp"
	"encoding/json"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
)

func (c *compiler) addKubeletConfigs() {
	if c.Kubelet == nil {
		return
	}
	spec := mcfgv1.KubeletConfigSpec{LogLevel: c.Kubelet.LogLevel}
	settings := map[string]json.RawMessage{}
	if c.Kubelet.Config != nil && json.Unmarshal(c.Kubelet.Config.Raw, &settings) != nil {
		c.refuse("spec.kubelet.config", "this is not a map", "list the kubelet's fields, such as maxPods: 250")
	}
	c.refuseMisplaced(settings)
	switch reserved := string(c.Kubelet.SystemReserved); reserved {
	case "", "null":
	case `"auto"`:
		spec.AutoSizingReserved = new(true)
	default:
		settings["systemReserved"] = c.reservations("spec.kubelet.systemReserved")
	}
	if len(settings) > 0 {
		spec.KubeletConfig = &runtime.RawExtension{Raw: c.encode("spec.kubelet", settings)}
	}
	c.trace("spec.kubeletConfig", origin{field: "spec.kubelet.config", verbatim: true})
	c.trace("spec.kubeletConfig.systemReserved", origin{field: "spec.kubelet.systemReserved", verbatim: true})
	c.trace("spec.logLevel", origin{field: "spec.kubelet.logLevel"})
	for _, t := range c.targets {
		spec.MachineConfigPoolSelector = t.poolSelector()
		c.output.Set.KubeletConfigs = append(c.output.Set.KubeletConfigs, &mcfgv1.KubeletConfig{TypeMeta: typeMeta("KubeletConfig"), ObjectMeta: c.objectMeta(t), Spec: spec})
	}
}

// refuseMisplaced finds the keys that a profile has in another place than a KubeletConfig, or not at all.
func (c *compiler) refuseMisplaced(settings map[string]json.RawMessage) {
	for _, misplaced := range []struct{ key, cause, fix string }{
		{"systemReserved", "this belongs one level up", "move it to spec.kubelet.systemReserved"},
		{"logLevel", "this belongs one level up", "move it to spec.kubelet.logLevel"},
		{"autoSizingReserved", "this belongs one level up, under another name", "set spec.kubelet.systemReserved to auto"},
		{"tlsSecurityProfile", "a profile has no such setting", "write a KubeletConfig in place of spec.kubelet"},
		{"machineConfigPoolSelector", "a profile selects its pools by its roles", "remove it"},
	} {
		if _, found := settings[misplaced.key]; found {
			c.refuse("spec.kubelet.config."+misplaced.key, misplaced.cause, misplaced.fix)
		}
	}
}

// reservations takes cpu: 1 as well as cpu: "1". The kubelet takes only text.
func (c *compiler) reservations(field string) json.RawMessage {
	var written map[string]json.RawMessage
	if json.Unmarshal(c.Kubelet.SystemReserved, &written) != nil || len(written) == 0 {
		c.refuse(field, "this is neither auto nor a map of amounts", "write auto, or for example {cpu: 500m, memory: 2Gi}")
	}
	amounts := map[string]string{}
	for name, value := range written {
		amounts[name] = strings.Trim(string(value), `"`)
	}
	return c.encode(field, amounts)
}

// CheckKubelet refuses a KubeletConfig of the profile if another one names its pool too. The MCO would use only the later one.
func (o *Output) CheckKubelet(own *mcfgv1.KubeletConfig, all []*mcfgv1.KubeletConfig) (problems render.Problems) {
	label := poolLabelPrefix + own.Labels[machineconfig.RoleLabel]
	for _, other := range all {
		selector := cmp.Or(other.Spec.MachineConfigPoolSelector, &metav1.LabelSelector{})
		if _, same := selector.MatchLabels[label]; same && other != own {
			problems = append(problems, render.Problem{
				Object: o.source, Field: "spec.kubelet",
				Cause: other.Name + " has kubelet settings for the same pool, and the MCO does not combine two",
				Fix:   "keep a pool's kubelet settings in one place, and let overlays patch them",
			})
		}
	}
	return problems
}
