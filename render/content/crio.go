package content

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"nodeperch.dev/perch/render/mco"
)

const crioConf = "/etc/crio/crio.conf"

// crioConfig holds the settings of crio.conf(5) whose values CRI-O checks when it starts.
type crioConfig struct {
	Crio struct{ Runtime crioRuntime }
}

type crioRuntime struct {
	LogLevel      string   `toml:"log_level"`
	LogSizeMax    *int64   `toml:"log_size_max"`
	CgroupManager string   `toml:"cgroup_manager"`
	Default       string   `toml:"default_runtime"`
	Ulimits       []string `toml:"default_ulimits"`
	Sysctls       []string `toml:"default_sysctls"`
	Capabilities  []string `toml:"default_capabilities"`
	// The names of runtimes and workloads are the user's, so their types are checked here and not by crioKeys.
	Runtimes map[string]struct {
		Path        string   `toml:"runtime_path"`
		Annotations []string `toml:"allowed_annotations"`
		MonitorEnv  []string `toml:"monitor_env"`
		MinMemory   string   `toml:"container_min_memory"`
		NoDevices   bool     `toml:"privileged_without_host_devices"`
		PullsImages bool     `toml:"runtime_pull_image"`
	}
	Workloads map[string]struct {
		Annotations []string `toml:"allowed_annotations"`
		Resources   struct {
			CPUShares, CPUQuota, CPUPeriod, CPULimit int64
			CPUSet                                   string
		}
	}
}

func crioKeys() map[string]string {
	return tomlKeys(map[string]string{
		"crio String": "root runroot imagestore storage_driver log_dir version_file version_file_persist clean_shutdown_file",
		"crio Array":  "storage_option",
		"crio Bool":   "internal_wipe internal_repair",

		"crio.api String":  "listen stream_address stream_port stream_tls_cert stream_tls_key stream_tls_ca stream_idle_timeout",
		"crio.api Integer": "grpc_max_send_msg_size grpc_max_recv_msg_size",
		"crio.api Bool":    "stream_enable_tls",

		"crio.runtime String": `default_runtime decryption_keys_path conmon conmon_cgroup seccomp_profile apparmor_profile blockio_config_file
			irqbalance_config_file irqbalance_config_restore_file rdt_config_file cgroup_manager default_mounts_file container_exits_dir
			container_attach_socket_dir bind_mount_prefix uid_mappings gid_mappings log_level log_filter namespaces_dir pinns_path
			separate_pull_cgroup infra_ctr_cpuset shared_cpuset timezone`,
		"crio.runtime Bool": `no_pivot selinux log_to_journald drop_infra_ctr read_only add_inheritable_capabilities blockio_reload
			device_ownership_from_security_context enable_criu_support enable_pod_events hostnetwork_disable_selinux disable_hostport_mapping`,
		"crio.runtime Integer": "pids_limit log_size_max ctr_stop_timeout minimum_mappable_uid minimum_mappable_gid",
		"crio.runtime Array": `conmon_env hooks_dir default_capabilities default_env default_sysctls default_ulimits allowed_devices
			additional_devices cdi_spec_dirs absent_mount_sources_to_reject`,

		"crio.image String": `default_transport global_auth_file pause_image pause_image_auth_file pause_command signature_policy
			signature_policy_dir image_volumes big_files_temporary_dir`,
		"crio.image Array": "pinned_images insecure_registries",
		"crio.image Bool":  "auto_reload_registries",

		"crio.network String": "cni_default_network network_dir plugin_dir",
		"crio.network Array":  "plugin_dirs",

		"crio.metrics String":  "metrics_host metrics_socket metrics_cert metrics_key",
		"crio.metrics Integer": "metrics_port",
		"crio.metrics Bool":    "enable_metrics",
		"crio.metrics Array":   "metrics_collectors",

		"crio.nri String": "nri_listen nri_plugin_dir nri_plugin_config_dir",
		"crio.nri Bool":   "enable_nri nri_disable_connections",

		"crio.tracing String":  "tracing_endpoint",
		"crio.tracing Integer": "tracing_sampling_rate_per_million",
		"crio.tracing Bool":    "enable_tracing",

		"crio.stats Integer": "stats_collection_period collection_period",
		"crio.stats Array":   "included_pod_metrics",
	})
}

