package state

import "nodeperch.dev/perch/api/v1alpha1"

// RunState is where a Rollout's run stands. It is derived from the flags in the status, and package run has its transitions.
type RunState string

// The states of a run.
const (
	// None means that no run is under way.
	None RunState = "None"
	// Pending is a run that waits for approval, or for another Rollout to leave its pools.
	Pending RunState = "Pending"
	// Running is a run that takes its stages one after the other.
	Running RunState = "Running"
	// Finishing is a run whose stages are done, and that writes the objects that change no node.
	Finishing RunState = "Finishing"
	// Halted is a run that has failed and may not go back by itself. It waits for a person or a fix.
	Halted RunState = "Halted"
	// RollingBack is a run that restores its base.
	RollingBack RunState = "RollingBack"
	// StatusLost is a run without a commit, which only watches the nodes of a run that was lost with the status.
	StatusLost RunState = "StatusLost"
)

// RunStateOf returns the state of a run, which may be nil.
func RunStateOf(run *v1alpha1.Run) RunState {
	switch {
	case run == nil:
		return None
	case run.RollingBack:
		return RollingBack
	case run.StandsInForLost():
		return StatusLost
	case run.StopReason != "":
		return Halted
	case run.StartedAt == nil:
		return Pending
	case run.Final:
		return Finishing
	}
	return Running
}
