package lint

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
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
	checkKubeletRanges(r, kubelet)
	checkKubeletResources(r, kubelet)
	oneOf(r, kubeletField+".cpuManagerPolicy", kubelet.CPUManagerPolicy, "none", "static")
	oneOf(r, kubeletField+".memoryManagerPolicy", kubelet.MemoryManagerPolicy, "None", "Static")
	oneOf(r, kubeletField+".topologyManagerPolicy", kubelet.TopologyManagerPolicy, "none", "best-effort", "restricted", "single-numa-node")
	oneOf(r, kubeletField+".topologyManagerScope", kubelet.TopologyManagerScope, "container", "pod")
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

const noStart = ", so the kubelet would not start"

// checkKubeletRanges finds numbers that the MCO passes on unseen.
func checkKubeletRanges(r *Report, kubelet *kubeletv1.KubeletConfiguration) {
	// What is unset has the kubelet's default.
	high, low := ptr.Deref(kubelet.ImageGCHighThresholdPercent, 85), ptr.Deref(kubelet.ImageGCLowThresholdPercent, 80)
	for _, number := range []struct {
		key, want string
		ok        bool
	}{
		{"maxPods", "0 or more", kubelet.MaxPods >= 0},
		{"podsPerCore", "0 or more", kubelet.PodsPerCore >= 0},
		{"containerLogMaxFiles", "2 or more", ptr.Deref(kubelet.ContainerLogMaxFiles, 5) > 1},
		{"imageGCHighThresholdPercent", "100 or less", high <= 100},
		{"imageGCLowThresholdPercent", "0 or more, and less than imageGCHighThresholdPercent (80 and 85 where unset)", 0 <= low && low < high},
	} {
		if !number.ok {
			r.refuse(join(kubeletField, number.key), "the number is out of range"+noStart, "make it "+number.want)
		}
	}
	if cpus := kubelet.ReservedSystemCPUs; cpus != "" && !regexp.MustCompile(`^\d+(-\d+)?(,\d+(-\d+)?)*$`).MatchString(cpus) {
		r.refuse(kubeletField+".reservedSystemCPUs", "this is not a list of CPUs"+noStart, "write it like 0-3,8, with no spaces")
	}
}

func checkKubeletResources(r *Report, kubelet *kubeletv1.KubeletConfiguration) {
	if size := kubelet.ContainerLogMaxSize; size != "" && !isQuantity(size) {
		r.refuse(kubeletField+".containerLogMaxSize", "this is not a quantity"+noStart, "write "+aSize)
	}
	resources := []string{"cpu", "memory", "ephemeral-storage", "pid"}
	checkAmounts(r, "systemReserved", kubelet.SystemReserved, resources, isQuantity)
	checkAmounts(r, "kubeReserved", kubelet.KubeReserved, resources, isQuantity)
	signals := []string{
		"memory.available", "allocatableMemory.available", "pid.available", "nodefs.available", "nodefs.inodesFree",
		"imagefs.available", "imagefs.inodesFree", "containerfs.available", "containerfs.inodesFree",
	}
	checkAmounts(r, "evictionHard", kubelet.EvictionHard, signals, isThreshold)
	checkAmounts(r, "evictionSoft", kubelet.EvictionSoft, signals, isThreshold)
	for _, signal := range signals {
		threshold := kubelet.EvictionSoft[signal]
		// The kubelet takes 0% and 100% as off.
		if on := threshold != "" && threshold != "0%" && threshold != "100%"; on && kubelet.EvictionSoftGracePeriod[signal] == "" {
			r.refuse(kubeletField+".evictionSoft."+signal, "it has no grace period"+noStart, "add it to evictionSoftGracePeriod")
		}
	}
}

func checkAmounts(r *Report, key string, amounts map[string]string, names []string, valid func(string) bool) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		field := kubeletField + "." + key + "." + name
		if !slices.Contains(names, name) {
			r.refuse(field, "there is no such key"+noStart, render.Suggest(name, names, "use one of "+strings.Join(names, ", ")))
		} else if !valid(amounts[name]) {
			r.refuse(field, "this is not a valid amount"+noStart, "write "+aSize)
		}
	}
}

func isThreshold(text string) bool {
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		share, err := strconv.ParseFloat(number, 64)
		return err == nil && share >= 0 && share <= 100
	}
	return isQuantity(text)
}
