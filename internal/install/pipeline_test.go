package install_test

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

const quietKernel = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 99-quiet
  labels: {machineconfiguration.openshift.io/role: worker}
spec:
  kernelArguments: [quiet]
`

func (f fixture) installsPipeline() {
	repo, err := gitserver.Start(f.Context(), f.TempDir())
	must(f.T, err)
	defer repo.Stop()
	_, err = repo.Push(f.Context(), "Be quiet", gitserver.Files{"prod/quiet.yaml": quietKernel, "broken/a.yaml": "kind: ["})
	must(f.T, err)
	role := map[string]string{machineconfig.RoleLabel: machineconfig.Worker}
	f.create(&mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: "00-worker", Labels: role}})
	f.create(&mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: machineconfig.Worker}, Spec: mcfgv1.MachineConfigPoolSpec{
		MachineConfigSelector: &metav1.LabelSelector{MatchLabels: role},
		NodeSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.NodeRolePrefix + machineconfig.Worker: ""}},
	}})

	f.wantText(f.fails("install", "--url", repo.URL, "--path", "broken"), "broken/a.yaml")
	f.wantText(f.fails("install", "--url", repo.URL, "--path", "prod", "--branch", "absent"), "absent")
	f.wantText(f.fails("install", "--url", repo.URL, "--path", "prod", "--secret", "git-auth"), "Secret git-auth")
	if out := f.succeeds("uninstall"); out != "Perch is off this cluster. Nodes and their configuration are as they were.\n" {
		f.Errorf("a refused install left something behind:\n%s", out)
	}

	f.wantText(f.succeeds("install", "--url", repo.URL, "--path", "prod"), "99-quiet", "nodes reboot for the change to kernelArguments", "Rollout/perch-system/nodes created")
	f.wantText(f.succeeds("install", "--url", repo.URL, "--path", "./prod/"), "Rollout/perch-system/nodes unchanged")
	f.wantText(f.fails("install", "--url", repo.URL, "--path", "test"), "another source or path")
	f.wantText(f.fails("install", "--url", repo.URL+"2", "--path", "prod"), "another URL")
	f.wantText(f.fails("install", "--url", repo.URL, "--path", "prod", "--secret", "git-auth"), "its secretRef is not git-auth")
	f.wantText(f.fails("install", "--url", repo.URL, "--path", "prod", "--sparse-checkout", "prod"), "another sparseCheckout")
	f.wantText(f.fails("install", "--guard", "wroker"), "did you mean worker?")
	f.wantText(f.fails("install", "--guard", "worker", "--name", "nodes"), "does not guard pool worker")
	f.wantText(f.succeeds("install", "--guard", "worker, worker"), "Rollout/perch-system/guard created")
	f.wantText(f.succeeds("install", "--guard", "worker"), "Rollout/perch-system/guard unchanged")
	f.wantText(f.fails("install", "--guard", "worker", "--name", "second"), "the Rollout guard guards pool worker already")
	guarded := &v1alpha1.Rollout{ObjectMeta: named("guard")}
	must(f.T, f.Client.Status().Patch(f.Context(), guarded, merge(`{"status": {"guarded": [{"name": "worker", "config": "rendered-worker-old",
		"pending": {"since": "2027-03-01T12:00:00Z", "disruption": "Reboot", "sources": [{"object": "MachineConfig 60-theirs", "action": "added"}]}}]}}`)))
	f.wantText(f.succeeds("install", "--url", repo.URL, "--path", "prod"), "others have changed pool worker (MachineConfig 60-theirs added)")
	must(f.T, f.Client.Status().Patch(f.Context(), guarded, merge(`{"status": {"guarded": null}}`)))
	if guard := (&v1alpha1.Rollout{ObjectMeta: named("guard")}); !f.exists(guard) || !guard.Spec.OnlyGuards() || guard.Spec.Guard.Settle != "2m" {
		f.Errorf("got the spec %+v, want only a guard", guard.Spec)
	}
	rollout, repository := &v1alpha1.Rollout{ObjectMeta: named("nodes")}, &v1alpha1.GitRepository{ObjectMeta: named("nodes")}
	if !f.exists(rollout) || !f.exists(repository) || rollout.Spec.Path != "prod" || string(repository.Spec.URL) != repo.URL {
		f.Errorf("got the path %q of %q", rollout.Spec.Path, repository.Spec.URL)
	}
}
