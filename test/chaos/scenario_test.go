package chaos

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

// A seed once found a fault with each of these scenarios. A seed's scenario changes with the code, and these do not.
func TestScenarios(t *testing.T) { playAll(t, plainWorld, scenarios()) }

// playAll plays each scenario in a world of its own, and then ends the chaos.
func playAll(t *testing.T, begin func(*testing.T) *world, byName map[string]func(*world)) {
	for name, scenario := range byName {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := begin(t)
			w.trace = func(line string) { fmt.Fprintln(t.Output(), line) }
			scenario(w)
			if w.endAndVerify(); w.err != nil {
				t.Error(w.err)
			}
		})
	}
}

// Random scenarios seldom steer just after a window has closed.
func TestSteeringOutsideTheWindow(t *testing.T) {
	for name, scenario := range map[string]func(*world){
		"a plain abort after a --now": func(w *world) {
			w.wait(time.Hour)
			w.pushFile(file{role: machineconfig.Master})
			w.wait(time.Minute)
			w.steer(v1alpha1.NowAnnotation, w.rollout().Status.Digest)
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			w.abort()
		},
		"a retry onto the config that broke the node": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master","canary":{"strategy":"None"}}]}}`)
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.NotReady)})
			w.runUntilIdle()
			w.wait(time.Hour)
			w.retry()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := plainSetting()
			s.openFor(6, 40*time.Minute)
			w := newWorld(t.Context(), 1, s, nil)
			w.runUntilIdle()
			scenario(w)
			if w.endAndVerify(); w.err != nil {
				t.Error(w.err)
			}
		})
	}
}

// plainWorld has a Rollout that has completed an empty commit.
func plainWorld(t *testing.T) *world {
	w := newWorld(t.Context(), 1, plainSetting(), nil)
	w.runUntilIdle()
	return w
}

