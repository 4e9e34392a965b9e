package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// oracle marks each minute of a few weeks as permitted or not, by brute force and without parsing any schedule.
type oracle struct {
	origin    time.Time
	permitted []bool
}

const (
	oracleDay     = 24 * 60
	oracleMinutes = 21 * oracleDay
)

func (o oracle) at(minute int) time.Time { return o.origin.Add(time.Duration(minute) * time.Minute) }

// term is a cron field with its meaning written out, so that the oracle shares no parser with the calendar.
type term struct {
	text    string
	matches func(int) bool
}

func listed(text string, values ...int) term {
	return term{text, func(n int) bool { return slices.Contains(values, n) }}
}

// randomSchedule returns a cron expression, and a function that says whether it matches a wall-clock time.
func randomSchedule(random *rand.Rand) (string, func(time.Time) bool) {
	all := term{"*", func(int) bool { return true }}
	odd := func(n int) bool { return n%2 == 1 }
	minute := oneOf(random, listed("0", 0), listed("0", 0), listed("30", 30), listed("15,45", 15, 45), listed("10-12", 10, 11, 12), listed("59", 59))
	hour := oneOf(random, listed("0", 0), listed("1", 1), listed("2", 2), listed("3", 3), listed("23", 23),
		listed("0-3", 0, 1, 2, 3), listed("*/5", 0, 5, 10, 15, 20), term{"1-23/2", odd}, all)
	day := oneOf(random, all, all, term{"?", all.matches}, term{"*/2", odd}, term{"1-14,28-31", func(n int) bool { return n <= 14 || n >= 28 }})
	month := oneOf(random, all, all, all, listed("mar,oct-dec", 3, 10, 11, 12))
	weekday := oneOf(random, all, all, all, listed("0", 0), listed("7", 0), listed("1-5", 1, 2, 3, 4, 5), listed("sat", 6),
		listed("*/2", 0, 2, 4, 6), listed("fri-sun", 5, 6, 0), listed("3-7/2", 3, 5, 0), listed("4-7/2", 4, 6))
	occurrence := oneOf(random, term{"", all.matches}, term{"", all.matches}, term{"", all.matches}, term{"", all.matches},
		listed("#1", 1), listed("#2", 2), listed("#5", 5))
	text := fmt.Sprintf("%s %s %s %s %s%s", minute.text, hour.text, day.text, month.text, weekday.text, occurrence.text)
	return text, func(t time.Time) bool {
		return minute.matches(t.Minute()) && hour.matches(t.Hour()) && day.matches(t.Day()) && month.matches(int(t.Month())) &&
			weekday.matches(int(t.Weekday())) && occurrence.matches((t.Day()+6)/7)
	}
}

// addWindow steps through the zone's clock, and opens whenever the clock reaches or passes a matching time for the first time.
func (o oracle) addWindow(matches func(time.Time) bool, minutes int, zone *time.Location) {
	reading := func(minute int) time.Time {
		l := o.at(minute).In(zone)
		return time.Date(l.Year(), l.Month(), l.Day(), l.Hour(), l.Minute(), 0, 0, time.UTC)
	}
	reached, closes := reading(0), 0
	for minute := range o.permitted {
		for now := reading(minute); reached.Before(now); {
			if reached = reached.Add(time.Minute); matches(reached) {
				closes = minute + minutes
			}
		}
		o.permitted[minute] = o.permitted[minute] || minute < closes
	}
}

// firstFit returns the first minute from start on that begins need permitted ones, or -1.
func (o oracle) firstFit(start, need int) int {
	for minute := start; minute < len(o.permitted); minute++ {
		if !o.permitted[minute] {
			start = minute + 1
		} else if minute+1-start >= need {
			return start
		}
	}
	return -1
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomCalendar returns one calendar twice. The clocks change on its fifth day.
func randomCalendar(t *testing.T, random *rand.Rand) (Calendar, oracle) {
	change := oneOf(random,
		[2]string{"Europe/Berlin", "2027-03-28"}, [2]string{"Europe/Berlin", "2040-10-28"},
		[2]string{"America/New_York", "2027-03-14"}, [2]string{"America/New_York", "2027-11-07"},
		[2]string{"Australia/Lord_Howe", "2027-04-04"}, [2]string{"Australia/Lord_Howe", "2027-10-03"}, // by half an hour
		[2]string{"America/Havana", "2027-03-14"}, [2]string{"America/Santiago", "2027-04-04"}, // at midnight
		[2]string{"Pacific/Apia", "2011-12-30"},  // by a day
		[2]string{"Europe/Dublin", "2040-12-31"}) // not at all, but a leap year ends
	o := oracle{utc(change[1]+" 00:00").AddDate(0, 0, -4), make([]bool, oracleMinutes)}

	var windows []v1alpha1.Window
	for range 1 + random.IntN(3) {
		text, matches := randomSchedule(random)
		minutes := oneOf(random, 1, 30, 60, 60, 90, 360, oracleDay)
		zone, err := time.LoadLocation(oneOf(random, change[0], change[0], change[0], "UTC", "Asia/Kathmandu"))
		if err != nil {
			t.Fatal(err)
		}
		o.addWindow(matches, minutes, zone)
		windows = append(windows, v1alpha1.Window{Schedule: text, Duration: v1alpha1.Duration(fmt.Sprint(minutes, "m")), TimeZone: zone.String()})
	}
	var freezes []v1alpha1.Freeze
	for range random.IntN(4) {
		from := random.IntN(8 * oracleDay)
		to := from + oneOf(random, 1, 45, 600, 3*oracleDay)
		clear(o.permitted[from:to])
		freezes = append(freezes, v1alpha1.Freeze{From: metav1.NewTime(o.at(from)), To: metav1.NewTime(o.at(to))})
	}
	t.Logf("windows %v, freezes %v", windows, freezes)
	calendar, err := NewCalendar(windows, freezes)
	if err != nil {
		t.Fatal(err)
	}
	return calendar, o
}

func TestCalendarAgreesWithOracle(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			calendar, o := randomCalendar(t, random)
			for range 60 {
				// The first two days let windows from before the origin run out.
				now, need := 2*oracleDay+random.IntN(4*oracleDay), oneOf(random, 0, 1, 20, 60, 61, 120, 400)
				want := o.firstFit(now, need)
				permit := calendar.Permit(o.at(now), time.Duration(need)*time.Minute)
				agrees := permit.Open == (want == now)
				if want > now {
					agrees = permit.Next.Equal(o.at(want)) && slices.Contains([]string{WindowClosed, Frozen}, permit.Reason)
				} else if want < 0 {
					agrees = agrees && (permit.Next.IsZero() || permit.Next.After(o.at(oracleMinutes-max(need, 1))))
				}
				if !agrees {
					t.Fatalf("at %s for %d minutes: got %+v, want minute %d (%s)", o.at(now), need, permit, want, o.at(want))
				}
			}
		})
	}
}
