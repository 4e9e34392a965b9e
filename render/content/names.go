package content

// The names of the checks. Users write them in an annotation, so none may ever change.
const (
	registriesConfCheck = "registries-conf"
	registriesDCheck    = "registries-d"
	policyJSONCheck     = "policy-json"
	policyRejectsCheck  = "policy-rejects-release"
	storageConfCheck    = "storage-conf"
	containersConfCheck = "containers-conf"
	crioConfCheck       = "crio-conf"

	kubeletSettingCheck  = "kubelet-setting"
	kubeletEvictionCheck = "kubelet-eviction-defaults"
	milliBytesCheck      = "milli-bytes"
	kubeletSysctlCheck   = "kubelet-sysctl"
	tunedSysctlCheck     = "tuned-sysctl"

	unitSyntaxCheck   = "unit-syntax"
	unitKeyCheck      = "unit-key"
	unitLoadCheck     = "unit-load"
	unitInstallCheck  = "unit-install"
	unitMissingCheck  = "unit-missing"
	unitOrderingCheck = "unit-ordering"
	mountPathCheck    = "mount-path"

	scriptModeCheck     = "script-mode"
	scriptPathCheck     = "script-path"
	scriptShebangCheck  = "script-shebang"
	scriptLineEndsCheck = "script-line-ends"

	ignoredNameCheck    = "ignored-name"
	keyfileModeCheck    = "keyfile-mode"
	keyfileSyntaxCheck  = "keyfile-syntax"
	textEncodingCheck   = "text-encoding"
	sysctlSyntaxCheck   = "sysctl-syntax"
	sudoersCheck        = "sudoers"
	pathConflictCheck   = "path-conflict"
	filePlaceCheck      = "file-place"
	fileRewrittenCheck  = "file-rewritten"
	fileBelowMountCheck = "file-below-mount"
	decimalModeCheck    = "decimal-mode"
	kernelArgumentCheck = "kernel-argument"

	firewallCheck  = "firewall-cluster-ports"
	sshdLoginCheck = "sshd-login"
	selinuxCheck   = "selinux-disabled"
	hugepagesCheck = "hugepages-order"
)

// Names returns the name of each check.
func Names() []string {
	return []string{
		registriesConfCheck, registriesDCheck, policyJSONCheck, policyRejectsCheck, storageConfCheck, containersConfCheck, crioConfCheck,
		kubeletSettingCheck, kubeletEvictionCheck, milliBytesCheck, kubeletSysctlCheck, tunedSysctlCheck,
		unitSyntaxCheck, unitKeyCheck, unitLoadCheck, unitInstallCheck, unitMissingCheck, unitOrderingCheck, mountPathCheck,
		scriptModeCheck, scriptPathCheck, scriptShebangCheck, scriptLineEndsCheck,
		ignoredNameCheck, keyfileModeCheck, keyfileSyntaxCheck, textEncodingCheck, sysctlSyntaxCheck, sudoersCheck,
		pathConflictCheck, filePlaceCheck, fileRewrittenCheck, fileBelowMountCheck, decimalModeCheck, kernelArgumentCheck,
		firewallCheck, sshdLoginCheck, selinuxCheck, hugepagesCheck,
	}
}
