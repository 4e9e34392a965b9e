package cli_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/cli"
	"nodeperch.dev/perch/internal/sandbox"
)

func TestImportAdoptAndPlanOnALiveCluster(t *testing.T) {
	s, err := sandbox.Start(t.Context(), sandbox.Options{NoDisks: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Stop() })
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const role = "machineconfiguration.openshift.io/role: worker"
	for _, manifest := range []string{
		`{metadata: {name: 50-argo, labels: {` + role + `}, annotations: {argocd.argoproj.io/sync-options: "Prune=confirm,Validate=false",
		    argocd.argoproj.io/tracking-id: "site:machineconfiguration.openshift.io/MachineConfig:gitops/50-argo"}},
		  spec: {kernelArguments: [audit=1], config: {ignition: {version: 2.2.0}, systemd: {units: [{name: a.service, enabled: true, contents: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"}]},
		    storage: {files: [{filesystem: root, path: /etc/motd, mode: 420, contents: {source: "data:,hello%0A"}}]}}}}`,
		`{metadata: {name: 50-flux, labels: {` + role + `, kustomize.toolkit.fluxcd.io/name: site, kustomize.toolkit.fluxcd.io/namespace: flux}},
		  spec: {kernelArguments: [quiet]}}`,
		`{metadata: {name: 50-key, labels: {` + role + `}},
		  spec: {config: {ignition: {version: 3.2.0}, storage: {files: [{path: /etc/key, mode: 384, contents: {source: "data:,x"}}]}}}}`,
	} {
		var config mcfgv1.MachineConfig
		check(yaml.Unmarshal([]byte(manifest), &config))
		check(s.Client.Create(t.Context(), &config))
	}
	dir := filepath.Join(t.TempDir(), "nodes")
	expect := func(succeeds bool, want string, args ...string) {
		t.Helper()
		out, err := outputOf(t, append(args, dir, "--kubeconfig", s.Kubeconfig)...)
		if (err == nil) != succeeds || !strings.Contains(string(out), want) || strings.Contains(string(out), "50-key") {
			t.Fatalf("perch %v: %v; want %q, and nothing of 50-key, in:\n%s", args, err, want, out)
		}
	}
	motd := filepath.Join(dir, "machineconfigs/50-argo/files/etc/motd")

	expect(true, "imported MachineConfig 50-argo\nimported MachineConfig 50-flux\n", "import")
	expect(false, "", "import")
	expect(true, "managed by Argo CD application site", "plan")
	expect(true, "/etc/kubernetes/kubelet.conf", "render", "--pool", "worker")

	check(os.WriteFile(motd, []byte("bye\n"), 0o600))
	expect(false, "-hello\n    +bye", "adopt", "--rollout", "nodes")
	check(os.WriteFile(motd, []byte("hello\n"), 0o600))
	expect(true, "adopted MachineConfig 50-flux from Flux Kustomization flux/site\nNo changes.\n", "adopt", "--rollout", "nodes")

	for name, want := range map[string][2]string{
		"50-argo": {"argocd.argoproj.io/sync-options", "Validate=false,Prune=false,Delete=false"},
		"50-flux": {"kustomize.toolkit.fluxcd.io/prune", "disabled"},
	} {
		var live mcfgv1.MachineConfig
		check(s.Client.Get(t.Context(), client.ObjectKey{Name: name}, &live))
		if live.Annotations[want[0]] != want[1] || live.Labels[v1alpha1.OwnerLabel] != "nodes" || live.Generation != 1 {
			t.Errorf("%s after adoption: %+v", name, live.ObjectMeta)
		}
	}

	check(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [machineconfigs/50-argo.yaml]"), 0o600))
	expect(true, "nodes reboot for the change to kernelArguments\n  removed MachineConfig 50-flux", "plan", "--rollout", "nodes")
}

func TestAdoptNamesWhatTheOldToolKeeps(t *testing.T) {
	s, err := sandbox.Start(t.Context(), sandbox.Options{NoDisks: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Stop() })
	const (
		tracked = `annotations: {argocd.argoproj.io/tracking-id: "site:machineconfiguration.openshift.io/MachineConfig:gitops/NAME"}`
		role    = "machineconfiguration.openshift.io/role: worker"
		private = `spec: {config: {ignition: {version: 3.2.0}, storage: {files: [{path: /etc/NAME, mode: 384, contents: {source: "data:,x"}}]}}}`
	)
	for name, manifest := range map[string]string{
		"99-arbiter-ssh": `{metadata: {name: NAME, labels: {` + role + `}, ` + tracked + `}, spec: {kernelArguments: [quiet]}}`,
		"50-bond":        `{metadata: {name: NAME, labels: {` + role + `}, ` + tracked + `}, ` + private + `}`,
		"50-labelled":    `{metadata: {name: NAME, labels: {` + role + `, app.kubernetes.io/instance: site}}, ` + private + `}`,
		"50-by-hand":     `{metadata: {name: NAME, labels: {` + role + `, app.kubernetes.io/instance: other}}, ` + private + `}`,
	} {
		var config mcfgv1.MachineConfig
		if err := errors.Join(yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "NAME", name)), &config), s.Client.Create(t.Context(), &config)); err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Join(t.TempDir(), "nodes")
	expect := func(succeeds bool, want, owner string, args ...string) {
		t.Helper()
		var out strings.Builder
		command := cli.NewCommand()
		command.SetArgs(append(args, dir, "--kubeconfig", s.Kubeconfig))
		command.SetOut(&out)
		command.SetErr(&out)
		err := command.ExecuteContext(t.Context())
		const kept = " stays with Argo CD application site, which may delete it"
		if said := fmt.Sprint(out.String(), err); (err == nil) != succeeds || !strings.Contains(said, want) ||
			!strings.Contains(said, "50-bond"+kept) || !strings.Contains(said, "50-labelled"+kept) || strings.Count(said, "stays with") != 2 {
			t.Fatalf("perch %v: want %q and two warnings in:\n%s", args, want, said)
		}
		var live mcfgv1.MachineConfig
		if err := s.Client.Get(t.Context(), client.ObjectKey{Name: "99-arbiter-ssh"}, &live); err != nil || live.Labels[v1alpha1.OwnerLabel] != owner {
			t.Fatalf("after perch %v: %v, the labels are %v", args, err, live.Labels)
		}
	}
	expect(true, "imported MachineConfig 99-arbiter-ssh", "", "import")
	expect(false, "nothing was adopted", "", "adopt", "--rollout", "nodes")
	expect(true, "adopted MachineConfig 99-arbiter-ssh", "nodes", "adopt", "--rollout", "nodes", "--partial")
}
