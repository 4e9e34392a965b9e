package content

import (
	"maps"
	"slices"
	"time"

	"nodeperch.dev/perch/render/release"
)

// checkFeatureGates finds settings that the kubelet takes only in some releases, or only behind a feature gate that is off by default.
// It only warns, because a cluster may turn the gate on. A kubelet.conf lists its own gates, and is not checked.
func (k *kubeletChecker) checkFeatureGates() {
	if k.platform == nil {
		return
	}
	if period := k.CPUCFSQuotaPeriod; period != nil && period.Duration != 100*time.Millisecond {
		k.warn(kubeletSettingCheck, k.at("cpuCFSQuotaPeriod", period), "the kubelet does not start with another period than 100ms, unless the feature gate CustomCPUCFSQuotaPeriod is on",
			"remove it")
	}
	for _, name := range slices.Sorted(maps.Keys(k.CPUManagerPolicyOptions)) {
		if k.CPUManagerPolicy == "static" && k.isEarlyCPUOption(name) {
			k.warn(kubeletSettingCheck, k.at("cpuManagerPolicyOptions."+name, nil),
				"in this release the kubelet lacks the option, or does not start with it unless the feature gate CPUManagerPolicyAlphaOptions is on", "remove it")
		}
	}
	if k.MemorySwap.SwapBehavior == "UnlimitedSwap" && !k.isBefore(17) {
		k.warn(kubeletSettingCheck, k.at("memorySwap.swapBehavior", nil), "from OpenShift 4.17 there is no UnlimitedSwap"+noKubelet, "use LimitedSwap")
	}
}

// isEarlyCPUOption reports whether an option of the static CPU policy has not yet reached beta in the release.
func (k *kubeletChecker) isEarlyCPUOption(name string) bool {
	switch name {
	case "distribute-cpus-across-numa", "strict-cpu-reservation":
		return k.isBefore(20)
	case "prefer-align-cpus-by-uncorecache":
		return k.isBefore(21)
	}
	return name == "align-by-socket" || name == "distribute-cpus-across-cores"
}

// isBefore reports whether the release is known, and older than a minor version of OpenShift 4.
func (k *kubeletChecker) isBefore(minor int) bool {
	return k.platform.Known() && k.platform.Before(release.Release{Major: 4, Minor: minor})
}
