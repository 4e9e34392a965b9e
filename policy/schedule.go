package policy

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// bitset is a set of numbers below 64.
type bitset uint64

func (b bitset) has(n int) bool { return b>>n&1 == 1 }

// from returns the smallest member that is n or more.
func (b bitset) from(n int) (int, bool) { return n + bits.TrailingZeros64(uint64(b>>n)), b>>n != 0 }

// schedule is a cron expression. It names readings of a wall clock, which it
// holds as times in UTC, and knows nothing of zones.
type schedule struct {
	minutes, hours, days, months bitset
	// weekdays holds the weekdays that match on their first to fifth turn in a month, and on their last.
	weekdays [lastTurn + 1]bitset
}

const lastTurn = 5

// matchesDay wants both day fields to match. Cron wants either, which would
// turn "8-14 * TUE" into reboots on ten days of a month or more.
func (s *schedule) matchesDay(t time.Time) bool {
	day, weekday := t.Day(), int(t.Weekday())
	return s.days.has(day) && (s.weekdays[(day-1)/7].has(weekday) ||
		s.weekdays[lastTurn].has(weekday) && t.AddDate(0, 0, 7).Month() != t.Month())
}

// next returns the first reading after t, and false if the schedule never fires.
func (s *schedule) next(t time.Time) (time.Time, bool) {
	t = t.Truncate(time.Minute).Add(time.Minute)
	// Any date meets any weekday within 40 years, even across a century that is no leap year.
	for limit := t.Year() + 40; t.Year() <= limit; {
		hour, minute, _ := t.Clock()
		nextHour, today := s.hours.from(hour)
		nextMinute, thisHour := s.minutes.from(minute)
		switch {
		case !s.months.has(int(t.Month())):
			t = time.Date(t.Year(), t.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !today || !s.matchesDay(t):
			t = t.Add(time.Duration((24-hour)*60-minute) * time.Minute)
		case nextHour > hour:
			t = t.Add(time.Duration((nextHour-hour)*60-minute) * time.Minute)
		case !thisHour:
			t = t.Add(time.Duration(60-minute) * time.Minute)
		default:
			return t.Add(time.Duration(nextMinute-minute) * time.Minute), true
		}
	}
	return time.Time{}, false
}

func parseSchedule(text string) (schedule, error) {
	var s schedule
	fields := strings.Fields(strings.ToUpper(text))
	if strings.Contains(text, "=") {
		return s, errors.New("a schedule cannot set a zone; put it in timeZone")
	}
	if len(fields) != 5 {
		return s, errors.New(`write five fields: minute, hour, day of month, month and day of week, as in "0 22 * * 1-5"`)
	}
	var errs [5]error
	s.minutes, errs[0] = cronField{name: "minute", last: 59}.parse(fields[0])
	s.hours, errs[1] = cronField{name: "hour", last: 23}.parse(fields[1])
	s.days, errs[2] = cronField{name: "day of month", first: 1, last: 31}.parse(fields[2])
	s.months, errs[3] = cronField{name: "month", first: 1, last: 12, words: "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"}.parse(fields[3])
	errs[4] = s.parseWeekdays(fields[4])
	for _, err := range errs {
		if err != nil {
			return s, err
		}
	}
	if _, fires := s.next(time.Time{}); !fires {
		return s, errors.New("it never opens, because no date fits its day of month, month and day of week at once; widen one of them")
	}
	return s, nil
}

// parseWeekdays reads a list whose terms may end in a turn: TUE#2, SAT#L.
func (s *schedule) parseWeekdays(list string) error {
	field := cronField{name: "day of week", last: 6, words: "SUN MON TUE WED THU FRI SAT", wraps: true}
	turnNames := []string{"1", "2", "3", "4", "5", "L"}
	previous := ""
	for term := range strings.SplitSeq(list, ",") {
		// In SAT#1,3 the 3 would be every Wednesday, where the third Saturday is meant.
		if day, _, afterTurn := strings.Cut(previous, "#"); afterTurn && slices.Contains(turnNames, term) {
			return fmt.Errorf(`day of week "%s,%s": # takes one number; write %[1]s,%[3]s#%[2]s, or give another weekday by its name`, previous, term, day)
		}
		previous = term
		days, turn, picksTurn := strings.Cut(term, "#")
		set, err := field.parse(days)
		if err != nil {
			return err
		}
		turns := s.weekdays[:lastTurn]
		if picksTurn {
			i := slices.Index(turnNames, turn)
			if i < 0 {
				return fmt.Errorf("day of week %q: after # write 1 to 5, or L for the last of the month", term)
			}
			turns = s.weekdays[i : i+1]
		}
		for i := range turns {
			turns[i] |= set
		}
	}
	return nil
}

// cronField is the range of one of a schedule's fields.
type cronField struct {
	name        string
	first, last int
	words       string // names for the values from first on
	wraps       bool   // first may also stand after last, as Sunday does
}

func (f cronField) parse(list string) (bitset, error) {
	var set bitset
	for term := range strings.SplitSeq(list, ",") {
		span, stepText, stepped := strings.Cut(term, "/")
		low, high, err := f.span(span, stepped)
		if err != nil {
			return 0, fmt.Errorf("%s %q: %w", f.name, term, err)
		}
		step := 1
		if stepped {
			if step, err = strconv.Atoi(stepText); err != nil || step < 1 || step > f.last+1 {
				return 0, fmt.Errorf("%s %q: after / write a step from 1 to %d", f.name, term, f.last+1)
			}
		}
		for n := low; n <= high; n += step {
			set |= 1 << (n % (f.last + 1))
		}
	}
	return set, nil
}

// span reads "*", a value or a range. A single value before a step runs to the field's end.
func (f cronField) span(text string, stepped bool) (low, high int, err error) {
	if text == "*" || text == "?" {
		return f.first, f.last, nil
	}
	lowText, highText, isRange := strings.Cut(text, "-")
	if low, err = f.value(lowText); err != nil {
		return 0, 0, err
	}
	switch {
	case !isRange && stepped:
		return low % (f.last + 1), f.last, nil
	case !isRange:
		return low, low, nil
	}
	if high, err = f.value(highText); err != nil {
		return 0, 0, err
	}
	if f.wraps && high == f.first && low > high {
		high = f.last + 1
	}
	if low > high {
		return 0, 0, f.backwards(low, high)
	}
	return low, high, nil
}

func (f cronField) backwards(low, high int) error {
	if low > f.last { // This is Sunday, written as 7.
		return fmt.Errorf("the range runs backwards; write %d-%d", f.first, high)
	}
	return fmt.Errorf("the range runs backwards; write two, as in %d-%d,%d-%d", low, f.last, f.first, high)
}

func (f cronField) value(text string) (int, error) {
	words := strings.Fields(f.words)
	if i := slices.Index(words, text); i >= 0 {
		return f.first + i, nil
	}
	last := f.last
	if f.wraps {
		last++
	}
	n, err := strconv.Atoi(text)
	switch {
	case err == nil && f.first <= n && n <= last:
		return n, nil
	case len(words) > 0:
		return 0, fmt.Errorf("write a number from %d to %d, or %s to %s", f.first, last, words[0], words[len(words)-1])
	default:
		return 0, fmt.Errorf("write a number from %d to %d", f.first, last)
	}
}
