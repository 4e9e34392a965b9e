package plan_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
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

func TestABrokenLiveUnitIsNotQuoted(t *testing.T) {
	for _, version := range []string{"2.2.0", "3.4.0"} {
		broken := workerConfig("50-live", `config: {ignition: {version: `+version+`}, systemd: {units: [{name: a.service, contents: "[Service] TOKEN=hush"}]}}`)
		_, err := plan.Between(smallCluster().With(setOf(broken)), render.Set{}, setOf(withFile("60-a", "data:,")))
		if err == nil || !strings.Contains(err.Error(), "invalid unit content") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestOnlyAFilesOwnConfigDisclosesItsFingerprint(t *testing.T) {
	private := withStorage("50-a", `files: [{path: /etc/a, mode: 0600, contents: {source: "data:,1"}}]`)
	for name, sources := range map[string]render.Set{
		"own":     setOf(annotated(private.DeepCopy(), v1alpha1.ShowAnnotation, "/etc/a")),
		"another": setOf(private, annotated(workerConfig("60-b", ""), v1alpha1.ShowAnnotation, "/etc/a")),
	} {
		changes, err := secrets.ChangedFiles(workerConfig("before", "").Spec, private.Spec, sources.MachineConfigs)
		if err != nil || len(changes) != 1 || changes[0].Masked != (name == "another") {
			t.Errorf("%s: %+v, %v", name, changes, err)
		}
	}
}
