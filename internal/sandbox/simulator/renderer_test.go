package simulator_test

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

func TestABatchRendersHalfAppliedWhileStatusIsStale(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	before := w.pool(machineconfig.Worker)
	w.create(file("50-a", "/etc/a", "a"))
	w.wait(4 * time.Second)
	w.create(file("50-b", "/etc/b", "b"))
	equal(t, "the pool before the render", w.pool(machineconfig.Worker), before)
	equal(t, "Updated", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolUpdated), true)

	w.wait(time.Second)
	w.create(file("50-c", "/etc/c", "c"))
	equal(t, "new sources 5 s after the first", len(w.pool(machineconfig.Worker).Spec.Configuration.Source)-len(before.Spec.Configuration.Source), 2)
}

func TestAnEditOfMetadataIsRenderedOnlyOnceThePoolIsUpdated(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	without, with := w.stage(motd())
	w.settle()
	w.patch(motd(), `{"metadata":{"labels":null,"annotations":{"any":"note"}}}`)
	w.wait(10 * time.Minute)
	equal(t, "the target after the edit", w.target(machineconfig.Worker), with)

	w.patch(w.pool(machineconfig.Worker), `{"metadata":{"annotations":{"any":"note"}}}`)
	w.wait(5 * time.Second)
	equal(t, "the target after an update of the pool", w.target(machineconfig.Worker), without)
}

func TestTheNodeControllerOutrunsTheRenderer(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	good, bad := w.stage(motd())
	w.patch(w.node("worker-5"), `{"metadata":{"labels":{"any":"event"}}}`)
	w.wait(time.Second)
	w.delete(motd())
	w.pause(machineconfig.Worker, false)
	w.wait(5 * time.Second)
	equal(t, "the pool's target", w.target(machineconfig.Worker), good)
	equal(t, "the first node's", w.node("worker-0").Annotations[machineconfig.DesiredConfig], bad)
	w.settle()
	equal(t, "reboots", w.rebooted(), map[string]int{"worker-0": 2})
}

func TestARefusedRenderKeepsTheTarget(t *testing.T) {
	skewed := motd()
	skewed.Annotations = map[string]string{machineconfig.GeneratedByAnnotation: "older"}
	for name, refused := range map[string]*mcfgv1.MachineConfig{
		"invalid":        file("50-relative", "etc/motd", "hello"),
		"irreconcilable": config("50-group", `"passwd":{"groups":[{"name":"kube"}]}`),
		"skewed":         skewed,
		"too large":      file("50-large", "/etc/large", strings.Repeat("x", 1600<<10)),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, simulator.Options{})
			before, after := w.stage(refused)
			equal(t, "target", after, before)
			equal(t, "RenderDegraded", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolRenderDegraded), true)
			equal(t, "Degraded", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolDegraded), true)
			w.delete(refused)
			w.settle()
			equal(t, "Degraded afterwards", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolDegraded), false)
		})
	}
}

func TestAPoolsFirstRenderIsUnchecked(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	group := config("50-group", `"passwd":{"groups":[{"name":"kube"}]}`)
	group.Labels[machineconfig.RoleLabel] = "infra"
	w.create(group, simulator.NewPool("infra"))
	w.settle()
	equal(t, "an empty pool is Updated", w.is("infra", mcfgv1.MachineConfigPoolUpdated), true)
	w.label("worker-0", "infra")
	w.settle()
	equal(t, "state", w.state("worker-0").State, machineconfig.Unreconcilable)
}

func TestOnlyADeletedTargetIsRenderedAgain(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	old, target := w.stage(motd())
	w.delete(&mcfgv1.MachineConfig{ObjectMeta: named(old)})
	w.delete(&mcfgv1.MachineConfig{ObjectMeta: named(target)})
	w.settle()
	equal(t, "old and target exist", []bool{w.hasConfig(old), w.hasConfig(target)}, []bool{false, true})
}

func kubeletConfig(name, settings string) *mcfgv1.KubeletConfig {
	return &mcfgv1.KubeletConfig{ObjectMeta: named(name), Spec: mcfgv1.KubeletConfigSpec{
		MachineConfigPoolSelector: &metav1.LabelSelector{MatchLabels: simulator.NewPool(machineconfig.Worker).Labels},
		KubeletConfig:             &runtime.RawExtension{Raw: []byte(settings)},
	}}
}