func scenarios() map[string]func(*world) {
	return map[string]func(*world){
		"a Rollout is deleted in a one-way change that another pool inherits": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker"}]}}`)
			w.pushFile(file{role: machineconfig.Worker, oneWay: true})
			w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			w.remove(w.rollout())
			if w.runUntilIdle(); w.rollout().Name != "" {
				w.report(fmt.Errorf("the Rollout does not go: %s", harness.Ready(w.rollout()).Message))
			}
			w.report(w.auditor.AtRest())
			w.addRollout(rolloutName, plainSetting().spec)
			w.repo().push(tree{})
		},
		"the revert of a halted one-way change says that it reboots": func(w *world) {
			w.pushFile(file{role: machineconfig.Worker, oneWay: true, flaw: flaw(simulator.CrashLoop)})
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseHalted)
			w.commit(func(t *tree) { *t = tree{} })
			w.run(forever, w.awaitsApproval)
			if message := harness.Ready(w.rollout()).Message; !strings.Contains(message, "pool worker, 4 nodes, disruption Reboot") {
				w.report(fmt.Errorf("the approval is asked with %q", message))
			}
		},
		"an operator degrades before a finished stage runs again": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master"},{"pool":"infra"}]}}`)
			w.commit(func(t *tree) {
				w.put(t, file{role: machineconfig.Master})
				w.put(t, file{role: infraPool, flaw: flaw(simulator.CrashLoop)})
			})
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseHalted)
			w.report(w.SetOperatorDegraded(w.ctx, "network", true))
			w.pushFile(file{role: infraPool})
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a hand edit in one pool is over before another pool's stage": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.runUntilIdle()
			w.pushFile(file{role: infraPool})
			w.reach(infraPool, v1alpha1.StepSoak)
			w.remove(machineConfig("50-master", machineconfig.Master, "", ""))
			if w.wait(time.Minute); slices.Contains(w.rollout().Status.Held, machineconfig.Master) {
				w.report(fmt.Errorf("pool master is still held, in phase %s", w.rollout().Status.Phase))
			}
		},
		"a new pool during an upgrade": func(w *world) {
			w.upgrade()
			w.commit(func(t *tree) { t.edge = "a"; w.put(t, file{role: edgePool}) })
			w.wait(time.Minute)
		},
		"a crashing change just after the canary was rescued": func(w *world) {
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.NotReady)})
			w.until(func() bool { return w.rollout().Status.Phase == v1alpha1.PhaseRollingBack })
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop)})
		},
		"a commit about another pool after a one-way change has failed": func(w *world) {
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop), oneWay: true})
			w.runUntilIdle()
			w.pushFile(file{role: infraPool})
		},
		"a fix that is no better than the one-way change before it": func(w *world) {
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop), oneWay: true})
			w.runUntilIdle()
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop), oneWay: true})
		},
		"a fix that comes before a one-way change has failed": func(w *world) {
			w.pushFile(file{role: infraPool, flaw: flaw(simulator.NotReady), oneWay: true})
			w.reach(infraPool, v1alpha1.StepCanary)
			w.wait(time.Minute)
			w.pushFile(file{role: infraPool})
		},
		"a new pool selects the playground's canary": func(w *world) {
			w.pushFile(file{role: machineconfig.Worker})
			w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			canary := where(w.nodes(), func(node *corev1.Node) bool { return hasRole(node, "perch-worker") })[0]
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"edge"}]}}`)
			w.commit(func(t *tree) { t.edge = canary.Labels[rackLabel]; w.put(t, file{role: edgePool}) })
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a pool inherits the change of an earlier stage": func(w *world) {
			before := w.nodes()[0].Annotations[machineconfig.CurrentConfig] // That is infra-0.
			w.pushFile(file{role: machineconfig.Worker})
			w.reach(infraPool, v1alpha1.StepSoak)
			if from := w.rollout().Status.ActiveStage().From; from != before {
				w.report(fmt.Errorf("the stage starts from %s, want %s", from, before))
			}
		},
		"an upgrade begins during a one-way change of the masters": func(w *world) {
			w.pushFile(file{role: machineconfig.Master, oneWay: true})
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			w.upgrade()
		},
		"an abort while the canaries return from the playground": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","canary":{"nodes":2}}]}}`)
			w.pushFile(file{role: machineconfig.Worker})
			w.reach(machineconfig.Worker, v1alpha1.StepPromote)
			w.until(func() bool {
				return len(where(w.nodes(), func(node *corev1.Node) bool { return node.Annotations[machineconfig.State] == machineconfig.Working })) == 2
			})
			w.abort()
		},
		"a fix for a change that keeps new machines from booting": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","canary":{"machineSet":%q}}]}}`, simulator.WorkerMachineSet)
			w.pushFile(file{role: machineconfig.Worker, flaw: flaw(simulator.NeverReturns)})
			w.runUntilIdle()
			w.pushFile(file{role: machineconfig.Worker})
		},
		"a new pool's commit is replaced in its canary": func(w *world) {
			w.commit(func(t *tree) { t.edge = "a"; w.put(t, file{role: edgePool}) })
			w.reach(edgePool, v1alpha1.StepSoak)
			w.pushFile(file{role: edgePool})
		},
		"a commit comes after a node that an upgrade kept from being rescued": func(w *world) {
			w.pushFile(file{role: machineconfig.Worker, flaw: flaw(simulator.NeverReturns)})
			w.reach(machineconfig.Worker, v1alpha1.StepCanary)
			w.wait(time.Minute)
			w.upgrade()
			w.pushFile(file{role: machineconfig.Worker})
		},
		"a fix for a Degraded node during an upgrade": func(w *world) {
			w.pushFile(file{role: machineconfig.Worker, flaw: flaw(simulator.DegradedAfterDrain), oneWay: true})
			w.runUntilIdle()
			w.upgrade()
			w.pushFile(file{role: machineconfig.Worker})
		},
		"an operator degrades while the canary waits for room": func(w *world) {
			worker := where(w.nodes(), isWorker)[0]
			w.patch(worker, `{"spec":{"unschedulable":true}}`)
			w.pushFile(file{role: machineconfig.Worker})
			w.wait(5 * time.Minute)
			w.report(w.SetOperatorDegraded(w.ctx, "network", true))
			w.wait(time.Hour)
			w.patch(worker, `{"spec":{"unschedulable":false}}`)
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"an operator recovers before the canary, and degrades in the soak": operatorDegradesAgain,
		"an operator recovers before new machines boot, and degrades in their soak": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","canary":{"machineSet":%q}}]}}`, simulator.WorkerMachineSet)
			operatorDegradesAgain(w)
		},
		"an abort as an upgrade begins": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			w.upgrade()
			w.abort()
		},
		"a one-way change that crashes a pool's only node is taken over": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra","canary":{"soak":"0s"}}]}}`)
			w.remove(w.nodes()[1]) // That is infra-1.
			w.pushFile(file{role: infraPool, flaw: flaw(simulator.CrashLoop), oneWay: true})
			w.runUntilIdle()
			w.pushFile(file{role: machineconfig.Master})
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseHalted)
		},
		"a node joins an empty pool while its stage waits": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra","approval":"Manual"}]}}`)
			w.remove(w.nodes()[0])
			w.remove(w.nodes()[0]) // That was the other infra node.
			w.pushFile(file{role: infraPool})
			w.reach(infraPool, v1alpha1.StepApproval)
			w.report(w.Join(w.ctx, simulator.NewNode{Name: "late", Labels: map[string]string{machineconfig.NodeRolePrefix + infraPool: ""}}))
			w.reach(infraPool, v1alpha1.StepSoak)
		},
		"an upgrade begins during a crashing change with no canary": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master","canary":{"strategy":"None"}}]}}`)
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop)})
			w.reach(machineconfig.Master, v1alpha1.StepPromote)
			w.upgrade()
		},
		"a commit for another pool comes between two for the canary's": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.reach(machineconfig.Master, v1alpha1.StepCanary)
			w.wait(time.Minute)
			w.commit(func(t *tree) { clear(t.files); w.put(t, file{role: edgePool}) })
			w.wait(10 * time.Second)
			w.pushFile(file{role: machineconfig.Master})
		},
		"a master is NotReady when a crashing one-way change is taken over": func(w *world) {
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop), oneWay: true})
			w.reach(machineconfig.Master, v1alpha1.StepCanary)
			w.wait(time.Minute)
			w.pushFile(file{role: infraPool})
			w.wait(time.Hour)
			w.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"master-2"}})
			w.runUntilIdle()
			w.repairNodes()
		},
		"a pool that failed comes back with another selector": func(w *world) {
			w.pushFile(file{role: edgePool, flaw: flaw(simulator.CrashLoop)})
			for _, rack := range []string{"", "a", "b"} {
				w.commit(func(t *tree) { t.edge = rack })
				w.runUntilIdle()
			}
		},
		"all nodes of a pool without canaries are skipped": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra","canary":{"strategy":"None"}}]}}`)
			w.skipNode("infra-0")
			w.skipNode("infra-1")
			w.pushFile(file{role: infraPool, flaw: flaw(simulator.CrashLoop)})
			w.runUntilIdle()
			w.expectReason(v1alpha1.ReasonInconclusive)
		},
		"one retry ends a rollback, and lets a change that was aborted go again": func(w *world) {
			abortInSoak(w)
			w.steer(v1alpha1.RollbackAnnotation, w.rollout().Status.Good[0].Digest)
			w.runUntilIdle()
			w.commitUnrelated()
			w.runUntilIdle()
			w.steer(v1alpha1.RetryAnnotation, w.rollout().Status.Latest.Digest)
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a node joins with a crashing change during a halt": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"worker","canary":{"strategy":"None"}}]}}`)
			w.pushFile(file{role: machineconfig.Worker, flaw: flaw(simulator.CrashLoop)})
			w.runUntilIdle()
			w.report(w.Join(w.ctx, simulator.NewNode{Name: "a-newcomer"}))
			w.runUntilIdle()
			if config := w.OnDisk("a-newcomer"); len(config.Spec.KernelArguments) > 0 {
				w.report(fmt.Errorf("the newcomer keeps %s, want it sent to the good config", config.Name))
			}
		},
		"a one-way change upsets etcd, and its fix comes": func(w *world) { fixForDegradedOperator(w, "etcd") },
		"a one-way change without canaries degrades an operator, and its fix comes": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master","canary":{"strategy":"None"}}]}}`)
			fixForDegradedOperator(w, "network")
		},
		"the MCO reboots a healthy canary while Perch is suspended": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			w.suspend()
			w.liftHold()
			for _, name := range []string{"90-first", "90-second"} {
				w.create(machineConfig(name, machineconfig.Master, "/etc/foreign", name))
				w.wait(time.Hour)
			}
			w.endOldestFault()
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a config loses its role, and then cannot be deleted": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			w.refuseWrites()
			w.abort()
			w.wait(time.Hour)
			w.setLabel(w.ownConfigs()[0], machineconfig.RoleLabel, `"nowhere"`)
		},
		"an operator degrades before a new pool's first node moves": func(w *world) {
			w.commit(func(t *tree) { t.edge = "a"; w.put(t, file{role: edgePool}) })
			w.reach(edgePool, v1alpha1.StepRender)
			w.report(w.SetOperatorDegraded(w.ctx, "network", true))
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"someone deletes a pool while its stage waits": func(w *world) {
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master"}]}}`)
			w.remove(w.nodes()[0])
			w.remove(w.nodes()[0]) // That was the other infra node.
			w.commit(func(t *tree) { w.put(t, file{role: machineconfig.Master}); w.put(t, file{role: infraPool}) })
			w.reach(machineconfig.Master, v1alpha1.StepSoak)
			w.remove(w.pools()[0]) // That is infra.
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a pool goes while an earlier stage changes its sources": func(w *world) {
			w.commit(func(t *tree) { t.edge = "a"; w.put(t, file{role: edgePool}) })
			w.runUntilIdle()
			w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra"}]}}`)
			w.commit(func(t *tree) { t.edge = ""; w.put(t, file{role: machineconfig.Worker}) })
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		},
	}
}

