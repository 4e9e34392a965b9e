package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// schedule is a cron expression. It matches wall-clock times, which it holds as times in UTC.
// The window places them in a zone, because the cron library skips or repeats a time when the clocks change.
type schedule struct {
	// dates matches the minute, hour, day of month and month, on any weekday.
	dates *cron.SpecSchedule
	// weekdays has one set of weekdays for each of the first to fifth occurrence in a month, and one for the last.
	weekdays [lastOccurrence + 1]uint64
}

const lastOccurrence = 5

// matchesWeekday is checked on top of the day of month, so both day fields must match.
// Cron accepts either, which would turn "8-14 * TUE" into reboots on ten days of a month or more.
func (s *schedule) matchesWeekday(t time.Time) bool {
	weekdays := s.weekdays[(t.Day()-1)/7]
	if t.AddDate(0, 0, 7).Month() != t.Month() {
		weekdays |= s.weekdays[lastOccurrence]
	}
	return weekdays&(1<<t.Weekday()) != 0
}

// next returns the first matching time after t, and false if the schedule never matches.
func (s *schedule) next(t time.Time) (time.Time, bool) {
	// Any date meets any weekday within 40 years, even across a century that is no leap year.
	for limit := t.Year() + 40; t.Year() <= limit; {
		// The library counts in seconds, so the search starts at the minute's last second.
		switch match := s.dates.Next(t.Truncate(time.Minute).Add(time.Minute - time.Second)); {
		case match.IsZero():
			t = t.AddDate(4, 0, 0) // The library gives up after five years, and leap days can be eight years apart.
		case s.matchesWeekday(match):
			return match, true
		default:
			t = time.Date(match.Year(), match.Month(), match.Day(), 23, 59, 0, 0, time.UTC)
		}
	}
	return time.Time{}, false
}

func parseSchedule(text string) (s schedule, err error) {
	fields := strings.Fields(strings.ToUpper(text))
	if strings.Contains(text, "=") {
		return s, errors.New("a schedule cannot set a zone; put it in timeZone")
	}
	if len(fields) != 5 {
		return s, errors.New(`write five fields: minute, hour, day of month, month and day of week, as in "0 22 * * 1-5"`)
	}
	if s.dates, err = parseDates(fields[:4]); err != nil {
		return s, err
	}
	if err := s.parseWeekdays(fields[4]); err != nil {
		return s, err
	}
	if _, fires := s.next(time.Time{}); !fires {
		return s, errors.New("it never opens, because no date fits its day of month, month and day of week at once; widen one of them")
	}
	return s, nil
}

// parseDates parses the four fields before the day of week.
func parseDates(fields []string) (*cron.SpecSchedule, error) {
	// The library's errors name neither the field nor a fix, so each term is checked alone first.
	for i, field := range dateFields() {
		for term := range strings.SplitSeq(fields[i], ",") {
			if _, err := field.parse(term); err != nil {
				return nil, fmt.Errorf("%s %q: %w", field.name, term, err)
			}
		}
	}
	dates, err := cron.ParseStandard("TZ=UTC " + strings.Join(fields, " ") + " *")
	if err != nil {
		return nil, err
	}
	return dates.(*cron.SpecSchedule), nil
}

// parseWeekdays parses a list whose terms may pick one occurrence in the month, as TUE#2 and SAT#L do.
func (s *schedule) parseWeekdays(list string) error {
	occurrenceNames := []string{"1", "2", "3", "4", "5", "L"}
	previous := ""
	for term := range strings.SplitSeq(list, ",") {
		// In SAT#1,3 the 3 would be every Wednesday, where the third Saturday is meant.
		if day, _, found := strings.Cut(previous, "#"); found && slices.Contains(occurrenceNames, term) {
			return fmt.Errorf(`day of week "%s,%s": # takes one number; write %[1]s,%[3]s#%[2]s, or give another weekday by its name`, previous, term, day)
		}
		previous = term
		days, occurrence, picksOne := strings.Cut(term, "#")
		set, err := parseWeekdayTerm(days)
		if err != nil {
			return fmt.Errorf("day of week %q: %w", days, err)
		}
		occurrences := s.weekdays[:lastOccurrence]
		if picksOne {
			i := slices.Index(occurrenceNames, occurrence)
			if i < 0 {
				return fmt.Errorf("day of week %q: after # write 1 to 5, or L for the last of the month", term)
			}
			occurrences = s.weekdays[i : i+1]
		}
		for i := range occurrences {
			occurrences[i] |= set
		}
	}
	return nil
}