func TestKubeletConfigsTakeSuffixesAndDoNotCombine(t *testing.T) {
	w := newWorld(t, simulator.Options{Dir: t.TempDir()})
	first, second := kubeletConfig("first", `{"maxPods":500}`), kubeletConfig("second", `{"podPidsLimit":2048}`)
	second.Annotations, second.Finalizers = map[string]string{"example.com/note": "lost"}, []string{"example.com/lost"}
	w.create(first)
	w.settle()
	w.create(second)
	w.settle()
	w.read(first)
	w.read(second)
	equal(t, "the first's finalizers", first.Finalizers, []string{"99-worker-generated-kubelet"})
	equal(t, "the second's finalizers", second.Finalizers, []string{"99-worker-generated-kubelet-1"})
	equal(t, "the second's annotations", second.Annotations, map[string]string{machineconfig.SuffixAnnotation: "1"})
	if conf := w.file("worker-0", "/etc/kubernetes/kubelet.conf"); !strings.Contains(conf, `"maxPods": 250`) || !strings.Contains(conf, "2048") {
		t.Errorf("kubelet.conf should be the second's alone:\n%s", conf)
	}

	w.patch(first, `{"spec":{"machineConfigPoolSelector":{"matchLabels":{"no":"pool"}}}}`)
	w.delete(second)
	w.settle()
	equal(t, "a deselected pool keeps its config", w.hasConfig("99-worker-generated-kubelet"), true)
	equal(t, "the deleted one, and its config", []bool{w.read(second), w.hasConfig("99-worker-generated-kubelet-1")}, []bool{false, false})
}

func TestAFailedKubeletConfigStallsRenderingInSilence(t *testing.T) {
	forbidden, everyPool := kubeletConfig("bad", `{"cgroupDriver":"cgroupfs"}`), kubeletConfig("bad", `{}`)
	everyPool.Spec.MachineConfigPoolSelector = &metav1.LabelSelector{}
	for _, failed := range []*mcfgv1.KubeletConfig{forbidden, everyPool} {
		w := newWorld(t, simulator.Options{})
		before, after := w.stage(failed, motd())
		equal(t, "target", after, before)
		equal(t, "Degraded", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolDegraded), false)
		w.delete(failed)
		w.settle()
		equal(t, "rendered once it is gone", w.target(machineconfig.Worker) != before, true)
	}
}

func TestARestartGivesACustomPoolStockKubeletSettings(t *testing.T) {
	for name, tune := range map[string]func(world){
		"KubeletConfig": func(w world) { w.create(kubeletConfig("pods", `{"maxPods":500}`)) },
		"latency profile": func(w world) {
			w.patch(&configv1.Node{ObjectMeta: named("cluster")}, `{"spec":{"workerLatencyProfile":"LowUpdateSlowReaction"}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, simulator.Options{})
			stock := machineconfig.Hash(w.target(machineconfig.Worker))
			tune(w)
			w.settle()
			w.create(simulator.NewPool("infra"))
			w.settle()
			tuned := machineconfig.Hash(w.target(machineconfig.Worker))
			equal(t, "worker changed", tuned != stock, true)
			equal(t, "infra's hash at first", machineconfig.Hash(w.target("infra")), tuned)
			w.RestartController()
			w.settle()
			equal(t, "hashes after a restart", []string{machineconfig.Hash(w.target("infra")), machineconfig.Hash(w.target(machineconfig.Worker))}, []string{stock, tuned})
		})
	}
}

func TestConfigsNamedLikeGeneratedOnesAreDeleted(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	survives := map[string]bool{
		"97-copy-generated-kubelet": false, "99-copy-generated-kubelet": false, "copy-generated-containerruntime": false,
		"copy-99-generated-kubelet": true,
	}
	for name := range survives {
		w.create(file(name, "/etc/motd", "hello"))
	}
	w.create(kubeletConfig("pods", `{"maxPods":500}`), &mcfgv1.ContainerRuntimeConfig{ObjectMeta: named("logs"), Spec: mcfgv1.ContainerRuntimeConfigSpec{
		MachineConfigPoolSelector: kubeletConfig("", "").Spec.MachineConfigPoolSelector,
		ContainerRuntimeConfig:    &mcfgv1.ContainerRuntimeConfiguration{LogLevel: "debug"},
	}})
	w.RestartController()
	w.settle()
	for name, want := range survives {
		equal(t, name+" exists", w.hasConfig(name), want)
	}
}
