package policy

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
)

// cronField is one of a schedule's fields. The cron library parses it, and cronField words the refusals.
type cronField struct {
	name        string
	option      cron.ParseOption
	first, last int
	// allowed describes the field's values for an error message.
	allowed string
	// values picks the field's bit set from a parsed schedule.
	values func(*cron.SpecSchedule) uint64
}

func dateFields() []cronField {
	return []cronField{
		{"minute", cron.Minute, 0, 59, "0 to 59", func(s *cron.SpecSchedule) uint64 { return s.Minute }},
		{"hour", cron.Hour, 0, 23, "0 to 23", func(s *cron.SpecSchedule) uint64 { return s.Hour }},
		{"day of month", cron.Dom, 1, 31, "1 to 31", func(s *cron.SpecSchedule) uint64 { return s.Dom }},
		{"month", cron.Month, 1, 12, "1 to 12, or JAN to DEC", func(s *cron.SpecSchedule) uint64 { return s.Month }},
	}
}

// parse returns the values of one term of a list, such as 5, 1-5 or */2, as a bit set.
func (f cronField) parse(term string) (uint64, error) {
	span, stepText, stepped := strings.Cut(term, "/")
	// The library accepts any step, and would read */90 in the minute field as "each hour".
	if step, err := strconv.Atoi(stepText); stepped && (err != nil || step < 1 || step > f.last+1) {
		return 0, fmt.Errorf("after / write a step from 1 to %d", f.last+1)
	}
	if lowText, highText, isRange := strings.Cut(span, "-"); isRange {
		low, lowValid := f.value(lowText)
		high, highValid := f.value(highText)
		switch {
		case !lowValid || !highValid: // The library would read *-5 as *.
			return 0, f.invalidValue()
		case low > high:
			return 0, fmt.Errorf("the range runs backwards; write two, as in %d-%d,%d-%d", low, f.last, f.first, high)
		}
	}
	parsed, err := cron.NewParser(f.option).Parse(term)
	if err != nil {
		return 0, f.invalidValue()
	}
	return f.values(parsed.(*cron.SpecSchedule)), nil
}

// value returns the number that a single number or name stands for.
func (f cronField) value(text string) (int, bool) {
	set, err := f.parse(text)
	return bits.TrailingZeros64(set), err == nil && bits.OnesCount64(set) == 1
}

func (f cronField) invalidValue() error { return errors.New("write a number from " + f.allowed) }

// parseWeekdayTerm adds what the library lacks: 7 as Sunday, and a range that ends in Sunday, such as FRI-SUN.
func parseWeekdayTerm(term string) (uint64, error) {
	field := cronField{"day of week", cron.Dow, 0, 6, "0 to 7, or SUN to SAT", func(s *cron.SpecSchedule) uint64 { return s.Dow }}
	span, _, _ := strings.Cut(term, "/")
	stepSuffix := term[len(span):]
	lowText, highText, isRange := strings.Cut(span, "-")
	low, lowValid := field.value(sevenAsZero(lowText))
	high, highValid := field.value(sevenAsZero(highText))
	switch {
	case !isRange:
		return field.parse(sevenAsZero(span) + stepSuffix)
	case !lowValid || !highValid:
		return 0, field.invalidValue()
	case isSeven(lowText) && high > 0:
		return 0, fmt.Errorf("the range runs backwards; write 0-%d", high)
	case isSeven(lowText):
		return field.parse("0-0" + stepSuffix)
	case isSeven(highText) || high == 0 && low > 0:
		return weekdaysUntilSunday(field, low, stepSuffix)
	}
	return field.parse(term)
}

// weekdaysUntilSunday has the library count to Saturday, and adds Sunday if a step lands on it.
func weekdaysUntilSunday(field cronField, low int, stepSuffix string) (uint64, error) {
	set, err := field.parse(fmt.Sprintf("%d-6%s", low, stepSuffix))
	step, _ := strconv.Atoi(strings.TrimPrefix(stepSuffix, "/"))
	if (7-low)%max(step, 1) == 0 {
		set |= 1
	}
	return set, err
}

func isSeven(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && n == 7
}

func sevenAsZero(text string) string {
	if isSeven(text) {
		return "0"
	}
	return text
}
