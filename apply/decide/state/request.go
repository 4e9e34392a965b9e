package state

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
)

// RequestOf reads from an object's annotations who has made the request with this name and value, and why.
func (s *Snapshot) RequestOf(object metav1.Object, action v1alpha1.RequestAction, name, value string) v1alpha1.Request {
	user, reason := v1alpha1.Attribution(object.GetAnnotations(), name, value)
	bounded := func(text string) string { return printable.Line(printable.Clip(text, v1alpha1.MaxReasonLength)) }
	return v1alpha1.Request{Action: action, User: bounded(user), Verified: user != "" && s.Lookup.VerifiesRequesters(), Reason: bounded(reason)}
}

// Requested continues with a notice that records a request. The text continues a sentence that starts with the person's name.
func Requested(request v1alpha1.Request, what string) Result {
	message := request.Who() + " " + what
	if request.Reason != "" {
		message += "; reason: " + request.Reason
	}
	return Result{Notices: []Notice{{Reason: request.Action.Reason(), Message: message, Request: &request}}}
}
