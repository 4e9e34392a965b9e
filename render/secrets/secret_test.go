package secrets_test

import (
	"encoding/base64"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/secrets"
)

func TestHoldsSecret(t *testing.T) {
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for text, want := range map[string]bool{
		"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----":           true,
		"PuTTY-User-Key-File-3: ssh-ed25519":                   true,
		"AGE-SECRET-KEY-1EXAMPLE":                              true,
		"PrivateKey = " + encoded(string(make([]byte, 32))):    true,
		encoded("-----BEGIN PRIVATE KEY-----"):                 true,
		encoded("-----BEGIN RSA PRIVATE KEY-----"):             true,
		encoded(" -----BEGIN RSA PRIVATE KEY-----"):            true,
		`usermod -p '$6$salt$hashhashhash' core`:               true,
		`usermod -p "\$6\$salt\$hashhashhash" core`:            true,
		`ExecStart=/bin/sh -c "echo {\"auths\": {}} > /a"`:     true,
		encoded("-----BEGIN CERTIFICATE-----"):                 false,
		"-----BEGIN PUBLIC KEY-----":                           false,
		`echo "$1$2" # PrivateKey = /etc/wireguard/key, auths`: false,
	} {
		if secrets.HoldsSecret([]byte(text)) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestOnlyAFilesOwnConfigDisclosesItsFingerprint(t *testing.T) {
	private, other := &mcfgv1.MachineConfig{}, &mcfgv1.MachineConfig{}
	private.Name, other.Name = "50-a", "60-b"
	private.Spec.Config.Raw = []byte(`{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "/etc/a", "mode": 384, "contents": {"source": "data:,1"}}]}}`)
	showing := func(config *mcfgv1.MachineConfig) *mcfgv1.MachineConfig {
		config = config.DeepCopy()
		config.Annotations = map[string]string{v1alpha1.ShowAnnotation: "/etc/a"}
		return config
	}
	for name, sources := range map[string][]*mcfgv1.MachineConfig{"own": {showing(private)}, "another": {private, showing(other)}} {
		changes, err := secrets.ChangedFiles(mcfgv1.MachineConfigSpec{}, private.Spec, sources)
		if err != nil || len(changes) != 1 || changes[0].Masked != (name == "another") {
			t.Errorf("%s: %+v, %v", name, changes, err)
		}
	}
}
