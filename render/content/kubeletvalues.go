package content

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
)

// The rules in this file are those of the kubelet's ValidateKubeletConfiguration that hold in Kubernetes 1.29 to 1.35.
// Where a number is 0 or unset, the kubelet takes its default.

func (k *kubeletChecker) checkNumbers() {
	const most = math.MaxInt32
	high := ptr.Deref(k.ImageGCHighThresholdPercent, 85)
	for _, number := range []struct {
		key              string
		value, low, high int32
	}{
		{"maxPods", k.MaxPods, 0, most},
		{"podsPerCore", k.PodsPerCore, 0, most},
		{"maxOpenFiles", int32(max(-1, min(k.MaxOpenFiles, 0))), 0, most},
		{"containerLogMaxFiles", ptr.Deref(k.ContainerLogMaxFiles, 5), 2, most},
		{"containerLogMaxWorkers", ptr.Deref(k.ContainerLogMaxWorkers, 1), 1, most},
		{"imageGCHighThresholdPercent", high, 0, 100},
		{"nodeLeaseDurationSeconds", k.NodeLeaseDurationSeconds, 0, most},
		{"nodeStatusMaxImages", ptr.Deref(k.NodeStatusMaxImages, 0), -1, most},
		{"eventBurst", k.EventBurst, 0, most},
		{"eventRecordQPS", ptr.Deref(k.EventRecordQPS, 0), 0, most},
		{"kubeAPIBurst", k.KubeAPIBurst, 0, most},
		{"kubeAPIQPS", ptr.Deref(k.KubeAPIQPS, 0), 0, most},
		{"registryBurst", k.RegistryBurst, 0, most},
		{"registryPullQPS", ptr.Deref(k.RegistryPullQPS, 0), 0, most},
		{"maxParallelImagePulls", ptr.Deref(k.MaxParallelImagePulls, 1), 1, most},
		{"oomScoreAdj", ptr.Deref(k.OOMScoreAdj, 0), -1000, 1000},
		{"iptablesDropBit", ptr.Deref(k.IPTablesDropBit, 0), 0, 31},
		{"iptablesMasqueradeBit", ptr.Deref(k.IPTablesMasqueradeBit, 0), 0, 31},
		{"port", k.Port, 0, math.MaxUint16},
		{"readOnlyPort", k.ReadOnlyPort, 0, math.MaxUint16},
		{"healthzPort", ptr.Deref(k.HealthzPort, 0), 0, math.MaxUint16},
	} {
		if want := fmt.Sprintf("%d to %d", number.low, number.high); number.value < number.low || number.value > number.high {
			k.outOfRange(number.key, number.value, strings.Replace(want, "to "+strconv.Itoa(most), "or more", 1))
		}
	}
	if low := ptr.Deref(k.ImageGCLowThresholdPercent, 80); low < 0 || low >= high {
		k.outOfRange("imageGCLowThresholdPercent", []int32{low, high}, "0 or more, and less than imageGCHighThresholdPercent (80 and 85 where unset)")
	}
	if factor := ptr.Deref(k.MemoryThrottlingFactor, 1); factor <= 0 || factor > 1 {
		k.outOfRange("memoryThrottlingFactor", factor, "more than 0, and 1 at most")
	}
	if ptr.Deref(k.SerializeImagePulls, false) && ptr.Deref(k.MaxParallelImagePulls, 1) > 1 {
		k.exits("maxParallelImagePulls", nil, "it is above 1 beside serializeImagePulls", "remove one of the two")
	}
}

func (k *kubeletChecker) outOfRange(key string, value any, want string) {
	k.exits(key, value, "the number is out of range", "make it "+want)
}

