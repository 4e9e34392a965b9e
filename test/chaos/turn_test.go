package chaos

import (
	"testing"
	"time"

	names "nodeperch.dev/perch/api/mco"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/mco"
)

func TestTwoRollouts(t *testing.T) {
	playAll(t, twoRolloutWorld, map[string]func(*world){
		"they take turns on a pool": func(w *world) {
			w.eachRollout(func() { w.pushFile(file{role: names.Worker}) })
			w.settle()
			w.eachRollout(func() { w.expectPhase(v1alpha1.PhaseComplete) })
		},
		"one fails while the other works on another pool": func(w *world) {
			w.pushFile(file{role: names.Master})
			w.withRollout(secondName, func() { w.pushFile(file{role: infraPool, flaw: flaw(mco.CrashLoop)}) })
			w.settle()
			w.expectPhase(v1alpha1.PhaseComplete)
			w.withRollout(secondName, func() { w.expectPhase(v1alpha1.PhaseRolledBack) })
		},
		"one waits behind the other's halt": func(w *world) {
			w.pushFile(file{role: names.Master, flaw: flaw(mco.CrashLoop), oneWay: true})
			w.settle()
			w.withRollout(secondName, func() {
				w.pushFile(file{role: names.Master})
				w.settle()
				w.expectReason(v1alpha1.ReasonAwaitingTurn)
			})
		},
		"a new pool would take the other's canary": func(w *world) {
			w.withRollout(secondName, func() {
				commitForWorkers(w)
				w.reach(names.Worker, v1alpha1.StepSoak)
			})
			w.commit(func(t *tree) { t.edge = "b" })
		},
		"a hand edit is undone while the other has a playground": func(w *world) {
			commitForWorkers(w)
			w.settle()
			w.withRollout(secondName, func() {
				commitForWorkers(w)
				w.reach(names.Worker, v1alpha1.StepSoak)
			})
			w.remove(machineConfig("50-worker", names.Worker, "", ""))
		},
		"a run that replaces another keeps the turn": func(w *world) {
			w.commit(func(t *tree) { w.put(t, file{role: infraPool}); w.put(t, file{role: names.Master}) })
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
	w.settle()
	return w
}
