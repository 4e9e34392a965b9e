package chaos

import (
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/test/harness"
)

// injectFaults lets things happen at random moments. Each seed draws from a few kinds only, which brings
// about more of their combinations than drawing from all, and leaves some rollouts undisturbed.
func (w *world) injectFaults() {
	some := func(all []func(*world), most int) []func(*world) {
		w.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all[:1+w.random.IntN(most)]
	}
	changes, others := some(commits(), 6), some(faults(), 5)
	if w.hasDisks {
		changes, others = append(changes, some(diskCommits(), 2)...), append(others, some(diskFaults(), 2)...)
	}
	w.perch.trouble = pick(w.random, 0, 0, 0.02, 0.15)
	if w.random.IntN(4) > 0 {
		w.runUntilIdle()
	}
	w.commitGood()
	for range 3 + w.random.IntN(20) {
		w.waitRandomly()
		w.focus = pick(w.random, w.repos.names()...)
		switch draw := w.random.IntN(10); {
		case draw < 3 && len(w.undo) > 0:
			w.endOldestFault()
		case draw < 8 && (draw < 2 || w.rollout().Status.Run != nil):
			pick(w.random, others...)(w)
		default:
			pick(w.random, changes...)(w)
		}
	}
	w.waitRandomly()
}

// waitRandomly lets a few steps pass, or minutes, or all that a rollout takes.
func (w *world) waitRandomly() {
	if w.random.IntN(4) > 0 {
		w.approveAll()
	}
	switch draw := w.random.IntN(8); {
	case draw < 3:
		// Perch's steps take seconds and its waits take minutes, so chance alone would seldom fall between two steps.
		turns, last := 1+w.random.IntN(12), w.rollout().ResourceVersion
		w.run(12*time.Hour, func() bool {
			if version := w.rollout().ResourceVersion; version != last {
				turns, last = turns-1, version
			}
			return turns == 0
		})
	case draw < 5:
		steps := w.random.IntN(pick(w.random, 20, 200))
		w.run(forever, func() bool { steps--; return steps < 0 })
	case draw < 7:
		w.wait(time.Duration(w.random.IntN(900)) * time.Second)
	default:
		w.run(12*time.Hour, never)
	}
}

// endOldestFault ends the oldest disturbance.
func (w *world) endOldestFault() {
	undo := w.undo[0]
	w.undo = w.undo[1:]
	undo()
}

func (w *world) awaitsApproval() bool {
	return harness.Ready(w.rollout()).Reason == v1alpha1.ReasonAwaitingApproval
}

// approveAll reports whether any Rollout waited for approval.
func (w *world) approveAll() (waited bool) {
	w.eachRollout(func() {
		if w.awaitsApproval() {
			waited = true
			w.approve()
		}
	})
	return waited
}

// runUntilIdle runs until nobody has anything left to do. All that a person does is approve.
func (w *world) runUntilIdle() {
	for range 20 {
		if w.run(forever, never); w.err != nil || !w.approveAll() {
			return
		}
	}
}

func (w *world) stopChaos() {
	w.note("the chaos stops")
	w.perch.trouble = 0
	for len(w.undo) > 0 {
		w.endOldestFault()
	}
	w.runUntilIdle()
}