// operatorDegradesAgain expects an operator that was Degraded when a stage began, but well when its canary moved, to count.
func operatorDegradesAgain(w *world) {
	w.report(w.SetOperatorDegraded(w.ctx, "network", true))
	w.pushFile(file{role: machineconfig.Worker})
	w.reach(machineconfig.Worker, v1alpha1.StepMirror)
	w.report(w.SetOperatorDegraded(w.ctx, "network", false))
	w.reach(machineconfig.Worker, v1alpha1.StepSoak)
	w.report(w.SetOperatorDegraded(w.ctx, "network", true))
	w.runUntilIdle()
	w.expectPhase(v1alpha1.PhaseRolledBack)
}

// fixForDegradedOperator has an operator that is Degraded for as long as a master that stays in service runs a one-way change.
func fixForDegradedOperator(w *world, operator string) {
	w.pushFile(file{role: machineconfig.Master, oneWay: true})
	w.until(func() bool { return len(w.rollout().Status.Moves) > 0 })
	first := w.rollout().Status.Moves[0]
	w.report(w.SetOperatorDegraded(w.ctx, operator, true))
	w.runUntilIdle()
	w.expectPhase(v1alpha1.PhaseHalted)
	w.pushFile(file{role: machineconfig.Master})
	w.until(func() bool { return w.OnDisk(first.Node).Name != first.To })
	w.report(w.SetOperatorDegraded(w.ctx, operator, false))
	w.runUntilIdle()
	w.expectPhase(v1alpha1.PhaseComplete)
}

func (w *world) pushFile(f file) { w.commit(func(t *tree) { w.put(t, f) }) }

// until runs the world until something holds, and approves what is asked for on the way.
func (w *world) until(holds func() bool) {
	for w.run(forever, holds); w.err == nil && !holds() && w.awaitsApproval(); w.run(forever, holds) {
		w.approve()
	}
	if !holds() {
		w.report(fmt.Errorf("the scenario did not get as far as it should; the phase is %s", w.rollout().Status.Phase))
	}
}

func (w *world) reach(pool string, step v1alpha1.Step) {
	w.until(func() bool {
		stage := w.rollout().Status.ActiveStage()
		return stage != nil && stage.Pool == pool && stage.Step == step
	})
}

func (w *world) expectPhase(want v1alpha1.Phase) {
	if got := w.rollout().Status.Phase; got != want {
		w.report(fmt.Errorf("the phase is %s, want %s", got, want))
	}
}

func (w *world) expectReason(want string) {
	if ready := harness.Ready(w.rollout()); ready.Reason != want {
		w.report(fmt.Errorf("the reason is %s, want %s: %s", ready.Reason, want, ready.Message))
	}
}
