package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// Requests carries out what a person asks of a Rollout. Each request names the digest that the person saw, and the error says why it is ignored.
type Requests struct{ *Machine }

// runOf returns the run under way, if it is that digest's.
func (r Requests) runOf(digest string) (*v1alpha1.Run, error) {
	run := r.Status.Run
	switch {
	case run == nil:
		return nil, errors.New("there is no rollout to act on")
	case run.StandsInForLost():
		return nil, errors.New("the status was lost, and only a retry of Git's digest goes on from there")
	case run.Target.Digest != digest:
		return nil, fmt.Errorf("the rollout under way has digest %s", run.Target.Digest)
	}
	return run, nil
}

// Promote approves the plan, the stage or the wave that waits for a person.
func (r Requests) Promote(digest string) (state.Result, error) {
	run, err := r.runOf(digest)
	switch stage := r.ActiveStage(); {
	case err != nil:
	case run.Approval != "":
		run.Approval = ""
	case stage == nil || !policy.AwaitsApproval(r.Spec.Stages, stage):
		err = errors.New("the rollout does not wait for approval")
	case stage.Step == v1alpha1.StepPromote:
		stage.Wave.Approved = true
	default:
		stage.Approved = true
	}
	return state.Continue(), err
}

// SkipWindows lets a digest roll out outside the windows. The request may name pools after the digest, as in DIGEST:worker,gpu.
func (r Requests) SkipWindows(request string) (state.Result, error) {
	return state.Continue(), r.override(request, false)
}

// SkipFreezes is SkipWindows, and also crosses a freeze.
func (r Requests) SkipFreezes(request string) (state.Result, error) {
	return state.Continue(), r.override(request, true)
}

func (r Requests) override(request string, force bool) error {
	digest, list, limited := strings.Cut(request, ":")
	if err := r.checkIsCurrent(digest); err != nil && (!r.Status.OnlyCatchesUp() || digest != r.Status.Digest) {
		return err
	}
	override := &v1alpha1.WindowOverride{Digest: digest, Force: force}
	if limited {
		override.Pools = strings.Split(list, ",")
	}
	// A misspelt pool must not look like an override that was granted.
	for _, pool := range override.Pools {
		if r.Pool(pool) == nil && r.Stage(pool) == nil {
			return fmt.Errorf("there is no pool %.63q", pool)
		}
	}
	r.Status.WindowOverride = override
	return nil
}

// SkipUpstream lets one digest start without waiting for the clusters that this one follows.
func (r Requests) SkipUpstream(digest string) (state.Result, error) {
	if err := r.checkIsCurrent(digest); err != nil || r.Status.SkipUpstream == digest {
		return state.Continue(), err
	}
	if len(r.Spec.After) == 0 {
		return state.Continue(), errors.New("the Rollout has no spec.after")
	}
	r.Status.SkipUpstream = digest
	return state.Continue(), nil
}

// checkIsCurrent accepts the digest of the run, and that of the goal, which may have no run yet.
func (r Requests) checkIsCurrent(digest string) error {
	if _, err := r.runOf(digest); err != nil && (digest == "" || digest != r.GoalDigest()) {
		return err
	}
	return nil
}

// Abort rolls the run back, or gives up a rollback that a person asked for. Like Retry and Pin, it ends an earlier override of the windows.
func (r Requests) Abort(digest string) (state.Result, error) {
	run, err := r.runOf(digest)
	rollback := digest != "" && r.Status.PendingRollback() == digest
	switch {
	case err != nil && rollback:
		r.unpin()
		r.Status.WindowOverride = nil
		return state.Waiting(v1alpha1.ReasonProgressing, "giving the rollback up"), nil
	case err != nil:
		return state.Continue(), err
	case run.Irreversible:
		return state.Continue(), errors.New(run.WhyIrreversible() + "; push a commit that fixes it")
	}
	wasRollingBack := run.RollingBack
	r.RollBack(cmp.Or(run.StopReason, "aborted"))
	if rollback {
		r.unpin()
	} else if !wasRollingBack && r.Failure(digest) == nil {
		r.rememberFailure(r.Status.Stages...)
	}
	r.Status.WindowOverride = nil
	return state.Progressing("restoring the last good set"), nil
}

// Retry forgets that a digest has failed or was rolled back, and resumes its run if that is halted.
func (r Requests) Retry(digest string) (state.Result, error) {
	result := state.Waiting(v1alpha1.ReasonProgressing, "trying again")
	if r.RunState() == state.StatusLost && digest != "" && digest == r.Status.Latest.Digest {
		r.resume()
		r.Status.WindowOverride = nil
		return state.Waiting(v1alpha1.ReasonProgressing, "trying Git's newest commit"), nil
	}
	failures := len(r.Status.Failed)
	r.forgetFailure(digest)
	overruled := r.Status.Pin != nil && r.Status.Pin.Overruled == digest
	if overruled {
		r.Status.Pin = nil
	}
	if _, err := r.runOf(digest); err == nil && r.RunState() == state.Halted {
		r.resume()
		result = state.Progressing("trying again")
	} else if !overruled && failures == len(r.Status.Failed) {
		return state.Continue(), errors.New("that digest has not failed")
	}
	r.Status.WindowOverride = nil
	return result, nil
}

// Pin makes an earlier good set the goal in place of Git's.
func (r Requests) Pin(digest string) (state.Result, error) {
	i := slices.IndexFunc(r.Status.Good, func(good v1alpha1.StoredSet) bool { return good.Digest == digest })
	if i < 0 || !r.HasSet(r.Status.Good[i].Key) {
		return state.Continue(), errors.New("no good set with that digest is stored")
	}
	r.forgetFailure(digest)
	pin, wanted := &v1alpha1.Pin{Set: r.Status.Good[i], Overruled: r.Status.Latest.Digest}, r.setToGoBackTo(r.Status.Good[i])
	pin.Pools = r.changedPools(r.GoodSet(), wanted)
	if r.Git.Built() && !r.IsGood(r.Git.Digest) {
		pin.Pools = append(pin.Pools, r.changedPools(r.Git.Set, wanted)...)
	}
	if earlier := r.Status.Pin; earlier != nil {
		pin.Pools = append(pin.Pools, earlier.Pools...)
	}
	if r.Status.Pin = pin; digest == r.Status.Latest.Digest {
		r.Status.Pin = nil
	}
	r.Status.WindowOverride = nil
	return state.Waiting(v1alpha1.ReasonProgressing, "going back to %s", r.Status.Good[i]), nil
}

// unpin gives a rollback up, and stays on the set in force. Git's set must not roll out if an earlier rollback took it away.
func (r Requests) unpin() {
	if git := r.Status.Pin.Overruled; r.IsGood(git) || r.Failure(git) != nil {
		r.Status.Pin = nil
	} else {
		r.Status.Pin.Set = r.Status.Good[0]
	}
}
