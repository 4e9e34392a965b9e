package render_test

import (
	"encoding/json"
	"testing"

	"nodeperch.dev/perch/render"
)

// Statuses hold digests, so a changed value here would make an upgrade forget failures and end a rollback.
func TestDigestsAreThoseOfTheFirstRelease(t *testing.T) {
	config := func(spec string) string {
		return `{"machineConfigs": [{"metadata": {"name": "50-a", "labels": {"machineconfiguration.openshift.io/role": "worker"}}, "spec": ` + spec + `}]}`
	}
	for _, test := range []struct{ want, set string }{
		{"38e0b9de817f645c", `{}`},
		{"287458f42b2ce927", config(`{"kernelArguments": ["nosmt"], "extensions": ["usbguard"], "kernelType": "realtime", "osImageURL": "os", "fips": true}`)},
		{"25de683faae1209c", config(`{"config": {"ignition": {"version": "2.2.0"}, "storage": {"files": [
			{"filesystem": "root", "path": "/etc/a", "mode": 420, "contents": {"source": "data:,a%3Cb"}}]}}}`)},
		{"723985d0e00759fa", config(`{"config": {"ignition": {"version": "3.4.0"},
			"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["key"], "passwordHash": "x"}]},
			"systemd": {"units": [{"name": "a.service", "enabled": false, "contents": "[Unit]\n# <a> & b\n", "dropins": [{"name": "a.conf", "contents": "[Unit]\n"}]}]},
			"storage": {"files": [{"path": "/etc/b", "user": {"name": "core"}, "contents": {"source": "data:;base64,Yg=="}}]}}}`)},
		{"e6ff1e1790629735", config(`{"config": {"ignition": {"version": "3.5.0"}, "storage": {
			"directories": [{"path": "/var/a", "mode": 493}], "links": [{"path": "/etc/l", "target": "/var/a"}],
			"disks": [{"device": "/dev/sdb", "partitions": [{"number": 1, "sizeMiB": 0}]}],
			"luks": [{"name": "l", "device": "/dev/sdb1", "clevis": {"tpm2": true}}],
			"filesystems": [{"device": "/dev/mapper/l", "format": "xfs"}]}}}`)},
		{"7e6a60fe86386001", `{"pools": [{"metadata": {"name": "infra", "annotations": {"nodeperch.dev/irreversible": "true"}},
			"spec": {"paused": true, "maxUnavailable": "10%", "nodeSelector": {"matchLabels": {"a": "b"}}, "osImageStream": {"name": "rhel-10"}}}]}`},
		{"22ffc21bfcd7c9e1", `{"kubeletConfigs": [{"metadata": {"name": "k"}, "spec": {"logLevel": 4, "machineConfigPoolSelector": {},
			"tlsSecurityProfile": {"type": "Custom", "custom": {"ciphers": ["A"], "minTLSVersion": "VersionTLS12"}}, "kubeletConfig": {"podPidsLimit": 4096, "maxPods": 300}}}]}`},
		{"42791f051548bf7f", `{"runtimeConfigs": [{"metadata": {"name": "r"}, "spec": {"containerRuntimeConfig": {"pidsLimit": 2048, "overlaySize": "8G", "logLevel": "warn"}}}]}`},
		{"88d238b37292a1a5", `{"nodes": [{"profile": "p", "role": "worker", "selector": {"matchLabels": {"a": "b"}}, "labels": {"c": "d"}, "taints": [{"key": "e", "effect": "NoSchedule"}]}]}`},
	} {
		var set render.Set
		if err := json.Unmarshal([]byte(test.set), &set); err != nil {
			t.Fatal(err)
		}
		if got := render.Digest(set); got != test.want {
			t.Errorf("got %s, want %s for %s", got, test.want, test.set)
		}
	}
}
