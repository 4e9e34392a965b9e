package chaos

import (
	"testing"
	"time"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

func TestTwoRollouts(t *testing.T) {
	playAll(t, twoRolloutWorld, map[string]func(*world){
		"they take turns on a pool": func(w *world) {
			w.eachRollout(func() { w.pushFile(file{role: machineconfig.Worker}) })
			w.runUntilIdle()
			w.eachRollout(func() { w.expectPhase(v1alpha1.PhaseComplete) })
		},
		"one fails while the other works on another pool": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.withRollout(secondName, func() { w.pushFile(file{role: infraPool, flaw: flaw(simulator.CrashLoop)}) })
			w.runUntilIdle()
			w.expectPhase(v1alpha1.PhaseComplete)
			w.withRollout(secondName, func() { w.expectPhase(v1alpha1.PhaseRolledBack) })
		},
		"one waits behind the other's halt": func(w *world) {
			w.pushFile(file{role: machineconfig.Master, flaw: flaw(simulator.CrashLoop), oneWay: true})
			w.runUntilIdle()
			w.withRollout(secondName, func() {
				w.pushFile(file{role: machineconfig.Master})
				w.runUntilIdle()
				w.expectReason(v1alpha1.ReasonAwaitingTurn)
			})
		},
		"a new pool would take the other's canary": func(w *world) {
			w.withRollout(secondName, func() {
				commitForWorkers(w)
				w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			})
			w.commit(func(t *tree) { t.edge = "b" })
		},
		"a hand edit is undone while the other has a playground": func(w *world) {
			commitForWorkers(w)
			w.runUntilIdle()
			w.withRollout(secondName, func() {
				commitForWorkers(w)
				w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			})
			w.remove(machineConfig("50-worker", machineconfig.Worker, "", ""))
		},
		"a hand edit is undone under the other's hold": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.runUntilIdle()
			w.withRollout(secondName, func() {
				w.pushFile(file{role: machineconfig.Master})
				w.reach(machineconfig.Master, v1alpha1.StepSoak)
			})
			w.remove(machineConfig("50-master", machineconfig.Master, "", ""))
		},
		"a hand edit is undone under the other's hold, during a run on another pool": func(w *world) {
			w.pushFile(file{role: machineconfig.Master})
			w.runUntilIdle()
			w.withRollout(secondName, func() { w.pushFile(file{role: machineconfig.Master}) })
			w.pushFile(file{role: infraPool})
			w.reach(infraPool, v1alpha1.StepSoak)
			w.remove(machineConfig("50-master", machineconfig.Master, "", ""))
		},
		"a playground keeps the turn when the status is lost": func(w *world) {
			commitForWorkers(w)
			w.reach(machineconfig.Worker, v1alpha1.StepSoak)
			w.withRollout(secondName, func() { commitForWorkers(w) })
			w.wait(time.Minute)
			w.suspend() // This keeps the first Rollout from noticing the loss before the second does.
			w.emptyStatus()
			w.runUntilIdle()
			w.withRollout(secondName, func() { w.expectReason(v1alpha1.ReasonAwaitingTurn) })
		},
		"a run that replaces another keeps the turn": func(w *world) {
			w.commit(func(t *tree) { w.put(t, file{role: infraPool}); w.put(t, file{role: machineconfig.Master}) })
			w.reach(infraPool, v1alpha1.StepSoak)
			w.withRollout(secondName, func() { w.pushFile(file{role: infraPool}) })
			// A one-way change waits for approval, which gives the other Rollout time to step in.
			w.pushFile(file{role: infraPool, oneWay: true})
			w.wait(time.Minute)
		},
	})
}

func twoRolloutWorld(t *testing.T) *world {
	s := plainSetting()
	s.second = true
	w := newWorld(t.Context(), 1, s, nil)
	w.runUntilIdle()
	return w
}
