package lint

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nodeperch.dev/perch/render"
)

// What an object that Perch skips does to nodes. Each is a clause that can follow the object's name.
const (
	reboots        = "its operator reboots nodes as needed, with no canary or window"
	changesNetwork = "its operator changes the nodes' network, with no canary or window"
	setsDisruption = "it decides which changes reboot nodes, with no canary or window"
	// wraps stands for a kind that delivers other objects, and does whatever they do.
	wraps = "wraps"
)

// skippedKinds has the kinds that are node configuration although Perch does not roll them out, by API group.
var skippedKinds = sync.OnceValue(func() map[string]map[string]string {
	return map[string]map[string]string{
		mcoGroup:                   {"MachineOSConfig": reboots, "PinnedImageSet": "its operator pulls images onto nodes, with no canary or window"},
		"performance.openshift.io": {"PerformanceProfile": reboots},
		"tuned.openshift.io":       {"Tuned": reboots},
		"operator.openshift.io":    {"ImageContentSourcePolicy": reboots, "Network": reboots, "MachineConfiguration": setsDisruption},
		"config.openshift.io": {
			"APIServer": reboots, "ClusterImagePolicy": reboots, "FeatureGate": reboots, "Image": reboots, "ImageDigestMirrorSet": reboots,
			"ImagePolicy": reboots, "ImageTagMirrorSet": reboots, "Node": reboots, "Proxy": reboots,
		},
		"compliance.openshift.io": {
			"ComplianceRemediation": reboots, "ComplianceSuite": reboots, "ScanSetting": reboots, "ScanSettingBinding": reboots,
		},
		"sriovnetwork.openshift.io":         {"SriovNetworkNodePolicy": reboots, "SriovNetworkPoolConfig": reboots},
		"kataconfiguration.openshift.io":    {"KataConfig": reboots},
		"nmstate.io":                        {"NodeNetworkConfigurationPolicy": changesNetwork},
		"policy.open-cluster-management.io": {"Policy": wraps, "ConfigurationPolicy": wraps},
		"work.open-cluster-management.io":   {"ManifestWork": wraps, "ManifestWorkReplicaSet": wraps},
		"hive.openshift.io":                 {"SyncSet": wraps, "SelectorSyncSet": wraps},
		"template.openshift.io":             {"Template": wraps},
	}
})

// SkippedNodeKinds names the kinds for which MayConfigureNodes can hold.
func SkippedNodeKinds() (kinds []string) {
	for _, group := range skippedKinds() {
		kinds = slices.AppendSeq(kinds, maps.Keys(group))
	}
	return kinds
}

// MayConfigureNodes reports whether EffectOnNodes needs the manifest of an object of this type.
func MayConfigureNodes(apiVersion, kind string) bool {
	return skippedKinds()[path.Dir(apiVersion)][kind] != ""
}

// EffectOnNodes says what an object that Perch skips does to nodes. It is "" for an object that is not node configuration.
func EffectOnNodes(apiVersion, kind string, manifest map[string]any) string {
	effect := skippedKinds()[path.Dir(apiVersion)][kind]
	if effect != "" && slices.Contains(render.OptionalKinds(), kind) {
		return effect + "; to have Perch roll it out, list " + kind + " in the Rollout's spec.include, and in --include"
	}
	if effect != wraps {
		return effect
	}
	held := render.FirstOfEach(heldObjects(manifest), func(name string) string { return name })
	if len(held) == 0 {
		return ""
	}
	if len(held) > 3 {
		held = append(held[:3], "more")
	}
	return "it holds " + strings.Join(held, " and ") + ", which Perch does not roll out, so nodes may change and reboot with no canary or window"
}

func isNodeConfiguration(apiVersion, kind string) bool {
	effect := skippedKinds()[path.Dir(apiVersion)][kind]
	return IsNodeObject(apiVersion, kind) || effect != "" && effect != wraps
}

// heldObjects names the node configuration at any depth of a manifest.
func heldObjects(value any) (names []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			names = append(names, heldObjects(item)...)
		}
	case map[string]any:
		apiVersion, _ := value["apiVersion"].(string)
		if kind, _ := value["kind"].(string); isNodeConfiguration(apiVersion, kind) {
			metadata, _ := value["metadata"].(map[string]any)
			if name, _ := metadata["name"].(string); name != "" {
				return []string{kind + " " + name}
			}
			return []string{"a " + kind}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if text, isText := value[key].(string); isText && key == "object-templates-raw" {
				names = append(names, heldInTemplate(text)...)
			}
			names = append(names, heldObjects(value[key])...)
		}
	}
	return names
}

// heldInTemplate searches the Go template of a ConfigurationPolicy, which is not YAML until its controller has filled it in.
func heldInTemplate(text string) (names []string) {
	values := func(key string) [][]string {
		return regexp.MustCompile(`\b`+key+`["']?: *["']?([\w./-]+)`).FindAllStringSubmatch(text, 1000)
	}
	versions := render.FirstOfEach(values("apiVersion"), func(match []string) string { return match[1] })
	for _, kind := range values("kind") {
		if slices.ContainsFunc(versions, func(version []string) bool { return isNodeConfiguration(version[1], kind[1]) }) {
			names = append(names, "a "+kind[1])
		}
	}
	return names
}
