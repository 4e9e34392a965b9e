package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files, and neither has Windows.

	"nodeperch.dev/perch/api/v1alpha1"
)

// window places a schedule in a zone. Each opening lasts for length of real time, whatever the clocks do meanwhile.
type window struct {
	schedule schedule
	zone     *time.Location
	length   time.Duration
}

func newWindow(spec v1alpha1.Window) (window, error) {
	schedule, err := parseSchedule(spec.Schedule)
	if err != nil {
		return window{}, err
	}
	zone, err := loadZone(spec.TimeZone)
	if err != nil {
		return window{}, err
	}
	length := spec.Duration.Value()
	if length < time.Minute {
		return window{}, fmt.Errorf("duration %q is not usable; write 1m or more, as in 6h or 1h30m", spec.Duration)
	}
	return window{schedule, zone, length}, nil
}

func loadZone(name string) (*time.Location, error) {
	// These two are fixed offsets, though most of the people who write them change their clocks. CET and its like do change.
	if cities, fixed := map[string][2]string{
		"EST": {"America/New_York", "America/Panama"},
		"MST": {"America/Denver", "America/Phoenix"},
	}[strings.ToUpper(name)]; fixed {
		return nil, fmt.Errorf("timeZone %q ignores summer time; write %s, or %s for the same offset all year", name, cities[0], cities[1])
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local { // "Local" would depend on where Perch runs.
		return nil, fmt.Errorf("unknown timeZone %q; write an IANA name such as Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// span is the time from start until just before end.
type span struct{ start, end time.Time }

// opening returns the first opening that ends after t.
func (w *window) opening(t time.Time) span {
	after := t.Add(-w.length)
	reading := after.UTC().Add(w.offset(after))
	for {
		reading, _ = w.schedule.next(reading) // newWindow has checked that the schedule matches some time.
		// When the clocks go back, the wall-clock times that repeat have already opened the window once.
		if start := w.instant(reading); start.After(after) {
			return span{start, start.Add(w.length)}
		}
	}
}

// instant returns when the zone's clocks first reach or pass a wall-clock time. So a window opens once in a repeated hour,
// and right after the jump in a skipped hour. time.Date guarantees neither.
func (w *window) instant(reading time.Time) time.Time {
	const day = 24 * time.Hour
	before, after := w.offset(reading.Add(-day)), w.offset(reading.Add(day))
	byOld, byNew := reading.Add(-before), reading.Add(-after)
	switch {
	case before == after || w.offset(byOld) == before:
		return byOld
	case w.offset(byNew) == after:
		return byNew
	}
	jump, _ := byOld.In(w.zone).ZoneBounds()
	return jump.UTC()
}

func (w *window) offset(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// openingCursor goes forward through the openings of several windows, and computes each opening only once.
type openingCursor struct {
	windows  []window
	openings []span
}

func newOpeningCursor(windows []window) openingCursor {
	return openingCursor{windows, make([]span, len(windows))}
}

// nextOpenSpan returns the first unbroken open time from t on, cut off at limit.
func (s openingCursor) nextOpenSpan(t time.Time, limit time.Duration) span {
	if len(s.windows) == 0 {
		return span{t, t.Add(limit)}
	}
	open := s.earliest(t)
	if open.start.Before(t) {
		open.start = t
	}
	for open.end.Sub(open.start) < limit {
		following := s.earliest(open.end)
		if following.start.After(open.end) {
			return open
		}
		open.end = following.end
	}
	return span{open.start, open.start.Add(limit)}
}

// earliest returns the opening that starts first among those that end after t.
func (s openingCursor) earliest(t time.Time) span {
	for i := range s.windows {
		if !s.openings[i].end.After(t) {
			s.openings[i] = s.windows[i].opening(t)
		}
	}
	return slices.MinFunc(s.openings, func(a, b span) int { return a.start.Compare(b.start) })
}
