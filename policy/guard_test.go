package policy

import (
	"strings"
	"testing"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
)

// 2027-01-04 is a Monday.
func TestAGuardsWindowsBindAnotherRollout(t *testing.T) {
	const now, nightly, saturday = "2027-01-04 22:30", "0 22 * * *|4h", "0 0 * * 6|6h"
	for _, test := range []struct {
		name, own, guards string
		freezes           []v1alpha1.Freeze
		opens             string
	}{
		{name: "both are open", own: nightly, guards: "0 21 * * 1|3h", opens: now},
		{name: "only the guard has windows", guards: saturday, opens: "2027-01-09 00:00"},
		{name: "only the Rollout has windows", own: saturday, opens: "2027-01-09 00:00"},
		{name: "the first overlap", own: "0 1 * * *|2h", guards: saturday, opens: "2027-01-09 01:00"},
		{name: "an overlap that is too short", own: "45 5 * * *|2h;0 2 10-20 * *|1h", guards: saturday, opens: "2027-01-16 02:00"},
		{name: "the guard's freeze", own: nightly, freezes: []v1alpha1.Freeze{freezeOf("2027-01-01 00:00", "2027-01-06 12:00", "sale")}, opens: "2027-01-06 22:00"},
		{name: "no overlap", own: "0 12 * * *|1h", guards: saturday},
	} {
		t.Run(test.name, func(t *testing.T) {
			rollout := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Windows: windowsOf(test.own)}}
			guard := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Windows: windowsOf(test.guards), Freezes: test.freezes}}
			permit := PermitOf(rollout, guard, Update{"worker", v1alpha1.DisruptionReboot, utc(now), 30 * time.Minute})
			if permit.Open != (test.opens == now) || !permit.Open && !permit.Next.Equal(utc(test.opens)) {
				t.Errorf("got %+v, want it to open at %q", permit, test.opens)
			}
			if test.opens == "" && !strings.Contains(permit.Why, "which guards pool worker") {
				t.Errorf("the cause is %q", permit.Why)
			}
		})
	}
}

func TestAPendingChangeThatDrainsNoNodeWaitsOnlyForAFreeze(t *testing.T) {
	rollout := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{
		Windows: windowsOf("0 0 * * 6|6h"), Freezes: []v1alpha1.Freeze{freezeOf("2027-01-05 00:00", "2027-01-06 00:00", "sale")},
	}}
	for _, test := range []struct {
		disruption v1alpha1.Disruption
		now        string
		open       bool
	}{
		{v1alpha1.DisruptionNone, "2027-01-04 12:00", true},
		{v1alpha1.DisruptionNone, "2027-01-05 12:00", false},
		{v1alpha1.DisruptionReboot, "2027-01-04 12:00", false},
		{v1alpha1.DisruptionReboot, "2027-01-09 01:00", true},
	} {
		guard := &v1alpha1.GuardedPool{Name: "worker", Pending: &v1alpha1.PendingChange{Disruption: test.disruption}}
		if permit := PendingPermit(rollout, guard, utc(test.now)); permit.Open != test.open {
			t.Errorf("%s at %s: got %+v", test.disruption, test.now, permit)
		}
	}
}
