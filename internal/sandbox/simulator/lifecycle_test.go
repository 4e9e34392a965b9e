package simulator_test

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

func TestANewNodeBootsTheTargetOnceAnotherRunsIt(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	old, target := w.stage(motd())
	w.must(w.Join(t.Context(), simulator.NewNode{Name: "early"}))
	w.move("worker-4", target)
	w.settle()
	w.must(w.Join(t.Context(), simulator.NewNode{Name: "late"}))
	equal(t, "the new nodes", []state{w.state("early"), w.state("late")}, []state{healthy(old, 0), healthy(target, 0)})

	w.must(w.Leave(t.Context(), "late"))
	w.settle()
	var pods corev1.PodList
	w.must(w.Client.List(t.Context(), &pods, client.MatchingFields{"spec.nodeName": "late"}))
	equal(t, "machines and pods left", []int{int(w.pool(machineconfig.Worker).Status.MachineCount), len(pods.Items)}, []int{7, 0})
}

func TestAMachineSetBootsIntoThePoolOfItsUserData(t *testing.T) {
	w := newWorld(t, simulator.Options{Topology: simulator.Compact()})
	set := &machinev1beta1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: simulator.MachineNamespace, Name: simulator.WorkerMachineSet}}
	scale := func(replicas int) []corev1.Node {
		w.patch(set, `{"spec":{"replicas":%d}}`, replicas)
		w.settle()
		var nodes corev1.NodeList
		w.must(w.Client.List(t.Context(), &nodes, client.MatchingLabels{"new": "yes"}))
		return nodes.Items
	}
	w.patch(set, `{"spec":{"template":{"spec":{"metadata":{"labels":{"new":"yes"}},"taints":[{"key":"trial","effect":"NoSchedule"}],
		"providerSpec":{"value":{"userDataSecret":{"name":"infra-user-data-managed"}}}}}}}`)
	equal(t, "nodes with no user data", len(scale(1)), 0)
	scale(0)

	w.create(simulator.NewPool("infra"))
	w.must(w.StallMachines(t.Context(), true))
	equal(t, "nodes while stalled", len(scale(2)), 0)
	w.must(w.StallMachines(t.Context(), false))
	nodes := scale(2)
	equal(t, "nodes that the MCO labelled into the pool", w.pool("infra").Status.ReadyMachineCount, 2)
	equal(t, "a node", w.state(nodes[0].Name), healthy(w.target("infra"), 0))
	equal(t, "its taints", nodes[0].Spec.Taints, []corev1.Taint{{Key: "trial", Effect: corev1.TaintEffectNoSchedule}})
	equal(t, "nodes after scaling down", len(scale(1)), 1)
	w.delete(set)
	w.settle()
	equal(t, "nodes after deletion", w.pool("infra").Status.MachineCount, 0)
}

func TestAPausedMasterPoolBlocksAnUpgrade(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	upgrade := func() configv1.UpdateState {
		w.settle()
		version := &configv1.ClusterVersion{ObjectMeta: named("version")}
		w.read(version)
		return version.Status.History[0].State
	}
	w.pause(machineconfig.Master, true)
	w.pause(machineconfig.Worker, true)
	w.must(w.BeginUpgrade(t.Context(), "4.22.1"))
	w.must(w.SkewVersions(t.Context()))
	w.settle()
	equal(t, "RenderDegraded under skew", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolRenderDegraded), true)
	w.must(w.FinishUpgrade(t.Context()))
	equal(t, "with the masters paused", upgrade(), configv1.PartialUpdate)
	w.pause(machineconfig.Master, false)
	equal(t, "with only the workers paused", upgrade(), configv1.CompletedUpdate)
	equal(t, "reboots", w.rebooted(), map[string]int{"master-0": 1, "master-1": 1, "master-2": 1})
	equal(t, "OS image", w.OnDisk("master-0").Spec.OSImageURL, "registry.example.com/os:4.22.1")
}
