package policy

import (
	"cmp"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// SettlesAt returns when a guarded pool's render will have stayed the same for long enough.
func SettlesAt(spec *v1alpha1.RolloutSpec, guard *v1alpha1.GuardedPool) time.Time {
	if guard.RenderedAt == nil {
		return time.Time{}
	}
	// A guard that has left the spec still finishes what is pending.
	return guard.RenderedAt.Add(cmp.Or(cmp.Or(spec.Guard, &v1alpha1.Guard{}).Settle, "2m").Value())
}

// PendingPermit says whether a node may start on a guarded pool's pending change at a time, whether or not that change has a run.
func PendingPermit(rollout *v1alpha1.Rollout, guard *v1alpha1.GuardedPool, at time.Time) Permit {
	status, disruption := v1alpha1.RolloutStatus{Run: &v1alpha1.Run{Foreign: true}}, guard.Pending.Disruption
	if rollout.Status.Run.IsForeign() {
		status = rollout.Status
	}
	var need time.Duration
	if disruption.Drains() {
		need = UpdateTime(rollout.Status.Timings, guard.Name)
	}
	return PermitOf(&v1alpha1.Rollout{Spec: rollout.Spec, Status: status}, nil, Update{guard.Name, disruption, at, need})
}

// Update is an update of one of a pool's nodes that would start at a time, and take so long.
type Update struct {
	Pool       string
	Disruption v1alpha1.Disruption
	At         time.Time
	Need       time.Duration
}

// maxTurns bounds the search for a time in the windows of two Rollouts. It covers more than a year of daily windows.
const maxTurns = 500

// PermitOf says whether a Rollout may start an update. If another Rollout guards the pool, that one's windows and freezes bind
// too, and a person's override of the first Rollout's lifts both.
func PermitOf(rollout, guard *v1alpha1.Rollout, update Update) Permit {
	own, err := CalendarOf(rollout, update.Pool, update.Disruption)
	var other Calendar
	if err == nil && guard != nil {
		other, err = CalendarOf(&v1alpha1.Rollout{Spec: guard.Spec, Status: rollout.Status}, update.Pool, update.Disruption)
	}
	if err != nil {
		return Permit{Reason: v1alpha1.ReasonInvalidSchedule, Why: "no node may start an update: " + err.Error()}
	}
	permit := own.Permit(update.At, update.Need)
	if guard == nil || permit.Reason == WindowTooShort {
		return permit
	}
	if permit.Open {
		if permit = other.Permit(update.At, update.Need); permit.Open {
			return permit
		}
		permit.Why += " for Rollout " + guard.Name + ", which guards pool " + update.Pool
	}
	for turn := 0; turn < maxTurns && !permit.Next.IsZero(); turn++ {
		first, second := own.Permit(permit.Next, update.Need), other.Permit(permit.Next, update.Need)
		if first.Open && second.Open {
			return permit
		}
		permit.Next = cmp.Or(first.Next, second.Next)
	}
	return Permit{Reason: WindowTooShort, Why: "no window that is long enough for a node is shared with Rollout " + guard.Name + ", which guards pool " + update.Pool}
}
