package apply

import (
	"time"

	"k8s.io/utils/clock"

	"nodeperch.dev/perch/trigger"
)

// deadlines reconciles each Rollout again at the time that its last step asked for.
// RequeueAfter would do the same, but it follows the real clock, and tests inject a fake one.
type deadlines struct {
	clock   clock.WithDelayedExecution
	trigger *trigger.Trigger
	timers  map[string]clock.Timer
}

func newDeadlines(c clock.WithDelayedExecution, trigger *trigger.Trigger) *deadlines {
	return &deadlines{clock: c, trigger: trigger, timers: map[string]clock.Timer{}}
}

// set replaces a Rollout's deadline. The zero time removes the deadline.
func (d *deadlines) set(rollout string, at time.Time) {
	if timer := d.timers[rollout]; timer != nil {
		timer.Stop()
		delete(d.timers, rollout)
	}
	if at.IsZero() {
		return
	}
	d.timers[rollout] = d.clock.AfterFunc(at.Sub(d.clock.Now()), func() { d.trigger.Enqueue(rollout) })
	// A fake clock may have been moved past the deadline before the timer existed, and that timer would fire late.
	if !d.clock.Now().Before(at) {
		d.trigger.Enqueue(rollout)
	}
}
