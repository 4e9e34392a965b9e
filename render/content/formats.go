package content

import (
	"path"
	"strings"

	"nodeperch.dev/perch/render/mco"
)

// format ties the paths that a program reads to the checker for their contents. A path is a pattern for path.Match, or a
// folder with a final slash, which stands for all below it.
type format struct {
	check func(*checker, *file, *text)
	paths []string
}

// formatOf returns the checker for a path, or nil. Units are not in the table, because a unit is made of several files.
func formatOf(name string) func(*checker, *file, *text) {
	for _, format := range []format{
		{(*checker).checkRegistries, []string{mco.RegistriesConf, registriesDropIns + "*.conf"}},
		{(*checker).checkSignatureLookup, []string{"/etc/containers/registries.d/*.yaml"}},
		{(*checker).checkPolicy, []string{policyJSON, "/etc/crio/policies/*.json"}},
		{(*checker).checkStorage, []string{"/etc/containers/storage.conf"}},
		{(*checker).checkContainersConf, []string{"/etc/containers/containers.conf", "/etc/containers/containers.conf.d/*.conf"}},
		{(*checker).checkCRIO, []string{crioConf, mco.CrioDropIns}},
		{(*checker).checkHook, []string{"/etc/containers/oci/hooks.d/*.json"}},
		{(*checker).checkKubeletFile, []string{kubeletConf}},
		{(*checker).checkKubeletDropIn, []string{"/etc/openshift/kubelet.conf.d/*.conf"}},
		{(*checker).checkSysctls, sysctlPaths()},
		{(*checker).checkSysctlWrites, []string{"/etc/tmpfiles.d/*.conf"}},
		{(*checker).checkUdevRules, []string{"/etc/udev/rules.d/*.rules"}},
		{(*checker).checkConnection, []string{"/etc/NetworkManager/system-connections/*"}},
		{(*checker).checkNetworkManagerConf, networkManagerPaths()},
		{(*checker).checkDispatcher, []string{dispatchers + "*", dispatchers + "pre-up.d/*", dispatchers + "pre-down.d/*"}},
		{(*checker).checkSudoers, []string{"/etc/sudoers", "/etc/sudoers.d/*"}},
		{(*checker).checkSSHD, []string{sshdConfig, sshdConfig + ".d/*.conf"}},
		{(*checker).checkSELinuxConfig, []string{"/etc/selinux/config"}},
		{(*checker).checkIPTables, []string{"/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"}},
	} {
		if matchesAny(name, format.paths...) {
			return format.check
		}
	}
	if isNFTScript(name) {
		return (*checker).checkNFTables
	}
	return nil
}

func matchesAny(name string, patterns ...string) bool {
	for _, pattern := range patterns {
		if matched, _ := path.Match(pattern, name); matched || strings.HasSuffix(pattern, "/") && strings.HasPrefix(name, pattern) {
			return true
		}
	}
	return false
}
