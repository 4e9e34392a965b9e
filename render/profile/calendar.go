package profile

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// isCalendarEvent accepts the common part of systemd.time(7): a shorthand, or weekdays, date and time,
// each optional, and then a time zone. A timer that systemd cannot read never runs, and never fails either.
func isCalendarEvent(event string) bool {
	words := strings.Split(event, " ")
	if last := len(words) - 1; last > 0 && isTimeZone(words[last]) {
		words = words[:last]
	}
	shorthands := []string{"minutely", "hourly", "daily", "weekly", "monthly", "quarterly", "semiannually", "yearly"}
	if len(words) == 1 && slices.Contains(shorthands, words[0]) {
		return true
	}
	for _, is := range []func(string) bool{isWeekdays, isDate, isTime} {
		if len(words) > 0 && is(words[0]) {
			words = words[1:]
		}
	}
	return len(words) == 0
}

func isTimeZone(word string) bool {
	if word != "UTC" && (!strings.Contains(word, "/") || !madeOf(word, "/_+-")) {
		return false
	}
	_, err := time.LoadLocation(word)
	return err == nil
}

func isWeekdays(word string) bool {
	for days := range strings.SplitSeq(word, ",") {
		first, last, isRange := strings.Cut(days, "..")
		if weekday(first) < 0 || isRange && weekday(last) < weekday(first) {
			return false
		}
	}
	return true
}

// weekday counts from Monday, as systemd does.
func weekday(name string) int {
	days := []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
	return slices.IndexFunc(days, func(day string) bool {
		return madeOf(name, "") && (strings.EqualFold(name, day) || strings.EqualFold(name, day[:3]))
	})
}

type bounds struct{ least, most uint64 }

func isDate(word string) bool {
	parts, limits := strings.Split(word, "-"), []bounds{{1970, 2199}, {1, 12}, {1, 31}}
	return len(parts) >= 2 && len(parts) <= 3 && slices.EqualFunc(limits[3-len(parts):], parts, bounds.accepts)
}

func isTime(word string) bool {
	parts, limits := strings.Split(word, ":"), []bounds{{0, 23}, {0, 59}, {0, 59}}
	return len(parts) >= 2 && len(parts) <= 3 && slices.EqualFunc(limits[:len(parts)], parts, bounds.accepts)
}

// accepts reports whether a text is *, or a list of numbers and ranges, each with an optional /step.
func (b bounds) accepts(part string) bool {
	return part == "*" || !slices.ContainsFunc(strings.Split(part, ","), func(term string) bool { return !b.acceptsTerm(term) })
}

func (b bounds) acceptsTerm(term string) bool {
	span, repeat, repeats := strings.Cut(term, "/")
	from, to, isRange := strings.Cut(span, "..")
	first, err := strconv.ParseUint(from, 10, 16)
	last, step := b.most, uint64(0)
	if isRange && err == nil {
		last, err = strconv.ParseUint(to, 10, 16)
		step = 1
	}
	if repeats && err == nil {
		step, err = strconv.ParseUint(repeat, 10, 16)
	}
	return err == nil && (step > 0 || !repeats) && b.least <= first && first+step <= last && last <= b.most
}
