package policy

import (
	"fmt"
	"slices"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// The reasons why a Permit is not open.
const (
	// WindowClosed means that no window is open, or that it closes before a node would finish.
	WindowClosed = "WindowClosed"
	// Frozen means that a freeze is on, or begins before a node would finish.
	Frozen = "Frozen"
	// WindowTooShort means that no window is long enough for a node, so waiting does not help.
	WindowTooShort = v1alpha1.ReasonWindowTooShort
)

// Permit says whether a node may start an update.
type Permit struct {
	// Open is true when it may. The other fields are then empty.
	Open bool
	// Next is the first later instant at which it may, or zero if there is none.
	Next time.Time
	// Reason is WindowClosed, Frozen or WindowTooShort.
	Reason string
	// Why tells people the cause. It holds no countdown, so it changes only when the cause does.
	Why string
}

// Calendar holds a Rollout's windows and freezes. Without windows, it is open but for the freezes.
type Calendar struct {
	windows []window
	freezes []v1alpha1.Freeze
}

// NewCalendar checks windows and freezes. Its error names the first one that is wrong, and the fix.
func NewCalendar(windows []v1alpha1.Window, freezes []v1alpha1.Freeze) (Calendar, error) {
	c := Calendar{freezes: slices.Clone(freezes)}
	for i, spec := range windows {
		w, err := newWindow(spec)
		if err != nil {
			return Calendar{}, fmt.Errorf("windows[%d] (%q): %w", i, spec.Schedule, err)
		}
		c.windows = append(c.windows, w)
	}
	for i, freeze := range freezes {
		if !freeze.From.Before(&freeze.To) {
			return Calendar{}, fmt.Errorf("freezes[%d] covers no time; put from before to", i)
		}
	}
	slices.SortStableFunc(c.freezes, func(a, b v1alpha1.Freeze) int { return a.From.Compare(b.From.Time) })
	return c, nil
}

// Permit is open if the whole time from now until now+need is inside a window and outside every freeze.
// Windows that overlap or touch count as one.
func (c Calendar) Permit(now time.Time, need time.Duration) Permit {
	need = max(need, time.Nanosecond)
	next := c.firstFit(now, need)
	switch {
	case next.IsZero():
		why := fmt.Sprintf("no window is long enough for a node, which takes about %s; lengthen one", need.Round(time.Second))
		return Permit{Reason: WindowTooShort, Why: why}
	case next.Equal(now):
		return Permit{Open: true}
	}
	reason, why := c.obstacle(now, need)
	return Permit{Next: next.UTC(), Reason: reason, Why: why}
}

// maxShortOpenings is how many too short openings firstFit examines, in case adjacent ones add up to enough time. It
// covers a year of two windows a day.
const maxShortOpenings = 750

// firstFit returns the first instant from t on that is permitted for need, or zero.
func (c Calendar) firstFit(t time.Time, need time.Duration) time.Time {
	windows := newOpeningCursor(c.windows)
	for misses := 0; ; {
		open := windows.nextOpenSpan(t, need)
		freeze := c.freezeWithin(span{open.start, open.start.Add(need)})
		switch {
		case freeze != nil:
			t = freeze.To.Time
			windows = newOpeningCursor(windows.windows) // The freeze may end before the time that the cursor has reached.
		case open.end.Sub(open.start) >= need:
			return open.start
		case misses < maxShortOpenings:
			t = open.end
			misses++
		default:
			// From here on, only the windows that are long enough by themselves count.
			long := slices.DeleteFunc(slices.Clone(c.windows), func(w window) bool { return w.length < need })
			if len(long) == 0 {
				return time.Time{}
			}
			windows = newOpeningCursor(long)
		}
	}
}

// obstacle names the first thing that a node would run into if it started now.
func (c Calendar) obstacle(now time.Time, need time.Duration) (reason, why string) {
	if freeze := c.freezeWithin(span{now, now.Add(time.Nanosecond)}); freeze != nil {
		return Frozen, describeFreeze(freeze) + " is on"
	}
	open := newOpeningCursor(c.windows).nextOpenSpan(now, need)
	if open.start.After(now) {
		return WindowClosed, "no window is open"
	}
	if freeze := c.freezeWithin(open); freeze != nil {
		return Frozen, describeFreeze(freeze) + " begins before a node would finish"
	}
	return WindowClosed, "the window closes before a node would finish"
}

// freezeWithin returns the earliest freeze that overlaps s, or nil.
func (c Calendar) freezeWithin(s span) *v1alpha1.Freeze {
	for i := range c.freezes {
		if freeze := &c.freezes[i]; freeze.From.Time.Before(s.end) && freeze.To.After(s.start) {
			return freeze
		}
	}
	return nil
}

func describeFreeze(freeze *v1alpha1.Freeze) string {
	if freeze.Reason == "" {
		return "a freeze"
	}
	return fmt.Sprintf("the freeze %q", freeze.Reason)
}

// CalendarOf returns the calendar for an update of a pool's node: the pool's own windows or else the Rollout's, unless the
// disruption needs none, and the freezes. It leaves out what a person has overridden for the run under way, or for the nodes that catch up.
func CalendarOf(rollout *v1alpha1.Rollout, pool string, disruption v1alpha1.Disruption) (Calendar, error) {
	spec, status := &rollout.Spec, &rollout.Status
	windows, freezes, field := spec.Windows, spec.Freezes, ""
	if own := Stage(spec.Stages, pool).Windows; len(own) > 0 {
		windows, field = own, "the stage of pool "+pool+": "
	}
	overridden := status.Run != nil && status.WindowOverride.Covers(status.Run.Target.Digest, pool) ||
		status.OnlyCatchesUp() && status.WindowOverride.Covers(status.Digest, pool)
	// Others' changes that drain no node, such as a new pull secret, are often urgent, and reach the nodes at once without a guard.
	if overridden || status.Run.IsForeign() && !disruption.Drains() || spec.Anytime != "" && disruption.Severity() <= spec.Anytime.Severity() {
		windows = nil
	}
	if overridden && status.WindowOverride.Force {
		freezes = nil
	}
	calendar, err := NewCalendar(windows, freezes)
	if err != nil {
		err = fmt.Errorf("%s%w", field, err)
	}
	return calendar, err
}

// CheckSchedules returns the first mistake in a spec's windows and freezes, those of its stages included.
func CheckSchedules(spec v1alpha1.RolloutSpec) error {
	_, err := NewCalendar(spec.Windows, spec.Freezes)
	for _, stage := range spec.Stages {
		if err == nil {
			_, err = CalendarOf(&v1alpha1.Rollout{Spec: spec}, stage.Pool, v1alpha1.DisruptionReboot)
		}
	}
	return err
}