func (k *kubeletChecker) checkDurations() {
	whole, critical := k.ShutdownGracePeriod.Duration, k.ShutdownGracePeriodCriticalPods.Duration
	oldest := k.ImageMaximumGCAge.Duration
	quota := ptr.Deref(k.CPUCFSQuotaPeriod, metav1.Duration{Duration: time.Second}).Duration
	monitor := ptr.Deref(k.ContainerLogMonitorInterval, metav1.Duration{Duration: time.Minute}).Duration
	for _, duration := range []struct {
		key   string
		value time.Duration
		ok    bool
		want  string
	}{
		{"shutdownGracePeriod", whole, whole == 0 || whole >= time.Second, "0s, or 1s or more"},
		{"shutdownGracePeriodCriticalPods", critical, critical == 0 || critical >= time.Second && critical <= whole, "0s, or from 1s up to shutdownGracePeriod, of which it is a part"},
		{"imageMaximumGCAge", oldest, oldest == 0 || oldest > cmp.Or(k.ImageMinimumGCAge.Duration, 2*time.Minute), "longer than imageMinimumGCAge (2m where unset)"},
		{"cpuCFSQuotaPeriod", quota, quota >= time.Millisecond && quota <= time.Second, "1ms to 1s"},
		{"containerLogMonitorInterval", monitor, monitor >= 3*time.Second, "3s or more"},
	} {
		if !duration.ok {
			k.exits(duration.key, duration.value, "the duration is out of range", "make it "+duration.want)
		}
	}
	if len(k.ShutdownGracePeriodByPodPriority) > 0 && whole+critical > 0 {
		k.exits("shutdownGracePeriodByPodPriority", nil, "it is set beside shutdownGracePeriod", "remove one of the two")
	}
}

func (k *kubeletChecker) checkChoices() {
	k.oneOf("cpuManagerPolicy", k.CPUManagerPolicy, "none", "static")
	k.oneOf("memoryManagerPolicy", k.MemoryManagerPolicy, "None", "Static")
	k.oneOf("topologyManagerPolicy", k.TopologyManagerPolicy, "none", "best-effort", "restricted", "single-numa-node")
	k.oneOf("topologyManagerScope", k.TopologyManagerScope, "container", "pod")
	k.oneOf("hairpinMode", k.HairpinMode, "promiscuous-bridge", "hairpin-veth", "none")
	k.oneOf("tlsMinVersion", k.TLSMinVersion, "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13")
	k.oneOf("authorization.mode", string(k.Authorization.Mode), "Webhook", "AlwaysAllow")
	k.oneOf("configMapAndSecretChangeDetectionStrategy", string(k.ConfigMapAndSecretChangeDetectionStrategy), "Watch", "Cache", "Get")
	k.oneOf("memorySwap.swapBehavior", k.MemorySwap.SwapBehavior, "LimitedSwap", "NoSwap", "UnlimitedSwap")
	k.oneOf("logging.format", k.Logging.Format, "text", "json")
	// The kubelet resolves a relative path, and so cleans it, before it validates it.
	if folder := k.PodLogsDir; path.IsAbs(folder) && path.Clean(folder) != folder {
		k.exits("podLogsDir", folder, "the path is not in its shortest form", "write it like /var/log/pods, with no slash at the end")
	}
}

func (k *kubeletChecker) oneOf(key, value string, choices ...string) {
	if value != "" && !slices.Contains(choices, value) {
		k.exits(key, value, "there is no such value", render.Suggest(value, choices, "use one of "+strings.Join(choices, ", ")))
	}
}

func (k *kubeletChecker) checkLists() {
	// Kubernetes also takes the older names of two suites.
	ciphers := []string{"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305"}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		ciphers = append(ciphers, suite.Name)
	}
	for i, name := range k.TLSCipherSuites {
		if !slices.Contains(ciphers, name) {
			k.exits("tlsCipherSuites."+strconv.Itoa(i), name, "there is no such cipher suite",
				"use a name from Go's crypto/tls, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256; names from OpenSSL belong in spec.tlsSecurityProfile")
		}
	}
	for i, name := range k.AllowedUnsafeSysctls {
		if !isNamespacedSysctl(name) {
			k.exits("allowedUnsafeSysctls."+strconv.Itoa(i), name, "a pod cannot have this sysctl for itself",
				"list only kernel.shm*, kernel.msg*, kernel.sem, fs.mqueue.* and net.*, and set others on the node")
		}
	}
	for i, taint := range k.RegisterWithTaints {
		key := "registerWithTaints." + strconv.Itoa(i)
		k.oneOf(key+".effect", string(taint.Effect), "NoSchedule", "PreferNoSchedule", "NoExecute")
		if len(validation.IsQualifiedName(taint.Key))+len(validation.IsValidLabelValue(taint.Value)) > 0 {
			k.exits(key, taint, "the taint is not valid", "write its key and value as those of a label")
		}
	}
}

func isNamespacedSysctl(name string) bool {
	wellFormed := regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]$`).MatchString(name)
	// The kubelet knows the kernel's own by their whole names, with or without a star after them.
	ofKernel := regexp.MustCompile(`^kernel\.(sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?|domainname)\*?$`).MatchString(dotted(name))
	return wellFormed && (ofKernel || matchesAny(dotted(name), "fs.mqueue.*", "net.*", "user.*"))
}
