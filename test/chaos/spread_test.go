package chaos

import (
	"fmt"
	"testing"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// These scenarios are the ways in which a change that failed, or that nobody approved, could reach further nodes.

func TestLostStatus(t *testing.T) {
	for how, lose := range map[string]func(*world){"emptied": (*world).emptyStatus, "restored": (*world).restoreFromBackup} {
		loseAndRetry := func(w *world, want v1alpha1.Phase) {
			lose(w)
			w.runUntilIdle()
			w.expectReason(v1alpha1.ReasonStatusLost)
			w.expectRest()
			w.retry()
			w.runUntilIdle()
			w.expectPhase(want)
		}
		t.Run(how, func(t *testing.T) {
			playAll(t, plainWorld, map[string]func(*world){
				"while a master takes a crashing change": func(w *world) {
					crashingCanary(w)
					loseAndRetry(w, v1alpha1.PhaseHalted)
				},
				"while a canary soaks in the playground": func(w *world) {
					commitForWorkers(w)
					w.reach(machineconfig.Worker, v1alpha1.StepSoak)
					loseAndRetry(w, v1alpha1.PhaseComplete)
				},
				"while a stage waits for approval": func(w *world) {
					awaitApproval(w)
					loseAndRetry(w, v1alpha1.PhaseComplete)
				},
				"in a halt": func(w *world) {
					haltInPromotion(w)
					loseAndRetry(w, v1alpha1.PhaseComplete)
				},
				"while a pool is being removed": func(w *world) {
					w.commit(func(t *tree) { t.edge = "a"; w.put(t, file{role: edgePool}) })
					w.runUntilIdle()
					w.commit(func(t *tree) { t.edge = "" })
					w.reach(machineconfig.Worker, v1alpha1.StepSoak)
					loseAndRetry(w, v1alpha1.PhaseComplete)
				},
				"while a pool's only node is crashing": func(w *world) {
					w.remove(w.nodes()[1]) // That is infra-1.
					w.pushFile(file{role: infraPool, flaw: flaw(simulator.CrashLoop)})
					w.wait(3 * time.Minute)
					loseAndRetry(w, v1alpha1.PhaseHalted)
				},
				"before a foreign config breaks a node outside the playground": func(w *world) {
					commitForWorkers(w)
					w.reach(machineconfig.Worker, v1alpha1.StepSoak)
					lose(w)
					w.Fail(simulator.Fault{Effect: simulator.NotReady, Path: "/etc/foreign"})
					w.create(machineConfig("90-foreign", machineconfig.Worker, "/etc/foreign", "foreign"))
					w.runUntilIdle()
					if moves := w.rollout().Status.Moves; len(moves) != 1 {
						w.report(fmt.Errorf("the moves are %v, want only the canary", moves))
					}
					w.repairNodes()
				},
				"while all of a pool's nodes are crashing canaries": func(w *world) {
					w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"infra","canary":{"nodes":2}}]}}`)
					w.patch(w.pools()[0], `{"spec":{"maxUnavailable":2}}`) // That is infra.
					w.pushFile(file{role: infraPool, flaw: flaw(simulator.CrashLoop)})
					w.wait(3 * time.Minute)
					loseAndRetry(w, v1alpha1.PhaseHalted)
				},
				"after a pool without canaries has taken a change, and its next needs approval": func(w *world) {
					w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master","approval":"Manual","canary":{"strategy":"None"}}]}}`)
					w.pushFile(file{role: machineconfig.Master})
					w.until(func() bool { return w.rollout().Status.Run != nil && w.rollout().Status.Stages[0].Updated == 2 })
					lose(w)
					w.pushFile(file{role: machineconfig.Master})
					w.runUntilIdle()
					w.steer(v1alpha1.RetryAnnotation, w.rollout().Status.Latest.Digest)
					w.wait(time.Hour)
					w.expectReason(v1alpha1.ReasonAwaitingApproval)
					if updated := w.rollout().Status.Stages[0].Updated; updated > 0 {
						w.report(fmt.Errorf("%d nodes have the change before its approval", updated))
					}
				},
				"while an upgrade begins, and the canary is NotReady": func(w *world) {
					w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.NotReady)})
					w.reach(machineconfig.Master, v1alpha1.StepCanary)
					w.wait(3 * time.Minute)
					w.upgrade()
					w.wait(time.Minute)
					lose(w)
					w.runUntilIdle()
					w.expectReason(v1alpha1.ReasonStatusLost)
				},
				"at rest after a failure": func(w *world) {
					crashLoopOnMasters(w)
					w.runUntilIdle()
					lose(w)
					w.wait(time.Hour)
					w.expectReason(v1alpha1.ReasonAwaitingApproval)
				},
			})
		})
	}
}

