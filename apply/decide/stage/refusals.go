package stage

import (
	"strings"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render/mco"
)

// checkCandidate fails a stage, before any node moves, whose change Perch or the MCO cannot carry out as promised.
func (t trial) checkCandidate(candidate machineconfig.Target) state.Result {
	if len(t.Members(t.stage.Pool)) == 0 {
		return state.Continue()
	}
	change, _ := t.Lookup.DiskChange(t.stage.Before(), candidate)
	if why := change.SelfRescueObstacle(); t.Spec.SelfRescue && !t.stage.OneWay && why != "" {
		return state.Failed("the change could keep self-rescue from running, since %s; roll it out with spec.selfRescue off, and run `perch retry`", why)
	}
	if unit := change.EnablesMasked(); unit != "" {
		return state.Failed("the MCO's daemon would leave %s masked, and then fail to enable it; list the unit with `mask: false`", unit)
	}
	stale := change.StalePaths()
	switch {
	case t.Spec.Probes() || len(stale) == 0:
		return state.Continue()
	case t.Status.Pin != nil: // An earlier set cannot be edited, and a rollback must not be refused.
		return state.Noticing(v1alpha1.ReasonPinned, "the MCO's daemon leaves %s on the nodes of pool %s; with spec.probe off, remove it by hand",
			strings.Join(stale, " and "), t.stage.Pool)
	}
	return state.Failed("the MCO's daemon would leave %s on the nodes, and with spec.probe off Perch cannot remove it; list the unit %s with `mask: false`, or turn the probe on",
		stale[0], mco.UnitOf(stale[0]))
}
