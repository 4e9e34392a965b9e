package policy_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/policy"
)

func TestDaemonErrorShowsTheCauseAndNoFile(t *testing.T) {
	for reason, want := range map[string]string{
		"error enabling units: Created symlink /etc/a → /etc/b.\nCreated symlink /etc/c → /etc/d.\nFailed to enable unit: \"multi-user\" is not a valid unit name.\n": `error enabling units: Failed to enable unit: "multi-user" is not a valid unit name.`,
		"error running rpm-ostree kargs: exit status 1\nerror: Transaction in progress\n":                                                                             "error running rpm-ostree kargs: exit status 1 error: Transaction in progress",
		"content mismatch for file \"/etc/key\":\n-password=old\n+password=new":                                                                                       `content mismatch for file "/etc/key":`,
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{machineconfig.State: machineconfig.Degraded, machineconfig.Reason: reason}}}
		if got := policy.DaemonError(node); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRefusedConfig(t *testing.T) {
	for reason, want := range map[string]string{
		"unexpected on-disk state validating against rendered-perch-worker-26dd: missing expected kernel arguments: [nosmt]": "rendered-perch-worker-26dd",
		"unexpected on-disk state validating against registry.test:5000/os@sha256:26dd: content mismatch":                    "",
		"could not apply update: reloading crio configuration failed":                                                        "",
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{machineconfig.State: machineconfig.Degraded, machineconfig.Reason: reason}}}
		if got := policy.RefusedConfig(node); got != want {
			t.Errorf("%s: got %q, want %q", reason, got, want)
		}
	}
}
