package policy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// utc reads "2027-01-04 22:00". The empty string is the zero time.
func utc(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil && text != "" {
		panic(err)
	}
	return t
}

// windowsOf reads windows written as "schedule|duration|zone" and parted by semicolons.
func windowsOf(text string) (windows []v1alpha1.Window) {
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' }) {
		parts := strings.Split(entry+"|", "|")
		windows = append(windows, v1alpha1.Window{Schedule: parts[0], Duration: v1alpha1.Duration(parts[1]), TimeZone: parts[2]})
	}
	return windows
}

func freezeOf(from, to, reason string) v1alpha1.Freeze {
	return v1alpha1.Freeze{From: metav1.NewTime(utc(from)), To: metav1.NewTime(utc(to)), Reason: reason}
}

func mustCalendar(t testing.TB, windows string, freezes ...v1alpha1.Freeze) Calendar {
	t.Helper()
	calendar, err := NewCalendar(windowsOf(windows), freezes)
	if err != nil {
		t.Fatal(err)
	}
	return calendar
}

// 2027-01-04 is a Monday. Berlin's clocks change on March 28 and October 31, at 01:00 UTC.
func TestCalendarOpensAt(t *testing.T) {
	for _, test := range []struct {
		name, windows, now string
		minutes            int
		want               string
	}{
		{"no windows", "", "2027-01-04 12:00", 600, "2027-01-04 12:00"},
		{"first instant", "0 22 * * 1-5|6h", "2027-01-04 22:00", 0, "2027-01-04 22:00"},
		{"past midnight, into Saturday", "0 22 * * 1-5|6h", "2027-01-09 03:59", 0, "2027-01-09 03:59"},
		{"the end is outside", "0 22 * * 1-5|6h", "2027-01-09 04:00", 0, "2027-01-11 22:00"},
		{"just fits", "0 22 * * *|6h", "2027-01-05 03:30", 30, "2027-01-05 03:30"},
		{"just does not fit", "0 22 * * *|6h", "2027-01-05 03:31", 30, "2027-01-05 22:00"},
		{"touching", "0 1 * * *|1h;0 2 * * 3|1h", "2027-01-04 00:00", 120, "2027-01-06 01:00"},
		{"overlapping", "0 1 * * *|2h;0 2 * * *|2h", "2027-01-04 00:00", 180, "2027-01-04 01:00"},
		{"joins itself", "* * * * *|1m", "2027-01-04 00:00", 3000, "2027-01-04 00:00"},
		{"second Tuesday", "0 22 * * 2#2|1h", "2027-01-13 00:00", 0, "2027-02-09 22:00"},
		{"both day fields must match", "0 22 8-14 * tue|1h", "2027-01-13 00:00", 0, "2027-02-09 22:00"},
		{"last Saturday", "0 0 * * SAT#L|1h", "2027-01-01 00:00", 0, "2027-01-30 00:00"},
		{"first and third Saturday", "0 0 * * SAT#1,SAT#3|1h", "2027-01-03 00:00", 0, "2027-01-16 00:00"},
		{"a Saturday and each Wednesday", "0 0 * * SAT#1,WED|1h", "2027-01-03 00:00", 0, "2027-01-06 00:00"},
		{"fifth Monday", "0 0 * * 1#5|1h", "2027-01-01 00:00", 0, "2027-03-29 00:00"},
		{"7 is Sunday", "0 0 * * 7|1h", "2027-01-04 00:00", 0, "2027-01-10 00:00"},
		{"a range up to Sunday", "0 0 * * SAT-SUN|1h", "2027-01-09 12:00", 0, "2027-01-10 00:00"},
		{"a step that lands on Sunday", "0 0 * * 5-7/2|1h", "2027-01-09 00:00", 0, "2027-01-10 00:00"},
		{"a step that passes Sunday", "0 0 * * 4-7/2|1h", "2027-01-09 12:00", 0, "2027-01-14 00:00"},
		{"from Sunday to Sunday", "0 0 * * SUN-SUN|1h", "2027-01-04 00:00", 0, "2027-01-10 00:00"},
		{"leap days eight years apart", "0 0 29 2 *|1h", "2096-03-01 00:00", 0, "2104-02-29 00:00"},
		{"an open step stops at Saturday", "0 0 * * 1/2|1h", "2027-01-09 00:00", 0, "2027-01-11 00:00"},
		{"stray blanks", " 0\t22  * * ? |1h", "2027-01-04 00:00", 0, "2027-01-04 22:00"},
		{"leap day on a Monday", "0 0 29 feb 1|1h", "2072-03-01 00:00", 0, "2112-02-29 00:00"},
		{"skipped start", "30 2 * * *|1h|Europe/Berlin", "2027-03-27 12:00", 60, "2027-03-28 01:00"},
		{"repeated start, first", "30 2 * * *|10m|Europe/Berlin", "2027-10-30 12:00", 0, "2027-10-31 00:30"},
		{"repeated start, not again", "30 2 * * *|10m|Europe/Berlin", "2027-10-31 00:40", 0, "2027-11-01 01:30"},
		{"skipped day", "0 12 30 12 *|1h|Pacific/Apia", "2011-12-01 00:00", 0, "2011-12-30 10:00"},
		{"joined by the jump alone", "0 1,3 * * *|1h|Europe/Berlin", "2027-04-01 00:00", 120, "2028-03-26 00:00"},
		{"too short", "0 22 * * *|30m", "2027-01-04 22:00", 31, ""},
		{"many, all too short", "*/2 * * * *|1m", "2027-01-04 22:00", 2, ""},
		{"a long one behind many short ones", "*/2 * * * *|1m;0 0 1 12 *|1h", "2027-01-04 22:00", 5, "2027-12-01 00:00"},
	} {
		t.Run(test.name, func(t *testing.T) {
			permit := mustCalendar(t, test.windows).Permit(utc(test.now), time.Duration(test.minutes)*time.Minute)
			if permit.Open != (test.want == test.now) || !permit.Open && !permit.Next.Equal(utc(test.want)) {
				t.Errorf("got %+v, want it to open at %q", permit, test.want)
			}
		})
	}
}

