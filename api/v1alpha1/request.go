package v1alpha1

import "strings"

// RequesterPolicy names the ValidatingAdmissionPolicy that lets people put only their own name on a request.
const RequesterPolicy = "perch-requester"

// MaxReasonLength is how many characters of a reason, and of a name, Perch records.
const MaxReasonLength = 256

// SuspendRequest is the name under which a change of spec.suspend is attributed. Its value is the generation that the change
// gives the Rollout. A skip is attributed on the node under SkipLabel, with the value true or false.
const SuspendRequest = "nodeperch.dev/suspend"

// ByAnnotation returns the annotation that says who made a request. It holds the request's value, a space, and the user's
// name, so that the name is never taken for that of a request with another value.
func ByAnnotation(request string) string { return request + ".by" }

// ReasonAnnotation returns the annotation that says why a request was made.
func ReasonAnnotation(request string) string { return request + ".reason" }

// Attribution returns who made a request with this value and why, as far as an object's annotations say.
func Attribution(annotations map[string]string, request, value string) (user, reason string) {
	by, named := annotations[ByAnnotation(request)]
	claimed, user, _ := strings.Cut(by, " ")
	if named && claimed != value {
		return "", "" // Both are left from an earlier request.
	}
	return user, strings.TrimSpace(annotations[ReasonAnnotation(request)])
}

// NeedsReason reports whether a request about a digest must have a reason. Nothing may delay the way back from a failed or
// aborted change, so a run that is rolling back can skip the windows without one. `perch rollback` opens a run of its own, which needs one.
func (r *Rollout) NeedsReason(action RequestAction, digest string) bool {
	run := r.Status.Run
	goingBack := run != nil && run.RollingBack && run.Target.Digest == digest
	return r.Spec.RequireReason && (action == RequestSkipUpstream || !goingBack && (action == RequestNow || action == RequestForce))
}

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

// Reason returns the reason of the event and of the history's entry that record the action, such as ForceRequested.
func (a RequestAction) Reason() string { return string(a) + "Requested" }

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
