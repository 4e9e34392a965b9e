package content

import (
	"testing"

	"nodeperch.dev/perch/render/release"
)

func TestKubeletSettings(t *testing.T) {
	const exits, static = "refuse kubelet-setting", "memoryManagerPolicy: Static, reservedMemory: [{numaNode: 0, limits: {memory: 1124Mi}}]"
	const numa = "topologyManagerPolicy: restricted, topologyManagerPolicyOptions: "
	for settings, want := range map[string]string{
		"maxPods: 500, systemReserved: {cpu: 500m, memory: 2Gi}":                       "",
		"memoryManagerPolicy: Static":                                                  exits + " ~ needs reservedMemory",
		static:                                                                         "",
		static + ", systemReserved: {memory: 1Gi}":                                     "",
		static + ", systemReserved: {memory: 2Gi}":                                     exits + " ~ 2148Mi",
		static + ", kubeReserved: {memory: 2Gi}":                                       "warn kubelet-setting",
		"cpuManagerPolicy: Static":                                                     exits + " ~ did you mean static?",
		"cpuManagerPolicyOptions: {full-pcpus-only: 'true'}":                           exits,
		"cpuManagerPolicy: static, cpuManagerPolicyOptions: {full-pcpus-only: 'true'}": "",
		"cpuManagerPolicy: static, cpuManagerPolicyOptions: {full-pcpu-only: 'true'}":  exits,
		"cpuManagerPolicy: static, systemReserved: {cpu: '0'}":                         exits,
		"topologyManagerPolicy: restricted, topologyManagerPolicyOptions: {a: b}":      exits,
		"allowedUnsafeSysctls: ['kernel.msg*', net/core/somaxconn, 'net.*']":           "",
		"allowedUnsafeSysctls: [net.core.somaxconn, vm.swappiness]":                    exits + " ~ allowedUnsafeSysctls.1",
		"allowedUnsafeSysctls: ['kernel.*']":                                           exits,
		"evictionHard: {memory.available: 1Gi}":                                        "warn kubelet-eviction-defaults",
		"evictionHard: {memory.available: 1Gi}, mergeDefaultEvictionSettings: true":    "",
		"allowedUnsafeSysctls: [kernel.sem, kernel.shmmax, kernel.semmni]":             exits + " ~ allowedUnsafeSysctls.2",
		numa + "{max-allowable-numa-nodes: '8', prefer-closest-numa-nodes: 'true'}":    "",
		numa + "{max-allowable-numa-nodes: '4'}":                                       exits,
		numa + "{prefer-closest-numa-nodes: 'yes'}":                                    exits,
		"evictionMinimumReclaim: {memory.available: 0Mi, nodefs.available: '10%'}":     "",
		"evictionMinimumReclaim: {nodefs.available: '0%'}":                             exits,
		"podLogsDir: /var/log/pods/":                                                   exits,
		"cpuCFSQuotaPeriod: 100ms":                                                     "",
		"cpuCFSQuotaPeriod: 10ms":                                                      "warn kubelet-setting ~ feature gate",
		"evictionSoft: {memory.available: 1Gi}":                                        exits,
		"evictionSoftGracePeriod: {memory.available: '90'}":                            exits,
		"systemReserved: {memory: 500m}":                                               "refuse milli-bytes ~ did you mean 500Mi?",
		"containerLogMaxSize: 50m":                                                     "refuse milli-bytes",
		"kubeReserved: {memory: '512'}":                                                "warn milli-bytes",
		"systemReserved: {cpu: '1e-999999999'}":                                        exits,
		"enforceNodeAllocatable: [pods, system-reserved]":                              "warn kubelet-setting ~ before OpenShift 4.22",
	} {
		t.Run(settings, func(t *testing.T) { expect(t, kubeletFindings(t, settings, release.Release{}), want) })
	}
}

func TestKubeletSettingsByRelease(t *testing.T) {
	const enforced, merged = "enforceNodeAllocatable: [system-reserved]", "evictionHard: {memory.available: 1Gi}, mergeDefaultEvictionSettings: true"
	expect(t, kubeletFindings(t, enforced, release.Oldest()), "refuse kubelet-setting")
	expect(t, kubeletFindings(t, enforced, release.Newest()), "")
	expect(t, kubeletFindings(t, merged, release.Oldest()), "warn kubelet-eviction-defaults")
	const strict, swap = "cpuManagerPolicy: static, cpuManagerPolicyOptions: {strict-cpu-reservation: 'true'}", "memorySwap: {swapBehavior: UnlimitedSwap}"
	expect(t, kubeletFindings(t, strict, release.Oldest()), "warn kubelet-setting")
	expect(t, kubeletFindings(t, strict, release.Newest()), "")
	expect(t, kubeletFindings(t, swap, release.Oldest()), "")
	expect(t, kubeletFindings(t, swap, release.Newest()), "warn kubelet-setting")
}

func TestKubeletFilesAndSysctls(t *testing.T) {
	const head = "kind: KubeletConfiguration|apiVersion: kubelet.config.k8s.io/v1beta1|"
	sysctl := func(name, text string) part { return plain("/etc/sysctl.d/"+name+".conf", lines(text)) }
	tryExamples(t, map[string]example{
		"a setting in a file":    is("refuse kubelet-setting:3", plain(kubeletConf, lines(head+"maxPods: -1"))),
		"a wrong type":           is("refuse kubelet-setting", plain(kubeletConf, lines(head+"maxPods: "+secret))),
		"a drop-in with no kind": is("refuse kubelet-setting", plain("/etc/openshift/kubelet.conf.d/a.conf", "maxPods: 1")),
		"the pinned values":      is("", sysctl("99", "vm.overcommit_memory = 0x1|kernel.panic=10 # a|; kernel.panic=0|kernel.panic_on_warn=1")),
		"another value":          is("refuse kubelet-sysctl:2", sysctl("99", "|vm.overcommit_memory = 0")),
		"with slashes":           is("refuse kubelet-sysctl:1", plain("/etc/sysctl.conf", "-kernel/keys/root_maxkeys\t=\t5\r\n")),
		"by a pattern":           is("warn kubelet-sysctl:1", sysctl("99", "vm.panic_on_* = 1")),
		"before the kubelet's":   is("warn kubelet-sysctl:1", sysctl("10", "kernel.panic = 0")),
		"set back later":         is("", sysctl("98", "kernel.panic = 0"), sysctl("99", "kernel.panic = 10")),
		"not protected":          is("", sysctl("99", "kernel.panic = 0"), plain(kubeletConf, lines(head))),
		"on the command line":    is("warn kubelet-sysctl", kernel("sysctl.kernel.panic=0")),
		"by a unit":              is("warn kubelet-sysctl:2", runs("/usr/sbin/sysctl -w kernel.panic=0")),
		"TuneD's own value":      is("", sysctl("99", "vm.max_map_count = 262144|# vm.swappiness = 1")),
		"one that TuneD sets":    is("warn tuned-sysctl:1", sysctl("99", "vm.max_map_count = 1")),
	})
}

func TestTuneDSetsLessOnMasters(t *testing.T) {
	pool := poolOf(t, plain("/etc/sysctl.d/a.conf", lines("fs/inotify/max_user_watches = 1|-vm.swappiness = 1")))
	expect(t, Check(pool), "warn tuned-sysctl:1, warn tuned-sysctl:2")
	pool.Name = "master"
	expect(t, Check(pool), "warn tuned-sysctl:2")
}
