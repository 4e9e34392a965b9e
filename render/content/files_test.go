package content

import (
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

func TestPaths(t *testing.T) {
	mount := enabled("var-mnt-a.mount", "[Mount]|What=/dev/sdb|Where=/var/mnt/a|[Install]|WantedBy=multi-user.target")
	tryExamples(t, map[string]example{
		"sound":                is("", plain("/etc/a", ""), plain("/etc/ab/c", ""), plain("/usr/local/bin/a", ""), plain("/opt/a", "")),
		"below a file":         is("refuse path-conflict", plain("/etc/a", ""), plain("/etc/a/b/c", "")),
		"below it by a link":   is("refuse path-conflict", plain("/opt/a", ""), plain("/var/opt/a/b", "")),
		"one file, two names":  is("refuse path-conflict", plain("/opt/a", "1"), plain("/var/opt/a", "2")),
		"below a unit":         is("refuse path-conflict ~ a.service.d", runs("/bin/true"), plain(unitFolder+"/a.service/b.conf", "")),
		"a folder of the OS":   is("refuse path-conflict", plain("/etc/sysctl.d", "")),
		"below a file of it":   is("refuse path-conflict", plain("/etc/chrony.conf/a", "")),
		"read-only":            is("refuse file-place", plain("/usr/bin/a", "")),
		"in memory":            is("refuse file-place", plain("/run/a", "")),
		"in memory by a link":  is("refuse file-place", plain("/var/run/a", "")),
		"a new folder in /":    is("warn file-place", plain("/data/a", "")),
		"hosts":                is("refuse file-rewritten", plain("/etc/hosts", "")),
		"resolv.conf":          is("refuse file-rewritten", plain("/etc/resolv.conf", "")),
		"resolv.conf, let be":  is("", plain("/etc/resolv.conf", ""), plain("/etc/NetworkManager/conf.d/a.conf", lines("[main]|dns = none"))),
		"audit.rules":          is("warn file-rewritten", plain("/etc/audit/audit.rules", "")),
		"below a new mount":    is("refuse file-below-mount", mount, plain("/mnt/a/b", "")),
		"perhaps copied there": is("warn file-below-mount", mount, plain("/mnt/a/b", ""), runs("/usr/bin/cp -a /var/mnt/a /var/b")),
	})
}

func TestWhatTheNodesHaveBefore(t *testing.T) {
	mount := enabled("var-a.mount", "[Mount]|What=/dev/sdb|Where=/var/a|[Install]|WantedBy=multi-user.target")
	for name, test := range map[string]struct {
		before part
		after  example
	}{
		"a file becomes a folder": {plain("/etc/a", ""), is("refuse path-conflict", plain("/etc/a/b", ""))},
		"a folder becomes a file": {plain("/etc/a/b", ""), is("refuse path-conflict", plain("/etc/a", ""))},
		"the mount is there":      {mount, is("warn file-below-mount", mount, plain("/var/a/b", ""))},
	} {
		t.Run(name, func(t *testing.T) {
			pool := poolOf(t, test.after.parts...)
			pool.Earlier = new(poolOf(t, test.before).Merged.Ignition)
			expect(t, Check(pool), test.after.want)
		})
	}
}

func TestDecimalModes(t *testing.T) {
	for _, mode := range []int{100, 111, 200, 400, 440, 444, 500, 510} {
		expect(t, Check(poolOf(t, withMode("/etc/a", mode, ""))), "refuse decimal-mode ~ did you mean 0")
	}
	for _, mode := range []int{0, 0o200, 0o400, 0o440, 0o444, 0o500, 0o540, 0o550, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o666, 0o700, 0o711, 0o744, 0o750, 0o755, 0o770, 0o775, 0o777} {
		expect(t, Check(poolOf(t, withMode("/etc/a", mode, ""))), "")
	}
}

func TestScripts(t *testing.T) {
	const script, sound = "/usr/local/bin/a", "#!/bin/sh\ntrue\n"
	onlyMode := func(mode int) part {
		return func(_ *mcfgv1.MachineConfigSpec, config *ign.Config) {
			config.Storage.Files = []ign.File{{Node: ign.Node{Path: script}, FileEmbedded1: ign.FileEmbedded1{Mode: &mode}}}
		}
	}
	tryExamples(t, map[string]example{
		"sound":                   is("", withMode(script, 0o700, sound), runs(script)),
		"a binary":                is("", withMode(script, 0o755, "\x7fELF"), runs(script)),
		"not executable":          is("refuse script-mode", plain(script, sound), runs(script+" --password "+secret)),
		"by its other name":       is("refuse script-mode", plain(script, sound), runs(`+"/var/usrlocal/bin/a"`)),
		"by the search path":      is("refuse script-mode", plain(script, sound), runs("a")),
		"by sh -c":                is("refuse script-mode", plain(script, sound), runs("/bin/sh -c '"+script+" x'")),
		"by bash with options":    is("refuse script-mode", plain(script, sound), runs("/bin/bash -euo pipefail -c "+script)),
		"by wrappers":             is("refuse script-mode", plain(script, sound), runs("/usr/bin/env -i A=1 timeout 60 "+script)),
		"read through a wrapper":  is("", plain(script, sound), runs("/usr/bin/timeout 60 bash -e "+script)),
		"by exec":                 is("refuse script-mode", plain(script, sound), runs("/bin/sh -c 'exec "+script+"; true'")),
		"by a later command":      is("warn script-mode", plain(script, sound), runs("/bin/sh -c 'sleep 1 && "+script+"'")),
		"read by a later command": is("", plain(script, sound), runs("/bin/sh -c 'sleep 1; . "+script+"; bash "+script+"'")),
		"by flock and taskset":    is("refuse script-mode", plain(script, sound), runs("/bin/flock -w 5 /run/a taskset -c 0-1 "+script)),
		"locked by flock":         is("", plain(script, sound), runs("/bin/flock -n "+script+" /bin/true")),
		"by a dispatcher":         is("warn script-mode", plain(script, sound), withMode(dispatchers+"a", 0o755, lines("#!/bin/sh|if true; then "+script+"; fi|"+script))),
		"by another user":         is("warn script-mode", withMode(script, 0o750, sound), runs(script), dropIn("a.service", "[Service]|User=core")),
		"by root for that user":   is("", withMode(script, 0o700, sound), runs("+"+script), dropIn("a.service", "[Service]|User=core")),
		"executable, for Python":  is("warn script-line-ends:1", withMode(script, 0o755, "#!/bin/python3\r\n"), runs("/bin/python3 -u "+script)),
		"a wrapper alone":         is("", runs("/usr/bin/env")),
		"by udev":                 is("refuse script-mode ~ 99-a.rules", plain(script, sound), plain("/etc/udev/rules.d/99-a.rules", `ACTION=="add", RUN+="`+script+` %k"`)),
		"by udev, without #!":     is("refuse script-shebang:1", withMode(script, 0o755, "true"), plain("/etc/udev/rules.d/a.rules", `PROGRAM=="`+script+`"`)),
		"by udev, with a shell":   is("", plain(script, sound), plain("/etc/udev/rules.d/a.rules", `RUN+="/bin/sh `+script+`"`)),
		"in another folder":       is("warn script-path:2 ~ did you mean "+script, withMode(script+".sh", 0o755, sound), runs("/usr/bin/a.sh")),
		"copied to that folder":   is("", withMode(script+".sh", 0o755, sound), runs("/var/a.sh"), dropIn("a.service", "[Service]|ExecStartPre=cp "+script+".sh /var")),
		"#! without a path":       is("refuse script-shebang:1", withMode(script, 0o755, "#!bash\n"), runs(script)),
		"CRLF after options":      is("refuse script-line-ends:1", plain(script, "true\r\n"), runs("/bin/bash -x "+script)),
		"from a drop-in":          is("refuse script-mode", plain(script, sound), dropIn("kubelet.service", "[Service]|ExecStartPre="+script)),
		"allowed to fail":         is("warn script-mode", plain(script, sound), runs("-"+script)),
		"made executable later":   is("", plain(script, sound), onlyMode(0o755), runs(script)),
		"made plain later":        is("refuse script-mode ~ MachineConfig 001: spec.config.storage.files.0.mode", withMode(script, 0o755, sound), onlyMode(0o644), runs(script)),
		"no longer run":           is("", plain(script, sound), runs(script), dropIn("a.service", "[Service]|ExecStart=|ExecStart=/bin/true")),
		"given to a shell":        is("", plain(script, "true\n"), runs("/bin/bash "+script)),
		"no #!":                   is("refuse script-shebang:1", withMode(script, 0o755, "\n"+sound), runs(script)),
		"no #!, and not run":      is("", withMode(script, 0o755, "true\n")),
		"a BOM":                   is("refuse script-shebang:1", withMode(script, 0o755, byteOrderMark+sound), runs(script)),
		"CRLF":                    is("refuse script-line-ends:1", withMode(script, 0o755, "#!/bin/sh\r\n")),
		"CRLF for a shell":        is("refuse script-line-ends:1", plain(script, "true\r\n"), runs("/bin/bash "+script)),
		"CRLF for Python":         is("warn script-line-ends:1", plain(script, "#!/bin/python3\r\n"), runs("/bin/python3 "+script)),
		"a dispatcher":            is("", withMode(dispatchers+"a", 0o755, sound)),
		"one without #!":          is("warn script-shebang:1", withMode(dispatchers+"pre-up.d/a", 0o755, "true")),
		"one that is plain":       is("refuse script-mode", plain(dispatchers+"a", sound)),
		"one that all can write":  is("refuse script-mode", withMode(dispatchers+"a", 0o777, sound)),
		"one that is turned off":  is("", plain(dispatchers+"a", "")),
	})
}

func TestIgnoredFiles(t *testing.T) {
	const connections, keyfile = "/etc/NetworkManager/system-connections/", "[connection]\nid=a\n"
	tryExamples(t, map[string]example{
		"sound names":             is("", plain("/etc/sudoers.d/ops", ""), plain("/etc/udev/rules.d/a.rules", ""), plain("/etc/modprobe.d/a.conf", "")),
		"sudo":                    is("warn ignored-name", plain("/etc/sudoers.d/ops.conf", "")),
		"udev":                    is("warn ignored-name ~ .rules", plain("/etc/udev/rules.d/a.rule", "")),
		"sysctl":                  is("warn ignored-name", plain("/etc/sysctl.d/99-a", "kernel.panic=1")),
		"a subfolder":             is("warn ignored-name ~ directly", plain("/etc/sysctl.d/site/a.conf", "")),
		"a hidden file":           is("warn ignored-name", plain("/etc/udev/rules.d/.a.rules", "")),
		"a BOM for sshd":          is("refuse text-encoding:1 ~ sshd does not start", plain(sshdConfig+".d/a.conf", byteOrderMark+lines("# a|MaxAuthTries 3"))),
		"a BOM before a comment":  is("warn text-encoding:1", plain("/etc/sysctl.d/a.conf", byteOrderMark+lines("# a|a.b = 1"))),
		"UTF-16":                  is("refuse text-encoding:1 ~ UTF-16", plain("/etc/sysctl.d/a.conf", "\xff\xfea\x00\n\x00")),
		"no-wait.d":               is("warn ignored-name", withMode(dispatchers+"no-wait.d/a", 0o755, "#!/bin/sh")),
		"lines of sysctl.d":       is("warn sysctl-syntax:3, warn sysctl-syntax:4", plain("/etc/sysctl.d/a.conf", lines("a.b = 1|-a.c|a.d: "+secret+"|sysctl -w a.e=1"))),
		"journald":                is("warn ignored-name", plain("/etc/systemd/journald.conf.d/a.cfg", "")),
		"a drop-in":               is("warn ignored-name", plain(unitFolder+"/crio.service.d/a", "")),
		"a folder without a type": is("warn ignored-name ~ crio.service.d", plain(unitFolder+"/crio.d/a.conf", "")),
		"nmstate for br-ex":       is("warn ignored-name ~ .yml", plain("/etc/nmstate/openshift/cluster.yaml", "")),
		"a unit":                  is("warn ignored-name", plain(unitFolder+"/a.servce", "[Service]")),
		"an environment file":     is("", plain(unitFolder+"/crio.service.d/env", ""), dropIn("crio.service", "[Service]|EnvironmentFile="+unitFolder+"/crio.service.d/env")),
		"a private keyfile":       is("", withMode(connections+"a.nmconnection", 0o600, keyfile)),
		"a readable one":          is("refuse keyfile-mode ~ 0600", withMode(connections+"a", 0o640, keyfile)),
		"a certificate":           is("", plain(connections+"ca.pem", "-----BEGIN")),
		"a broken keyfile":        is("refuse keyfile-syntax:3", withMode(connections+"a.nmconnection", 0o600, keyfile+secret)),
		"a conf without group":    is("refuse keyfile-syntax:1", plain("/etc/NetworkManager/conf.d/a.conf", "dns=none")),
		"a rule for sudo":         is("refuse sudoers:2", plain("/etc/sudoers.d/a", lines("# a|ops ALL=(ALL) NOPASSWD ALL"))),
	})
}

func TestLockOuts(t *testing.T) {
	tryExamples(t, map[string]example{
		"sshd with Include":        is("", plain(sshdConfig, lines("include /etc/ssh/sshd_config.d/*.conf|AllowUsers ops|AllowUsers core@192.0.2.*"))),
		"sshd without":             is("warn sshd-login", plain(sshdConfig, lines("#Include /etc/ssh/sshd_config.d/*.conf"))),
		"sshd that finds keys":     is("", plain(sshdConfig, "AuthorizedKeysFile .ssh/authorized_keys.d/ignition")),
		"core not allowed":         is("warn sshd-login:1", plain(sshdConfig+".d/a.conf", "AllowUsers ops")),
		"core's group allowed":     is("", plain(sshdConfig+".d/a.conf", "AllowGroups ops wheel")),
		"its groups left out":      is("warn sshd-login:1", plain(sshdConfig+".d/a.conf", "AllowGroups ops")),
		"core denied":              is("warn sshd-login:1, warn sshd-login:2", plain(sshdConfig+".d/a.conf", lines("DenyUsers c*|DenyGroups wheel"))),
		"no keys":                  is("warn sshd-login:1", plain(sshdConfig+".d/a.conf", "PubkeyAuthentication no")),
		"only for some":            is("", plain(sshdConfig+".d/a.conf", lines("Match Address 192.0.2.0/24|PubkeyAuthentication no|AllowUsers ops"))),
		"rules in any folder":      is("warn firewall-cluster-ports:1", plain("/etc/site/a.nft", "flush ruleset")),
		"rules for a shell":        is("warn firewall-cluster-ports:1", plain("/etc/a.sh", "iptables -A INPUT -p tcp --dport 10250 -j DROP"), runs("/bin/sh /etc/a.sh")),
		"single quotes":            is("warn kernel-argument", kernel("a='b "+secret+"'", "c='d'")),
		"spaces around =":          is("warn kernel-argument", kernel("audit = 1")),
		"sound arguments":          is("", kernel("console=ttyS0,115200n8", "a=1 b=2", `c="d"`, "8250.nr_uarts=1", "enforcing=0", "quiet", "3")),
		"a quoted space":           is("refuse kernel-argument", kernel(`a="b `+secret+`"`)),
		"an open quote":            is("warn kernel-argument", kernel(`a="b`)),
		"a cut console":            is("refuse kernel-argument ~ kernelArguments.1", kernel("console=ttyS0", "115200n8")),
		"a cut list of CPUs":       is("refuse kernel-argument", kernel("isolcpus=1", "3")),
		"SELinux off":              is("warn selinux-disabled", kernel("audit=1 selinux=0")),
		"SELinux off in a file":    is("warn selinux-disabled:1", plain("/etc/selinux/config", "SELINUX=disabled")),
		"pairs of huge pages":      is("", kernel("default_hugepagesz=1G", "hugepagesz=1G", "hugepages=8"), kernel("hugepagesz=2M hugepages=9")),
		"the default size first":   is("", kernel("hugepages=9", "hugepagesz=1G", "hugepages=8")),
		"two counts":               is("warn hugepages-order", kernel("hugepagesz=1G", "hugepages=8"), kernel("hugepages=9")),
		"and another default":      is("warn hugepages-order", kernel("hugepages=8", "hugepagesz=1G", "default_hugepagesz=2M")),
		"and the same default":     is("", kernel("hugepages=8", "hugepagesz=1G", "default_hugepagesz=1G")),
		"a runlevel":               is("", kernel("loglevel=7", "3")),
		"SELinux off in quotes":    is("warn selinux-disabled", kernel(`selinux="0"`)),
		"an Include of one file":   is("warn sshd-login", plain(sshdConfig, "Include /etc/ssh/sshd_config.d/50-redhat.conf")),
		"an Include for one user":  is("warn sshd-login", plain(sshdConfig, lines("Match User a|Include /etc/ssh/sshd_config.d/*.conf"))),
		"an Include for all again": is("", plain(sshdConfig, lines("Match User a|Match all|Include sshd_config.d/*.conf"))),
		"the count first":          is("warn hugepages-order", kernel("hugepages=8", "hugepagesz=1G")),
	})
}

func TestSysctlsThatCommandsSet(t *testing.T) {
	script := func(text string) part { return withMode("/usr/local/bin/a", 0o755, "#!/bin/sh\n"+text) }
	tryExamples(t, map[string]example{
		"sysctl in a script": is("warn kubelet-sysctl:2", script(`sysctl -w "vm.overcommit_memory=0"`)),
		"the right value":    is("", script("sysctl -w vm.overcommit_memory=1")),
		"a longer name":      is("", script("echo 1 > /proc/sys/kernel/panic_on_warn")),
		"only read":          is("", script("cat /proc/sys/kernel/panic")),
		"echo -n":            is("warn kubelet-sysctl:2", script("echo -n 1 >> /proc/sys/vm/panic_on_oom")),
		"tee":                is("warn kubelet-sysctl:2", script("echo 1 | tee /proc/sys/vm/panic_on_oom")),
		"a unit's shell":     is("warn kubelet-sysctl:2", runs("/bin/sh -c 'echo 0 >/proc/sys/kernel/panic'")),
		"tmpfiles.d":         is("warn kubelet-sysctl:1", plain("/etc/tmpfiles.d/a.conf", "w /proc/sys/vm/panic_on_oom - - - - 1")),
	})
}
