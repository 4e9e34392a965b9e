package content

import "nodeperch.dev/perch/api/machineconfig"

// tunedSysctls returns the sysctls that the Node Tuning Operator's stock profiles set on the nodes of a pool, with their
// values. A value is empty where it depends on the machine or the release, or is only a lower bound.
func tunedSysctls(pool string) map[string]string {
	sysctls := map[string]string{
		// The profile openshift.
		"fs.aio-max-nr":                     "",
		"kernel.pid_max":                    "",
		"net.ipv4.conf.all.arp_announce":    "2",
		"net.ipv4.neigh.default.gc_thresh1": "8192",
		"net.ipv4.neigh.default.gc_thresh2": "32768",
		"net.ipv4.neigh.default.gc_thresh3": "65536",
		"net.ipv6.neigh.default.gc_thresh1": "8192",
		"net.ipv6.neigh.default.gc_thresh2": "32768",
		"net.ipv6.neigh.default.gc_thresh3": "65536",
		"net.netfilter.nf_conntrack_max":    "1048576",
		"vm.max_map_count":                  "262144",
		// The profiles throughput-performance and virtual-guest, which it includes.
		"net.core.somaxconn":        "",
		"vm.dirty_background_ratio": "10",
		"vm.dirty_ratio":            "",
		"vm.swappiness":             "",
		// The profile network-throughput, which newer releases include on bare metal.
		"net.ipv4.tcp_notsent_lowat":         "131072",
		"net.ipv4.tcp_rmem":                  "",
		"net.ipv4.tcp_slow_start_after_idle": "0",
		"net.ipv4.tcp_wmem":                  "",
	}
	if pool != machineconfig.Master && pool != "infra" {
		// The profile openshift-node.
		sysctls["fs.inotify.max_user_instances"] = "8192"
		sysctls["fs.inotify.max_user_watches"] = "65536"
		sysctls["net.ipv4.tcp_fastopen"] = "3"
	}
	return sysctls
}