// checkCRIO reads crio.conf or a drop-in. CRI-O reads every file below the folder of drop-ins, whatever its name.
func (c *checker) checkCRIO(f *file, t *text) {
	var conf crioConfig
	if !c.decodeTOML(t, tomlFormat{crioConfCheck, noCRIO, crioKeys()}, &conf) || f.Path == crioConf {
		return // The platform's own drop-in overrides most values of crio.conf.
	}
	runtime := conf.Crio.Runtime
	flaws := runtime.flaws()
	defined := slices.Contains([]string{"", "crun", "runc"}, runtime.Default)
	if len(flaws) == 0 && defined {
		return
	}
	// CRI-O checks values only after it has read all drop-ins, so a later one can mend them.
	for _, other := range c.filesMatching(mco.CrioDropIns) {
		if text, _ := other.text(); !nestsDeeply(text.data) {
			meta, _ := toml.Decode(text.data, &struct{}{})
			defined = defined || meta.IsDefined("crio", "runtime", "runtimes", runtime.Default)
			flaws = slices.DeleteFunc(flaws, func(found flaw) bool { return other.Path > f.Path && meta.IsDefined("crio", "runtime", found.word) })
		}
	}
	c.refuseFlaws(crioConfCheck, t, noCRIO, flaws)
	if !defined {
		c.warn(crioConfCheck, t.find("default_runtime"), "no drop-in of this pool defines the default runtime, and without one "+noCRIO,
			"use crun or runc, or add a table for it below [crio.runtime.runtimes]")
	}
}

// checkHook reads a file of oci-hooks(5).
func (c *checker) checkHook(_ *file, t *text) {
	if !json.Valid([]byte(t.data)) {
		c.warn(crioConfCheck, t.unparsable(0), "this is not JSON, so CRI-O cannot load the hook, and is likely not to start",
			"look for a missing or extra comma, a comment, or a byte order mark")
	}
}

func (r crioRuntime) flaws() (flaws []flaw) {
	if !slices.Contains([]string{"", "fatal", "panic", "error", "warn", "warning", "info", "debug", "trace"}, strings.ToLower(r.LogLevel)) {
		flaws = append(flaws, flaw{"log_level", "there is no such log level", "use error, warn, info, debug or trace"})
	}
	if r.LogSizeMax != nil && *r.LogSizeMax >= 0 && *r.LogSizeMax < 8192 {
		flaws = append(flaws, flaw{"log_size_max", "log_size_max is below 8192 bytes", "raise it, or write -1 for no limit"})
	}
	if !slices.Contains([]string{"", "systemd", "cgroupfs"}, r.CgroupManager) {
		flaws = append(flaws, flaw{"cgroup_manager", "there is no such cgroup manager", "remove it; the platform uses systemd"})
	}
	if !all(r.Ulimits, isUlimit) {
		flaws = append(flaws, flaw{"default_ulimits", "an entry of default_ulimits is not valid", "write it like nofile=1024:2048, with the lower limit first and -1 for none"})
	}
	if !all(r.Capabilities, isCapability) {
		flaws = append(flaws, flaw{"default_capabilities", "an entry of default_capabilities is no capability", "write it like NET_RAW, without CAP_"})
	}
	if slices.ContainsFunc(r.Sysctls, func(sysctl string) bool { return sysctl != "" && !strings.Contains(sysctl, "=") }) {
		flaws = append(flaws, flaw{"default_sysctls", "an entry of default_sysctls has no value", "write it as name=value"})
	}
	return flaws
}

func all(values []string, valid func(string) bool) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !valid(value) })
}

func isUlimit(text string) bool {
	const names = "core|cpu|data|fsize|locks|memlock|msgqueue|nice|nofile|nproc|rss|rtprio|rttime|sigpending|stack"
	found := regexp.MustCompile(`^(?:` + names + `)=([-+]?\d+)(?::([-+]?\d+))?$`).FindStringSubmatch(text)
	if found == nil {
		return false
	}
	soft, softErr := strconv.ParseInt(found[1], 10, 64)
	hard, hardErr := strconv.ParseInt(cmp.Or(found[2], found[1]), 10, 64)
	return softErr == nil && hardErr == nil && (hard == -1 || soft != -1 && soft <= hard)
}

// isCapability takes a name of capabilities(7) in either case. CRI-O puts CAP_ before it, even if it starts with that.
func isCapability(name string) bool {
	return slices.Contains(strings.Fields(`AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE
		DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE
		NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT
		SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM`), strings.ToUpper(name))
}
