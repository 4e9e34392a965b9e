package v1alpha1

// Request records what a person asked of Perch.
type Request struct {
	// action is what was asked for.
	Action RequestAction `json:"action"`
	// user is who asked. It is unset if the request came without a name.
	// +optional
	User string `json:"user,omitempty"`
	// verified is true if an admission policy made sure that user is the name that the API server authenticated.
	// +optional
	Verified bool `json:"verified,omitempty"`
	// reason is what the person gave as the reason, such as a ticket number.
	// +optional
	Reason string `json:"reason,omitempty"`
}

// Who names the person, and says so if that name is missing or is only a claim.
func (r Request) Who() string {
	switch {
	case r.User == "":
		return "an unnamed user"
	case !r.Verified:
		return r.User + " (unverified)"
	}
	return r.User
}

// RequestAction is something that a person can ask of Perch.
//
// +kubebuilder:validation:Enum=Promote;Abort;Retry;Rollback;Now;Force;SkipUpstream;Suspend;Resume;Skip;Unskip
type RequestAction string

// The actions.
const (
	RequestPromote      RequestAction = "Promote"
	RequestAbort        RequestAction = "Abort"
	RequestRetry        RequestAction = "Retry"
	RequestRollback     RequestAction = "Rollback"
	RequestNow          RequestAction = "Now"
	RequestForce        RequestAction = "Force"
	RequestSkipUpstream RequestAction = "SkipUpstream"
	RequestSuspend      RequestAction = "Suspend"
	RequestResume       RequestAction = "Resume"
	RequestSkip         RequestAction = "Skip"
	RequestUnskip       RequestAction = "Unskip"
)
