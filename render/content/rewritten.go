package content

import "strings"

// checkRewritten finds a file that something else on the node writes. The MCO's daemon compares each of its files with the
// config, and a node with a difference takes no further config, not even the one that removes the file.
func (c *checker) checkRewritten(f *file) {
	name := realPath(f.Path)
	for _, rewritten := range []struct {
		path, writer, fix string
		certain           bool
	}{
		{"/etc/hosts", "the DNS operator", "put the names in DNS, or let a unit append them to the file", true},
		{"/etc/resolv.conf", "NetworkManager", "set the name servers in /etc/NetworkManager/conf.d, or set dns=none there", true},
		{"/etc/node-sizing.env", "kubelet-auto-node-size.service", "set systemReserved or autoSizingReserved in a KubeletConfig", true},
		{"/etc/machine-config-daemon/currentconfig", "the MCO", "remove it", true},
		{"/etc/pki/ca-trust/extracted/", "update-ca-trust", "put the certificate in /etc/pki/ca-trust/source/anchors", false},
		{"/etc/audit/audit.rules", "augenrules", "put the rules in /etc/audit/rules.d", false},
		{"/etc/docker/certs.d/", "the image registry operator", "use additionalTrustedCA in the cluster's Image object", false},
		{"/etc/systemd/system/*.service.d/20-nodenet.conf", "nodeip-configuration.service", "use a drop-in whose name sorts later", false},
		{"/var/lib/kubelet/kubeconfig", "the kubelet", "remove it", false},
		{"/var/home/core/.ssh/authorized_keys.d/ignition", "the MCO", "list the keys under passwd.users", false},
		{"/etc/passwd", "systemd-sysusers", "add users in /etc/sysusers.d", false},
		{"/etc/group", "systemd-sysusers", "add groups in /etc/sysusers.d", false},
		{"/etc/shadow", "the MCO", "set passwordHash under passwd.users", false},
	} {
		if !matchesAny(name, rewritten.path) || rewritten.writer == "NetworkManager" && c.leavesResolvConf() {
			continue
		}
		verb := " may rewrite"
		if rewritten.certain {
			verb = " rewrites"
		}
		c.report(refusalIf(rewritten.certain), fileRewrittenCheck, f.pathSpot(),
			rewritten.writer+verb+" this file, and the MCO then finds drift and leaves the node Degraded", rewritten.fix)
	}
}

// leavesResolvConf reports whether NetworkManager is told not to write /etc/resolv.conf.
func (c *checker) leavesResolvConf() bool {
	for _, f := range c.filesMatching(networkManagerPaths()...) {
		if !f.at.isWritten() {
			continue // Where the platform says so, a script of its own writes the file.
		}
		t, _ := f.text()
		for l := range t.lines("#") {
			if setting := strings.Join(strings.Fields(l.text), ""); setting == "dns=none" || setting == "rc-manager=unmanaged" || setting == "rc-manager=none" {
				return true
			}
		}
	}
	return false
}
