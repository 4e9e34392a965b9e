package audit

import (
	"encoding/json"
	"errors"

	"nodeperch.dev/perch/api/v1alpha1"
)

type rollout struct {
	// Rollout is empty once it is gone.
	*v1alpha1.Rollout
	// stop is why the run under way goes no further.
	stop stop
	// urgent holds the steering annotation with which a person let a digest skip the windows.
	urgent map[string]string
	// mayHalt is set once going back would cost more than the canaries.
	mayHalt bool
	// goodDigest is that of the last run that went through, and change is what the run under way makes of it.
	goodDigest string
	change     change
	// edited holds, by name, the objects that a person has changed and Perch has yet to put back.
	edited map[string]bool
	// barred says why a candidate needs a retry, and replaced counts the healthy canaries that each has lost.
	barred   map[candidate]string
	replaced map[candidate]int
	// approved holds the pools that a person has let the run promote.
	approved map[string]bool
	// wavesApproved counts, for each pool, the waves that a person has approved in this run.
	wavesApproved map[string]int
	// owed names the nodes whose BeforeNode Job has begun, and whose AfterNode Job has not succeeded since.
	owed map[string]bool
	// owedIsLost is set once the status, which is the only record of that, was lost.
	owedIsLost bool
	// needsPerson is set from a lost status until a person asks Perch to go on.
	needsPerson bool
	// baseLost is set when the status was lost in the middle of a stage, so that Perch has no good set until a run goes through.
	baseLost bool
}

// rollout returns the record of a Rollout, which outlasts the object.
func (a *Auditor) rollout(name string) *rollout {
	if a.rollouts[name] == nil {
		a.rollouts[name] = newRollout()
	}
	return a.rollouts[name]
}

func newRollout() *rollout {
	return &rollout{
		Rollout: &v1alpha1.Rollout{}, urgent: map[string]string{}, edited: map[string]bool{},
		barred: map[candidate]string{}, replaced: map[candidate]int{}, approved: map[string]bool{},
		wavesApproved: map[string]int{}, owed: map[string]bool{},
	}
}

func (a *Auditor) seeRollout(w Write) error {
	before, after := sides[*v1alpha1.Rollout](w)
	r := a.rollout(w.Object().GetName())
	if losesStatus(w) {
		a.noteLostStatus(r)
		r.owedIsLost = true
		before = nil
	}
	if after == nil {
		r.Rollout = &v1alpha1.Rollout{}
		return nil
	}
	if r.Rollout = after; before == nil {
		for _, pool := range a.poolsOf(r) {
			pool.rollout = r
		}
		return nil
	}
	r.noteWindowOverride(before)
	r.noteApproval(before)
	r.noteRequests(before)
	was := r.stop
	if r.noteStop(before); was == notStopped {
		a.noteFailure(r, before.Status.PendingRollback() != "")
	}
	if isRetried(before, after) {
		a.allowAdvance(r)
	}
	status, err := json.Marshal(after.Status)
	return errors.Join(err, Said(string(status)), a.seeRun(r, before.Status.Run))
}

func (r *rollout) noteWindowOverride(before *v1alpha1.Rollout) {
	if endsWindowOverride(before, r.Rollout) {
		delete(r.urgent, before.Status.Run.Target.Digest)
	}
	for _, request := range []string{v1alpha1.NowAnnotation, v1alpha1.ForceAnnotation} {
		if digest := before.Annotations[request]; digest != "" {
			r.urgent[digest] = request
		}
	}
}

// stop is why a run goes no further.
type stop int

const (
	notStopped stop = iota
	failed
	aborted
	// reverted is for a run whose Git, or a rollback, asks for the last good set again.
	reverted
)

func (r *rollout) noteStop(before *v1alpha1.Rollout) {
	status := &r.Status
	goal := status.Latest.Digest
	if status.Pin != nil {
		goal = status.Pin.Set.Digest
	}
	switch {
	case status.Run == nil || status.Run.StopReason == "":
		r.stop = notStopped
	case r.stop != notStopped:
	case before.Annotations[v1alpha1.AbortAnnotation] == status.Run.Target.Digest:
		r.stop = aborted
	case status.Run.RollingBack && len(status.Good) > 0 && goal == status.Good[0].Digest:
		r.stop = reverted
	default:
		r.stop = failed
	}
}

// endsWindowOverride reports whether a run is replaced, turned round or tried again. An earlier --now does not cover that.
func endsWindowOverride(before, after *v1alpha1.Rollout) bool {
	was, run := before.Status.Run, after.Status.Run
	if was == nil || run == nil {
		return false
	}
	turned := before.Annotations[v1alpha1.AbortAnnotation] != "" && !was.RollingBack && run.RollingBack
	return was.Target.Digest != run.Target.Digest || turned || isRetried(before, after)
}

// isRetried reports whether a halted run goes on because a person asked for that.
func isRetried(before, after *v1alpha1.Rollout) bool {
	was, run := before.Status.Run, after.Status.Run
	return was != nil && run != nil && before.Annotations[v1alpha1.RetryAnnotation] != "" && was.StopReason != "" && run.StopReason == ""
}

// advances reports whether a run is on its way to its target.
func (r *rollout) advances() bool { return r.Status.Run != nil && r.Status.Run.StopReason == "" }

// goesBack reports whether the nodes are due to have the last good content.
func (r *rollout) goesBack() bool {
	return r.Status.Run == nil || r.Status.Run.RollingBack || r.DeletionTimestamp != nil
}
