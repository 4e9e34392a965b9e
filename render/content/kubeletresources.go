package content

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/release"
)

const aSize = "write a quantity such as 500Mi or 10Gi, and CPU as 500m or 2"

func parseQuantity(text string) (resource.Quantity, bool) {
	if render.HasHugeExponent(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil && quantity.Sign() >= 0
}

func isQuantity(text string) bool {
	_, ok := parseQuantity(text)
	return ok
}

// checkBytes finds a size such as 500m, which is half a byte, or one without its unit.
func (r *reporter) checkBytes(at spot, size string) {
	number, isMilli := strings.CutSuffix(size, "m")
	if bytes, err := strconv.ParseFloat(number, 64); err == nil && isMilli && bytes > 0 {
		r.refuse(milliBytesCheck, at, "m stands for a thousandth of a byte", "did you mean "+number+"Mi?")
	} else if err == nil && bytes > 0 && bytes <= 8192 {
		r.warn(milliBytesCheck, at, "a number without a unit counts bytes", "add one, as in 500Mi or 2Gi")
	}
}

// CheckRuntimeConfig returns the mistakes in a ContainerRuntimeConfig that the MCO does not refuse.
func CheckRuntimeConfig(config *mcfgv1.ContainerRuntimeConfig) []Finding {
	r := newReporter(nil)
	if settings := config.Spec.ContainerRuntimeConfig; settings != nil && settings.OverlaySize != nil {
		size := settings.OverlaySize.String()
		r.checkBytes(spot{place: place{object: config, key: "spec.containerRuntimeConfig.overlaySize"}, evidence: size}, size)
	}
	return r.findings
}

func (k *kubeletChecker) checkReservations() {
	resources := []string{"cpu", "memory", "ephemeral-storage", "pid"}
	k.checkAmounts("systemReserved", k.SystemReserved, resources, isQuantity, aSize)
	k.checkAmounts("kubeReserved", k.KubeReserved, resources, isQuantity, aSize)
	if size := k.ContainerLogMaxSize; size != "" && !isQuantity(size) {
		k.exits("containerLogMaxSize", size, "this is not a quantity", aSize)
	}
	k.checkBytes(k.at("containerLogMaxSize", k.ContainerLogMaxSize), k.ContainerLogMaxSize)
	if cpus := k.ReservedSystemCPUs; cpus != "" && !isCPUList(cpus) {
		k.exits("reservedSystemCPUs", cpus, "this is not a list of CPUs", "write it like 0-3,8, with no spaces")
	}
}

func isCPUList(text string) bool {
	return regexp.MustCompile(`^\d+(-\d+)?(,\d+(-\d+)?)*$`).MatchString(text) && !slices.ContainsFunc(strings.Split(text, ","), func(cpus string) bool {
		low, high, isRange := strings.Cut(cpus, "-")
		from, _ := strconv.Atoi(low)
		to, _ := strconv.Atoi(high)
		return isRange && from > to
	})
}

func (k *kubeletChecker) checkAmounts(key string, amounts map[string]string, names []string, valid func(string) bool, fix string) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		switch key, amount := key+"."+name, amounts[name]; {
		case !slices.Contains(names, name):
			k.exits(key, nil, "there is no such key", render.Suggest(name, names, "use one of "+strings.Join(names, ", ")))
		case !valid(amount):
			k.exits(key, amount, "this is not a valid amount", fix)
		case isQuantity(amount) && matchesAny(name, "memory", "ephemeral-storage", "*emory.available", "*fs.available"):
			k.checkBytes(k.at(key, amount), amount)
		}
	}
}

