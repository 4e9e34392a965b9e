package install_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/cli"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"perch": func() { os.Exit(cli.Main()) }})
}

// TestOnACluster shares one API server. Its parts follow one installation through its life, in order.
func TestOnACluster(t *testing.T) {
	plane, err := controlplane.Start(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })

	f := fixture{t, plane}
	f.succeeds("uninstall") // The control plane comes with Perch's manifests.
	f.finishDeletingNamespaces()
	f.succeeds("install", "--image", image)

	for _, part := range []struct {
		name string
		run  func(fixture)
	}{
		{"the controller's pod is restricted", fixture.controllerIsRestricted},
		{"an upgrade keeps the image", fixture.upgradeKeepsImage},
		{"an upgrade keeps the runbook's address", fixture.upgradeKeepsRunbook},
		{"an upgrade keeps the choice of monitoring", fixture.upgradeKeepsMonitoringChoice},
		{"people's roles", fixture.peoplesRoles},
		{"people give only their own name", fixture.namesAreVerified},
		{"no admission policies, no approver", fixture.approverNeedsItsPolicy},
		{"uninstall refuses while busy", fixture.uninstallRefuses},
		{"uninstall loses a race", fixture.uninstallLosesRace},
		{"uninstall at rest", fixture.uninstallsAtRest},
		{"install with a repository", fixture.installsPipeline},
		{"no MCO", fixture.refusesWithoutMCO},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.run(fixture{t, plane}) }) {
			return
		}
	}
}

const image = "registry.example.com/ops/perch:v1"

type fixture struct {
	*testing.T
	*controlplane.ControlPlane
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) perch(wantCode int, args ...string) string {
	f.Helper()
	command := exec.CommandContext(f.Context(), "perch", append(args, "--kubeconfig", f.Kubeconfig)...)
	out, err := command.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran || command.ProcessState.ExitCode() != wantCode {
		f.Fatalf("perch %v: got %v, want exit code %d:\n%s", args, err, wantCode, out)
	}
	return string(out)
}

func (f fixture) succeeds(args ...string) string { f.Helper(); return f.perch(0, args...) }
func (f fixture) fails(args ...string) string    { f.Helper(); return f.perch(1, args...) }

func (f fixture) wantText(got string, wants ...string) {
	f.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			f.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// eventually waits for the API server's caches.
func (f fixture) eventually(try func() error) {
	f.Helper()
	var last error
	if wait.PollUntilContextTimeout(f.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	}) != nil {
		f.Fatal(last)
	}
}

func (f fixture) exists(object client.Object) bool {
	f.Helper()
	err := f.Client.Get(f.Context(), client.ObjectKeyFromObject(object), object)
	must(f.T, client.IgnoreNotFound(err))
	return err == nil
}

// finishDeletingNamespaces stands in for the namespace controller, which does not run here.
func (f fixture) finishDeletingNamespaces() {
	for _, name := range []string{v1alpha1.Namespace, "perch-probe"} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if f.exists(namespace) && namespace.DeletionTimestamp != nil {
			namespace.Spec.Finalizers = nil
			must(f.T, f.Client.SubResource("finalize").Update(f.Context(), namespace))
		}
	}
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v1alpha1.Namespace, Name: name}
}

func merge(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// rollout is made on first use, with a finalizer that no controller is there to remove.
func (f fixture) rollout() *v1alpha1.Rollout {
	rollout := &v1alpha1.Rollout{ObjectMeta: named("nodes")}
	if f.exists(rollout) {
		return rollout
	}
	rollout.Finalizers = []string{v1alpha1.Finalizer}
	rollout.Annotations = map[string]string{"team": "platform"}
	rollout.Spec.SourceRef.Name = "nodes"
	rollout.Spec.Windows = []v1alpha1.Window{{Schedule: "0 22 * * *", Duration: "6h"}}
	f.eventually(func() error { return f.Client.Create(f.Context(), rollout) })
	return rollout
}
