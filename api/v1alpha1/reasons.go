package v1alpha1

// Reasons of a Rollout's Ready condition, its events and its history.
const (
	ReasonSucceeded   = "Succeeded"
	ReasonProgressing = "Progressing"
	ReasonRejected    = "Rejected"
	ReasonFailed      = "Failed"
	ReasonPinned      = "Pinned"
	ReasonSetMissing  = "SetMissing"
	ReasonStatusLost  = "StatusLost"
	ReasonNodeLost    = "NodeLost"

	// What a rollout can wait for. A closed window and a freeze have the calendar's own reasons.
	ReasonSourceNotReady   = "SourceNotReady"
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonAwaitingCheck    = "AwaitingCheck"
	ReasonAwaitingTurn     = "AwaitingTurn"
	ReasonAwaitingUpstream = "AwaitingUpstream"
	ReasonUpstreamFailed   = "UpstreamFailed"
	ReasonInvalidSchedule  = "InvalidSchedule"
	ReasonWindowTooShort   = "WindowTooShort"
	ReasonUnknownPool      = "UnknownPool"
	ReasonSuspended        = "Suspended"
	ReasonClusterUpgrading = "ClusterUpgrading"
	ReasonPoolPaused       = "PoolPaused"
	ReasonPoolBusy         = "PoolBusy"
	ReasonSettling         = "Settling"
	ReasonUnguarded        = "Unguarded"
	ReasonInconclusive     = "Inconclusive"
	ReasonWriteRefused     = "WriteRefused"

	// What Perch noticed and repaired.
	ReasonDrifted         = "Drifted"
	ReasonNodeDrifted     = "NodeDrifted"
	ReasonNodeReturned    = "NodeReturned"
	ReasonNodeRepaired    = "NodeRepaired"
	ReasonHoldLifted      = "HoldLifted"
	ReasonCanaryRestarted = "CanaryRestarted"
	ReasonForeignChange   = "ForeignChange"
	ReasonSuperseded      = "Superseded"
	ReasonRequestIgnored  = "RequestIgnored"
)
