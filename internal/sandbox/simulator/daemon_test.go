package simulator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

func TestAPoolRollsZoneByZoneWithinMaxUnavailable(t *testing.T) {
	for limit, want := range map[string]int{`1`: 1, `"10%"`: 1, `"49%"`: 2} {
		w := newWorld(t, simulator.Options{})
		var order []string
		down, most := 0, 0
		w.Client.OnWrite(func(change actor.Change) {
			if before, after, ok := actor.As[*corev1.Node](change); ok && before.Spec.Unschedulable != after.Spec.Unschedulable {
				down += map[bool]int{true: 1, false: -1}[after.Spec.Unschedulable]
				most = max(most, down)
				if after.Spec.Unschedulable {
					order = append(order, after.Labels[corev1.LabelTopologyZone])
				}
			}
		})
		w.patch(w.pool(machineconfig.Worker), `{"spec":{"maxUnavailable":%s}}`, limit)
		w.create(motd())
		w.settle()
		equal(t, "nodes down at once for "+limit, most, want)
		equal(t, "order", order, []string{"zone-a", "zone-a", "zone-b", "zone-b", "zone-c", "zone-c"})
		equal(t, "the last node", w.state("worker-5"), healthy(w.target(machineconfig.Worker), 1))
		equal(t, "its taints", len(w.node("worker-5").Spec.Taints), 0)
	}
}

func TestANodeMovedByHandInAPausedPool(t *testing.T) {
	w := newWorld(t, simulator.Options{Dir: t.TempDir()})
	stock, boot := w.file("worker-0", "/etc/chrony.conf"), w.node("worker-0").Status.NodeInfo.BootID
	unit := config("50-unit", `"systemd":{"units":[{"name":"a.service","contents":"[Service]"}]}`)
	unit.Spec.KernelArguments = []string{"nosmt"}
	old, target := w.stage(file("50-ntp", "/etc/chrony.conf", "server a + b\n"), unit)
	w.move("worker-0", target)
	w.wait(time.Minute)
	equal(t, "while it reboots", w.state("worker-0"), state{Config: old, State: machineconfig.Working, Ready: corev1.ConditionUnknown, Cordoned: true, Reboots: 1})
	w.settle()
	equal(t, "afterwards", w.state("worker-0"), healthy(target, 1))
	equal(t, "reboots", w.rebooted(), map[string]int{"worker-0": 1})
	equal(t, "pod restarts", w.agent("worker-0").RestartCount, 1)
	equal(t, "a new boot ID", w.node("worker-0").Status.NodeInfo.BootID != boot, true)
	files := func() []string {
		return []string{w.file("worker-0", "/etc/chrony.conf"), w.file("worker-0", "/etc/systemd/system/a.service"), w.file("worker-0", "/proc/cmdline")}
	}
	equal(t, "files", files(), []string{"server a + b\n", "[Service]", "BOOT_IMAGE=/vmlinuz rw nosmt\n"})
	info, err := os.Stat(filepath.Join(w.Root("worker-0"), "etc/chrony.conf"))
	w.must(err)
	equal(t, "mode", info.Mode(), 0o600)

	w.move("worker-0", old)
	w.settle()
	equal(t, "files after going back", files(), []string{stock, "", "BOOT_IMAGE=/vmlinuz rw\n"})
}

func TestFaults(t *testing.T) {
	const yes, no = corev1.ConditionTrue, corev1.ConditionFalse
	for effect, test := range map[simulator.Effect]struct {
		failed state
		// reverting says whether the MCO takes the node back by itself, and moving whether desiredConfig does.
		reverting, moving bool
	}{
		simulator.NotReady:            {state{State: machineconfig.Done, Ready: no, Reboots: 1}, false, true},
		simulator.CrashLoop:           {state{State: machineconfig.Done, Ready: yes, Reboots: 1}, true, true},
		simulator.DegradedBeforeDrain: {state{State: machineconfig.Degraded, Ready: yes, PodUp: true}, true, true},
		simulator.DegradedAfterDrain:  {state{State: machineconfig.Degraded, Ready: yes, PodUp: true, Cordoned: true}, false, true},
		simulator.NeverReturns:        {state{State: machineconfig.Working, Ready: corev1.ConditionUnknown, Cordoned: true, Reboots: 1}, false, false},
	} {
		t.Run(string(effect), func(t *testing.T) {
			w := newWorld(t, simulator.Options{})
			w.Fail(simulator.Fault{Effect: effect, Path: "/etc/motd", Contains: "hello", Nodes: []string{"worker-0"}})
			good := w.target(machineconfig.Worker)
			recovered := healthy(good, 2*test.failed.Reboots)
			w.create(motd())
			w.settle()
			failed := w.state("worker-0")
			failed.Config = ""
			equal(t, "the failed node", failed, test.failed)
			equal(t, "the pool is Degraded", w.is(machineconfig.Worker, mcfgv1.MachineConfigPoolDegraded), failed.State == machineconfig.Degraded)
			equal(t, "the MCO goes on to the next node", w.Reboots()["worker-3"] > 0, effect == simulator.CrashLoop)

			w.patch(w.pool(machineconfig.Worker), `{"spec":{"maxUnavailable":6}}`)
			w.delete(motd())
			w.settle()
			equal(t, "a revert rescues it", w.state("worker-0") == recovered, test.reverting)
			w.move("worker-0", good)
			w.settle()
			equal(t, "a move rescues it", w.state("worker-0") == recovered, test.moving)
			w.Heal()
			w.settle()
			equal(t, "once healed", w.state("worker-0"), recovered)
		})
	}
}

