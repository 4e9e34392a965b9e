package stage_test

import (
	"testing"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/stage"
	"nodeperch.dev/perch/apply/decide/state/statetest"
	"nodeperch.dev/perch/render/mco"
)

func TestAMaskThatTheDaemonWouldLeave(t *testing.T) {
	unmasking := func() *fixture {
		f := statetest.At(v1alpha1.StepRender)
		f.Rollout.Spec.Probe = new(true)
		f.Disk.Files = []mco.PathChange{{Path: mco.UnitDir + "a.service", Before: &mco.DiskEntry{Mask: true}, Stale: true}}
		f.Disk.Units = []mco.UnitChange{{Name: "a.service"}}
		return f
	}
	statetest.Run(t, unmasking, describing((*stage.Manager).Advance), cases{
		"the repair removes it": {Want: "restart → InPlace Baseline"},
		"but not before the daemon enables the unit": {
			Given: func(f *fixture) { f.Disk.Units[0].Enabled = new(true) },
			Want:  "restart; failure: the MCO's daemon would leave a.service masked, and then fail to enable it; list the unit with `mask: false` → InPlace Render",
		},
	})
}
