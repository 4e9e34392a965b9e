package v1alpha1

import (
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SetReady sets the Ready condition, and the two that kstatus reads beside it. An object that is
// not ready has either Stalled or Reconciling, with Ready's reason and message. A ready one has neither.
// The caller gives the time, which the helpers of fluxcd/pkg/runtime would take from the real clock.
func SetReady(conditions *[]metav1.Condition, ready metav1.Condition, stalled bool) {
	ready.Type = meta.ReadyCondition
	apimeta.SetStatusCondition(conditions, ready)
	for _, kind := range []string{meta.ReconcilingCondition, meta.StalledCondition} {
		if ready.Status == metav1.ConditionTrue || stalled != (kind == meta.StalledCondition) {
			apimeta.RemoveStatusCondition(conditions, kind)
			continue
		}
		abnormal := ready
		abnormal.Type, abnormal.Status = kind, metav1.ConditionTrue
		apimeta.SetStatusCondition(conditions, abnormal)
	}
}

// LastSequence returns the number of the newest entry in the history, or 0 if there is none.
func (s *RolloutStatus) LastSequence() int64 {
	if n := len(s.History); n > 0 {
		return s.History[n-1].Sequence
	}
	return 0
}
