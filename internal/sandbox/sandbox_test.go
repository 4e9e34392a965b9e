package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// The simulator's habits are tested in package mco, on virtual time. These tests
// show that a real API server takes all that it writes, and that the driver drives it.
func TestOnARealAPIServer(t *testing.T) {
	s, err := sandbox.Start(t.Context(), sandbox.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, s.Stop()) })
	for name, test := range map[string]func(*testing.T, *sandbox.Sandbox){
		"rollout": testRollout, "admission": testAdmission, "machines": testMachines, "upgrade": testUpgrade,
	} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func testRollout(t *testing.T, s *sandbox.Sandbox) {
	must(t, s.Reset(t.Context(), sandbox.Options{}))
	workers := &metav1.LabelSelector{MatchLabels: simulator.NewPool(machineconfig.Worker).Labels}
	worker := &mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: machineconfig.Worker}}
	patch(t, s, worker, `{"spec":{"paused":true}}`)
	sources := len(worker.Spec.Configuration.Source)
	must(t, s.Client.Create(t.Context(), &mcfgv1.KubeletConfig{ObjectMeta: metav1.ObjectMeta{Name: "pods"}, Spec: mcfgv1.KubeletConfigSpec{
		MachineConfigPoolSelector: workers, KubeletConfig: &runtime.RawExtension{Raw: []byte(`{"maxPods":500}`)},
	}}))
	must(t, s.Client.Create(t.Context(), &mcfgv1.ContainerRuntimeConfig{ObjectMeta: metav1.ObjectMeta{Name: "logs"}, Spec: mcfgv1.ContainerRuntimeConfigSpec{
		MachineConfigPoolSelector: workers, ContainerRuntimeConfig: &mcfgv1.ContainerRuntimeConfiguration{LogLevel: "debug"},
	}}))
	await(t, s, worker, func() bool { return len(worker.Spec.Configuration.Source) == sources+2 })
	patch(t, s, worker, `{"spec":{"paused":false}}`)
	await(t, s, worker, func() bool { return worker.Status.Configuration.Name == worker.Spec.Configuration.Name })

	want := map[string]int{"master-0": 0, "master-1": 0, "master-2": 0}
	for i := range 6 {
		want[fmt.Sprint("worker-", i)] = 1
	}
	if diff := cmp.Diff(want, s.Reboots()); diff != "" {
		t.Errorf("reboots (-want +got):\n%s", diff)
	}
	dropIn, err := os.ReadFile(filepath.Join(s.Root("worker-5"), "etc/crio/crio.conf.d/01-ctrcfg-logLevel"))
	if want := "[crio.runtime]\nlog_level = \"debug\"\n"; string(dropIn) != want {
		t.Errorf("the drop-in is %q (%v), want %q", dropIn, err, want)
	}

	s.Fail(simulator.Fault{Effect: simulator.CrashLoop, Nodes: []string{"worker-1"}})
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: simulator.WorkloadNamespace, Name: "node-agent-worker-1"}}
	await(t, s, pod, func() bool { return pod.Status.ContainerStatuses[0].RestartCount > 2 })
}

func testAdmission(t *testing.T, s *sandbox.Sandbox) {
	role := func(operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: machineconfig.RoleLabel, Operator: operator, Values: values}
	}
	type all = []metav1.LabelSelectorRequirement
	for _, test := range []struct {
		selector metav1.LabelSelector
		allowed  bool
	}{
		{metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.RoleLabel: "worker"}}, true},
		{metav1.LabelSelector{MatchLabels: map[string]string{machineconfig.RoleLabel: "infra"}}, false},
		{metav1.LabelSelector{MatchExpressions: all{role("In", "worker", "infra"), {Key: "other", Operator: "Exists"}}}, true},
		{metav1.LabelSelector{MatchExpressions: all{role("In", "infra")}}, false},
		{metav1.LabelSelector{MatchExpressions: all{role("NotIn", "master")}}, true},
		{metav1.LabelSelector{MatchExpressions: all{role("NotIn", "worker")}}, false},
		{metav1.LabelSelector{}, false},
	} {
		pool := simulator.NewPool("new")
		pool.Spec.MachineConfigSelector = &test.selector
		if err := s.Client.Create(t.Context(), pool, client.DryRunAll); (err == nil) != test.allowed {
			t.Errorf("selector %v: got %v, want allowed = %t", &test.selector, err, test.allowed)
		}
	}
}

func testMachines(t *testing.T, s *sandbox.Sandbox) {
	must(t, s.Reset(t.Context(), sandbox.Options{Topology: simulator.Compact()}))
	set := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: simulator.MachineNamespace, Name: simulator.WorkerMachineSet}}
	patch(t, s, set, `{"spec":{"replicas":2}}`)
	worker := simulator.NewPool(machineconfig.Worker)
	await(t, s, worker, func() bool { return worker.Status.ReadyMachineCount == 2 })
	await(t, s, set, func() bool { return set.Status.ReadyReplicas == 2 })
	must(t, s.Client.Delete(t.Context(), set, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	await(t, s, worker, func() bool { return worker.Status.MachineCount == 0 })
	if err := s.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set); !apierrors.IsNotFound(err) {
		t.Errorf("the MachineSet is still there: %v", err)
	}
}

func testUpgrade(t *testing.T, s *sandbox.Sandbox) {
	must(t, s.Reset(t.Context(), sandbox.Options{Topology: simulator.SingleNode()}))
	must(t, s.Do(func(c *simulator.Cluster) error { return c.BeginUpgrade(t.Context(), "4.22.1") }))
	must(t, s.Do(func(c *simulator.Cluster) error { return c.FinishUpgrade(t.Context()) }))
	version := &configv1.ClusterVersion{ObjectMeta: metav1.ObjectMeta{Name: "version"}}
	await(t, s, version, func() bool { return version.Status.History[0].State == configv1.CompletedUpdate })
	if diff := cmp.Diff(map[string]int{"master-0": 1}, s.Reboots()); diff != "" {
		t.Errorf("reboots (-want +got):\n%s", diff)
	}
}

func patch(t *testing.T, s *sandbox.Sandbox, object client.Object, patch string) {
	t.Helper()
	must(t, s.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// await reads the object until the condition holds.
func await(t *testing.T, s *sandbox.Sandbox, object client.Object, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := s.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		return err == nil && holds(), err
	})
	if err != nil {
		t.Fatalf("%v; last seen: %+v", err, object)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