func (k *kubeletChecker) checkEnforcement() {
	const key = "enforceNodeAllocatable"
	for i, enforced := range k.EnforceNodeAllocatable {
		key := key + "." + strconv.Itoa(i)
		k.oneOf(key, enforced, "pods", "none", "system-reserved", "kube-reserved", "system-reserved-compressible", "kube-reserved-compressible")
		switch {
		case enforced == "none" && len(k.EnforceNodeAllocatable) > 1:
			k.exits(key, nil, "none stands beside other entries", "remove it")
		case strings.HasPrefix(enforced, "kube-reserved") && k.KubeReservedCgroup == "":
			k.exits(key, enforced, "it needs a kubeReservedCgroup", "set one, or remove this")
		case strings.HasPrefix(enforced, "system-reserved") && k.SystemReservedCgroup == "":
			k.checkSystemEnforcement(key)
		}
	}
	// From OpenShift 4.22, the MCO drops systemReservedCgroup where CPUs are reserved.
	dropped := k.platform != nil && k.platform.Has(release.ComparesReservedCgroup)
	if k.ReservedSystemCPUs != "" && (k.KubeReservedCgroup != "" || k.SystemReservedCgroup != "" && !dropped) {
		k.exits("reservedSystemCPUs", nil, "it is set beside systemReservedCgroup or kubeReservedCgroup", "remove one of the two")
	}
}

// checkSystemEnforcement is for settings without a systemReservedCgroup, which only the platform of OpenShift 4.22 and later supplies.
func (k *kubeletChecker) checkSystemEnforcement(key string) {
	const cause, fix = "it needs a systemReservedCgroup", "set systemReservedCgroup: /system.slice"
	switch {
	case k.platform == nil || !k.platform.Has(release.ComparesReservedCgroup):
		k.exits(key, nil, cause, fix)
	case !k.platform.Known():
		k.warn(kubeletSettingCheck, k.at(key, nil), "before OpenShift 4.22 "+cause+noKubelet, fix)
	}
}

func (k *kubeletChecker) checkEviction() {
	signals := []string{
		"memory.available", "allocatableMemory.available", "pid.available", "nodefs.available", "nodefs.inodesFree",
		"imagefs.available", "imagefs.inodesFree", "containerfs.available", "containerfs.inodesFree",
	}
	const aThreshold = "write a quantity above 0, such as 500Mi, or a share such as 10%"
	k.checkAmounts("evictionHard", k.EvictionHard, signals, isThreshold, aThreshold)
	k.checkAmounts("evictionSoft", k.EvictionSoft, signals, isThreshold, aThreshold)
	k.checkAmounts("evictionMinimumReclaim", k.EvictionMinimumReclaim, signals, func(text string) bool {
		return isQuantity(text) || isThreshold(text) && strings.Trim(text, "0.") != "%"
	}, aThreshold)
	k.checkAmounts("evictionSoftGracePeriod", k.EvictionSoftGracePeriod, signals, func(text string) bool {
		period, err := time.ParseDuration(text)
		return err == nil && period >= 0
	}, "write a duration such as 90s")
	for _, signal := range signals {
		// The kubelet takes 0% and 100% as off.
		if threshold := k.EvictionSoft[signal]; threshold != "" && threshold != "0%" && threshold != "100%" && k.EvictionSoftGracePeriod[signal] == "" {
			k.exits("evictionSoft."+signal, nil, "it has no grace period", "add it to evictionSoftGracePeriod")
		}
	}
	missing := slices.DeleteFunc([]string{"memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available"}, func(signal string) bool {
		return k.EvictionHard[signal] != ""
	})
	if len(k.EvictionHard) > 0 && len(missing) > 0 && !k.mergesEvictionDefaults() {
		k.warn(kubeletEvictionCheck, k.at("evictionHard", nil), "the kubelet drops its default thresholds for "+strings.Join(missing, ", ")+", and so never evicts pods for those",
			"list them too, or set mergeDefaultEvictionSettings: true on OpenShift 4.20 and later")
	}
}

func (k *kubeletChecker) mergesEvictionDefaults() bool {
	return ptr.Deref(k.MergeDefaultEvictionSettings, false) && (k.platform == nil || k.platform.Has(release.MergesEvictionDefaults))
}

func isThreshold(text string) bool {
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		share, err := strconv.ParseFloat(number, 64)
		return err == nil && share >= 0 && share <= 100
	}
	quantity, ok := parseQuantity(text)
	return ok && !quantity.IsZero()
}