func TestFaultsFromOutside(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	w.patch(w.node("worker-1"), `{"metadata":{"annotations":{%q:"NotReady"}}}`, simulator.FailAnnotation)
	bad := motd()
	bad.Spec.KernelArguments = []string{simulator.FailArgument + "NotReady"}
	_, target := w.stage(bad)
	w.move("worker-0", target)
	w.settle()
	equal(t, "Ready", []corev1.ConditionStatus{w.state("worker-0").Ready, w.state("worker-1").Ready, w.state("worker-2").Ready},
		[]corev1.ConditionStatus{"False", "False", "True"})
}

func TestADrainObeysBudgetsAndIgnoresDesiredConfig(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	pod, budget := database()
	old, target := w.stage(pod, budget, motd())
	w.move("worker-0", target)
	w.wait(10 * time.Minute)
	w.move("worker-0", old)
	w.wait(10 * time.Minute)
	equal(t, "while blocked", w.state("worker-0"), state{Config: old, State: machineconfig.Working, Ready: "True", Cordoned: true, PodUp: true})

	budget.Status.DisruptionsAllowed = 1
	w.must(w.Client.Status().Update(t.Context(), budget))
	w.settle()
	equal(t, "the pod exists", w.read(pod), false)
	equal(t, "there and back", w.state("worker-0"), healthy(old, 2))

	pod.ResourceVersion, budget.Status.DisruptionsAllowed = "", 0
	w.create(pod)
	w.must(w.Client.Status().Update(t.Context(), budget))
	w.move("worker-0", target)
	w.wait(61 * time.Minute)
	equal(t, "after an hour", w.state("worker-0").State, machineconfig.Degraded)
}

func TestEqualRendersNeedNoRebootAndADeletedPoolStrandsItsNode(t *testing.T) {
	w := newWorld(t, simulator.Options{})
	w.create(simulator.NewPool("infra"))
	w.label("worker-0", "infra")
	w.settle()
	rendered := w.target("infra")
	equal(t, "after the move", w.state("worker-0"), healthy(rendered, 0))

	w.delete(w.pool("infra"))
	w.settle()
	equal(t, "its rendered config exists", w.hasConfig(rendered), false)
	w.move("worker-0", w.target(machineconfig.Worker))
	w.settle()
	equal(t, "state, though it has a new target", w.state("worker-0").State, machineconfig.Degraded)
}

func TestANodeOfTwoCustomPoolsDegrades(t *testing.T) {
	w := newWorld(t, simulator.Options{Topology: simulator.Topology{Masters: 3, Workers: 1, Pools: []simulator.CustomPool{{Name: "infra", Nodes: 2}, {Name: "gpu"}}}})
	w.label("infra-0", "gpu")
	w.settle()
	equal(t, "state", w.state("infra-0").State, machineconfig.Degraded)
	equal(t, "machines", []int32{w.pool("infra").Status.MachineCount, w.pool("gpu").Status.MachineCount}, []int32{1, 0})
}

func TestTheDisruptionPolicySparesAReboot(t *testing.T) {
	w := newWorld(t, simulator.Options{Dir: t.TempDir()})
	w.patch(&operatorv1.MachineConfiguration{ObjectMeta: named("cluster")},
		`{"spec":{"nodeDisruptionPolicy":{"files":[{"path":"/etc/motd","actions":[{"type":"None"}]}]}}}`)
	w.create(motd())
	w.settle()
	equal(t, "the node", w.state("worker-5"), healthy(w.target(machineconfig.Worker), 0))
	equal(t, "the file", w.file("worker-5", "/etc/motd"), "hello")
}

func TestASingleNodeIsNotDrained(t *testing.T) {
	w := newWorld(t, simulator.Options{Topology: simulator.SingleNode()})
	change := motd()
	change.Labels[machineconfig.RoleLabel] = machineconfig.Master
	w.create(change)
	w.wait(time.Minute)
	equal(t, "rebooting and cordoned", []bool{w.state("master-0").Reboots == 1, w.state("master-0").Cordoned}, []bool{true, false})
}

func TestASeedReplays(t *testing.T) {
	run := func(seed uint64) (writes []string) {
		w := seededWorld(t, simulator.Options{}, seed)
		w.Client.OnWrite(func(change actor.Change) {
			writes = append(writes, fmt.Sprint(w.Clock.Now(), change.Object().GetName()))
		})
		w.patch(w.pool(machineconfig.Worker), `{"spec":{"maxUnavailable":3}}`)
		w.create(motd(), kubeletConfig("pods", `{"maxPods":500}`))
		w.settle()
		return writes
	}
	equal(t, "writes", run(7), run(7))
	equal(t, "another seed differs", fmt.Sprint(run(7)) != fmt.Sprint(run(8)), true)
}

// BenchmarkRollout installs a cluster, and rolls one change out to its workers.
func BenchmarkRollout(b *testing.B) {
	for _, workers := range []int{6, 200} {
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			options := simulator.Options{Topology: simulator.Topology{Masters: 3, Workers: workers}, Memo: &simulator.Memo{}}
			for b.Loop() {
				w := newWorld(b, options)
				w.patch(w.pool(machineconfig.Worker), `{"spec":{"maxUnavailable":"10%%"}}`)
				w.create(motd())
				w.settle()
				equal(b, "nodes that rebooted", len(w.rebooted()), workers)
			}
		})
	}
}