func TestCalendarSaysWhy(t *testing.T) {
	calendar := mustCalendar(t, "0 22 * * *|6h",
		freezeOf("2027-01-10 00:00", "9000-01-01 23:00", ""),
		freezeOf("2027-01-06 00:00", "2027-01-08 12:00", "audit"))
	for now, want := range map[string]Permit{
		"2027-01-04 12:00": {Next: utc("2027-01-04 22:00"), Reason: WindowClosed, Why: "no window is open"},
		"2027-01-05 03:30": {Next: utc("2027-01-05 22:00"), Reason: WindowClosed, Why: "the window closes before a node would finish"},
		"2027-01-05 23:00": {Open: true},
		"2027-01-05 23:01": {Next: utc("2027-01-08 22:00"), Reason: Frozen, Why: `the freeze "audit" begins before a node would finish`},
		"2027-01-07 12:00": {Next: utc("2027-01-08 22:00"), Reason: Frozen, Why: `the freeze "audit" is on`},
		"2027-01-10 00:00": {Next: utc("9000-01-01 23:00"), Reason: Frozen, Why: "a freeze is on"},
	} {
		if diff := cmp.Diff(want, calendar.Permit(utc(now), time.Hour)); diff != "" {
			t.Errorf("at %s (-want +got):\n%s", now, diff)
		}
	}
	want := Permit{Reason: WindowTooShort, Why: "no window is long enough for a node, which takes about 7h0m0s; lengthen one"}
	if diff := cmp.Diff(want, calendar.Permit(utc("2027-01-04 22:00"), 7*time.Hour)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCalendarRefuses(t *testing.T) {
	for window, want := range map[string]string{
		"@every 1h|1h":                  "write five fields",
		"@daily|1h":                     "write five fields",
		"0 0 22 * * *|1h":               "write five fields",
		"TZ=Asia/Tokyo 0 22 * *|1h":     "put it in timeZone",
		"CRON_TZ=UTC 0 22 * * *|1h":     "put it in timeZone",
		"60 22 * * *|1h":                `minute "60": write a number from 0 to 59`,
		", 22 * * *|1h":                 `minute "": write a number`,
		"*-5 22 * * *|1h":               `minute "*-5": write a number`,
		"*/0 22 * * *|1h":               "a step from 1 to 60",
		"*/90 * * * *|1h":               "a step from 1 to 60",
		"0 22-2 * * *|1h":               "write two, as in 22-23,0-2",
		"0 0 0 * *|1h":                  `day of month "0": write a number from 1 to 31`,
		"0 0 * * Monday|1h":             "from 0 to 7, or SUN to SAT",
		"0 0 * * 8|1h":                  "from 0 to 7, or SUN to SAT",
		"0 0 * * 2#6|1h":                "after # write 1 to 5, or L",
		"0 0 * * SAT#1,3|1h":            "write SAT#1,SAT#3",
		"0 0 * * 6#2,L|1h":              "write 6#2,6#L",
		"0 0 * * 7-4|1h":                "backwards; write 0-4",
		"0 0 * * *|1h|EST":              "ignores summer time; write America/New_York",
		"0 0 * * *|1h|MST":              "ignores summer time; write America/Denver",
		"0 0 30 2 *|1h":                 "never opens",
		"0 0 1 * 2#2|1h":                "never opens",
		"0 0 * * *|1h|Europe/Atlantis":  `unknown timeZone "Europe/Atlantis"`,
		"0 0 * * *|1h|Local":            `unknown timeZone "Local"`,
		"0 0 * * *|1h|../../etc/passwd": "unknown timeZone",
		"0 0 * * *|":                    "write 1m or more",
	} {
		_, err := NewCalendar(windowsOf("0 0 * * *|1h;"+window), nil)
		if err == nil || !strings.HasPrefix(err.Error(), "windows[1] (") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error about windows[1] with %q", window, err, want)
		}
	}
	if _, err := NewCalendar(nil, []v1alpha1.Freeze{freezeOf("2027-01-02 00:00", "2027-01-01 00:00", "")}); err == nil {
		t.Error("a freeze that ends before it begins was accepted")
	}
}

func BenchmarkPermit(b *testing.B) {
	const nightly = "0 22 * * 1-5|6h|Europe/Berlin"
	rare := strings.Join(slices.Repeat([]string{"0 0 29 2 1|1m|Europe/Berlin"}, 63), ";")
	for _, bench := range []struct{ name, windows, now string }{
		{"open", nightly, "2027-01-04 23:00"},
		{"closed", nightly, "2027-01-09 12:00"},
		{"every minute", "* * * * *|1m|Europe/Berlin", "2027-01-09 12:00"},
		{"too short", "0 22 * * 1-5|10m|Europe/Berlin", "2027-01-09 12:00"},
		{"64 windows, too short", rare + ";*/2 * * * *|1m", "2027-01-09 12:00"},
	} {
		calendar, now := mustCalendar(b, bench.windows), utc(bench.now)
		b.Run(bench.name, func(b *testing.B) {
			for b.Loop() {
				calendar.Permit(now, 20*time.Minute)
			}
		})
	}
}