func TestDeletedCanaries(t *testing.T) {
	playAll(t, plainWorld, map[string]func(*world){
		"an unhealthy one fails the run": func(w *world) {
			unhealthyCanaryGoes(w)
			w.expectPhase(v1alpha1.PhaseRolledBack)
		},
		"two healthy ones are replaced": func(w *world) {
			healthyCanariesGo(w, 2)
			w.expectPhase(v1alpha1.PhaseComplete)
		},
		"a third healthy one fails the run": func(w *world) {
			healthyCanariesGo(w, 3)
			w.expectPhase(v1alpha1.PhaseRolledBack)
		},
	})
}

func TestUnrelatedCommits(t *testing.T) {
	needsRetry := func(stop func(*world), want v1alpha1.Phase) func(*world) {
		return func(w *world) {
			stop(w)
			w.commitUnrelated()
			w.runUntilIdle()
			w.expectPhase(want)
			w.steer(v1alpha1.RetryAnnotation, w.rollout().Status.Latest.Digest)
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
		}
	}
	playAll(t, plainWorld, map[string]func(*world){
		"after a halt":   needsRetry(haltInPromotion, v1alpha1.PhaseHalted),
		"after an abort": needsRetry(abortInSoak, v1alpha1.PhaseRolledBack),
		"after the abort of a new pool whose config was there before": needsRetry(func(w *world) {
			w.pushFile(file{role: edgePool})
			w.runUntilIdle()
			w.commit(func(t *tree) { t.edge = "a" })
			w.reach(edgePool, v1alpha1.StepSoak)
			w.abort()
			w.runUntilIdle()
		}, v1alpha1.PhaseRolledBack),
	})
}

func TestEditedLabels(t *testing.T) {
	edit := func(key, value string) func(*world) {
		return func(w *world) {
			commitForWorkers(w)
			w.runUntilIdle()
			w.setLabel(w.ownConfigs()[0], key, value)
		}
	}
	playAll(t, plainWorld, map[string]func(*world){
		"the role is removed":  edit(machineconfig.RoleLabel, "null"),
		"the role is changed":  edit(machineconfig.RoleLabel, `"master"`),
		"the owner is removed": edit(v1alpha1.OwnerLabel, "null"),
		"the role is removed, and the API server refuses to put it back": func(w *world) {
			refusedRepair(w)
			w.expectReason(v1alpha1.ReasonWriteRefused)
		},
		"all labels are removed, and come back after the MCO has rendered without them": func(w *world) {
			commitForWorkers(w)
			w.runUntilIdle()
			w.refuseWrites()
			w.patch(w.ownConfigs()[0], `{"metadata":{"labels":null}}`)
			w.wait(time.Minute)
			w.perch.refused = false
			w.wait(5 * time.Minute)
			if held := w.rollout().Status.Held; len(held) > 0 {
				w.report(fmt.Errorf("the pools %v are still held", held))
			}
		},
	})
}

func crashingCanary(w *world) {
	crashLoopOnMasters(w)
	w.reach(machineconfig.Master, v1alpha1.StepCanary)
	w.wait(time.Minute)
}

func commitForManualStage(w *world) {
	w.patch(w.rollout(), `{"spec":{"stages":[{"pool":"master","approval":"Manual"}]}}`)
	w.pushFile(file{role: machineconfig.Master})
}

func awaitApproval(w *world) {
	commitForManualStage(w)
	w.reach(machineconfig.Master, v1alpha1.StepApproval)
}

// haltInPromotion has a good change halt, because the second master to take it is NotReady until it has been sent back.
func haltInPromotion(w *world) {
	w.pushFile(file{role: machineconfig.Master})
	w.Fail(simulator.Fault{Effect: simulator.NotReady, Nodes: []string{"master-1"}, Path: "/etc/master"})
	w.runUntilIdle()
	w.expectPhase(v1alpha1.PhaseHalted)
	w.repairNodes()
}

func abortInSoak(w *world) {
	commitForWorkers(w)
	w.reach(machineconfig.Worker, v1alpha1.StepSoak)
	w.abort()
	w.runUntilIdle()
}

func unhealthyCanaryGoes(w *world) {
	commitForWorkers(w)
	w.reach(machineconfig.Worker, v1alpha1.StepSoak)
	w.remediateCanary()
	w.runUntilIdle()
}

func healthyCanariesGo(w *world, count int) {
	commitForWorkers(w)
	for range count {
		w.reach(machineconfig.Worker, v1alpha1.StepSoak)
		w.deleteCanary()
		w.wait(10 * time.Second)
	}
	w.runUntilIdle()
}

func refusedRepair(w *world) {
	commitForWorkers(w)
	w.runUntilIdle()
	w.refuseWrites()
	w.setLabel(w.ownConfigs()[0], machineconfig.RoleLabel, "null")
	w.wait(3 * time.Hour)
}
