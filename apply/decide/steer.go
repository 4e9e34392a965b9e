package decide

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// steer takes up the steering annotations, and removes them. It decides nothing
// else, so that a request that is seen twice cannot pass two gates.
func (p *planner) steer() flow {
	requests := []struct {
		annotation string
		take       func(digest string) error
	}{
		{v1alpha1.RollbackAnnotation, p.unhurried(p.pin)},
		{v1alpha1.RetryAnnotation, p.unhurried(p.retry)},
		{v1alpha1.AbortAnnotation, p.unhurried(p.abort)},
		{v1alpha1.PromoteAnnotation, p.grantApproval},
		{v1alpha1.NowAnnotation, func(digest string) error { return p.hurry(digest, false) }},
		{v1alpha1.ForceAnnotation, func(digest string) error { return p.hurry(digest, true) }},
	}
	var steered *v1alpha1.Rollout
	for _, request := range requests {
		digest, asked := p.Rollout.Annotations[request.annotation]
		if !asked {
			continue
		}
		if err := request.take(digest); err != nil {
			p.warn(v1alpha1.ReasonRequestIgnored, "%s=%.32s is ignored: %v", request.annotation, digest, err)
		}
		if steered == nil {
			steered = p.Rollout.DeepCopy()
			p.update(p.Rollout, steered)
		}
		delete(steered.Annotations, request.annotation)
	}
	return p.unlessWritten()
}

// unhurried ends an earlier --now with a request that sets nodes going anew. One that comes with the request is taken after it.
func (p *planner) unhurried(take func(digest string) error) func(string) error {
	return func(digest string) error {
		err := take(digest)
		if err == nil {
			p.status.WindowOverride = nil
		}
		return err
	}
}

// runOf returns the run under way, if it is that digest's.
func (p *planner) runOf(digest string) (*v1alpha1.Run, error) {
	run := p.status.Run
	switch {
	case run == nil:
		return nil, errors.New("no rollout is under way")
	case run.StandsInForLost():
		return nil, errors.New("the status was lost, and only a retry of Git's digest goes on from there")
	case run.Target.Digest != digest:
		return nil, fmt.Errorf("the rollout under way has digest %s", run.Target.Digest)
	}
	return run, nil
}

func (p *planner) grantApproval(digest string) error {
	run, err := p.runOf(digest)
	if err != nil {
		return err
	}
	stage := p.active()
	switch {
	case run.Approval != "":
		run.Approval = ""
	case stage != nil && p.awaitsApproval(stage):
		stage.Approved = true
	default:
		return errors.New("the rollout does not wait for approval")
	}
	return nil
}

func (p *planner) awaitsApproval(stage *v1alpha1.StageStatus) bool {
	return stage.Step == v1alpha1.StepApproval && !stage.Approved &&
		policy.Stage(p.spec.Stages, stage.Pool).Approval == v1alpha1.Manual
}

func (p *planner) hurry(digest string, force bool) error {
	// The digest of a retry or a rollback has no run yet.
	if _, err := p.runOf(digest); err != nil && digest != p.goalDigest() {
		return err
	}
	p.status.WindowOverride = &v1alpha1.WindowOverride{Digest: digest, Force: force}
	return nil
}

func (p *planner) abort(digest string) error {
	run, err := p.runOf(digest)
	rollback := digest != "" && p.status.PendingRollback() == digest
	switch {
	case err != nil && rollback:
		p.unpin()
		p.wait(v1alpha1.ReasonProgressing, "giving the rollback up")
		return nil
	case err != nil:
		return err
	case run.Irreversible:
		return errors.New(run.WhyIrreversible() + "; push the commit that is to follow it")
	}
	run.StopReason = cmp.Or(run.StopReason, "aborted")
	if rollback {
		p.unpin()
	} else if !run.RollingBack && p.failure(digest) == nil {
		p.rememberFailure(run)
	}
	run.RollingBack = true
	p.progress("starting")
	return nil
}

func (p *planner) retry(digest string) error {
	if p.statusLost() && digest != "" && digest == p.status.Latest.Digest {
		p.status.Run.StopReason = ""
		p.wait(v1alpha1.ReasonProgressing, "trying Git's newest commit")
		return nil
	}
	failures := len(p.status.Failed)
	p.forgetFailure(digest)
	pinned := p.status.Pin != nil && p.status.Pin.Overruled == digest
	if pinned {
		p.status.Pin = nil
	}
	if run, err := p.runOf(digest); err == nil && run.StopReason != "" && !run.RollingBack {
		p.resume(run)
		p.progress("trying again")
		return nil
	}
	if !pinned && failures == len(p.status.Failed) {
		return errors.New("that digest has not failed")
	}
	p.wait(v1alpha1.ReasonProgressing, "trying again")
	return nil
}

// resume takes a halted run up where it stopped. The baseline stays, so that what the change broke still counts.
func (p *planner) resume(run *v1alpha1.Run) {
	run.StopReason = ""
	for i := range p.status.Moves {
		if move := &p.status.Moves[i]; move.State == v1alpha1.MoveFailed {
			move.State, move.Verified, move.Restarts, move.RestartedAt = v1alpha1.MoveMoving, false, nil, nil
		}
	}
	if stage := p.active(); stage != nil {
		stage.Evidence.Checks, stage.Evidence.Probed, stage.Evidence.Round = nil, nil, ""
		stage.Since, stage.DegradedSince, stage.Replaced = p.now(), nil, 0
		if stage.Step == v1alpha1.StepSoak || stage.Step == v1alpha1.StepApproval {
			stage.Step = v1alpha1.StepCanary
		}
	}
}

const releaseByHand = "release each held pool with `oc patch machineconfigpool POOL --type merge " +
	`-p '{"metadata":{"annotations":{"` + v1alpha1.HoldAnnotation + `":null}},"spec":{"paused":false}}'` + "`, which lets the MCO roll it at once"

func (p *planner) honourSuspend() flow {
	if !p.spec.Suspend || p.deleting() {
		return p.endSuspension()
	}
	p.status.SuspendedAt = cmp.Or(p.status.SuspendedAt, p.now())
	p.status.Held = p.holdings()
	if len(p.status.Held) == 0 {
		return p.wait(v1alpha1.ReasonSuspended, "suspended until `perch resume`")
	}
	byHand := releaseByHand
	if len(p.playgroundTargets()) > 0 {
		byHand += "; docs/mco.md says how to remove a playground"
	}
	return p.wait(v1alpha1.ReasonSuspended, "suspended until `perch resume`, with %s still held; to go on by hand, %s",
		strings.Join(p.status.Held, " and "), byHand)
}

// endSuspension moves the end of a soak back by the time for which nobody watched the canaries.
func (p *planner) endSuspension() flow {
	suspendedAt := p.status.SuspendedAt
	if stage := p.active(); suspendedAt != nil && stage != nil && stage.Step == v1alpha1.StepSoak {
		stage.Since = new(metav1.NewTime(stage.Since.Add(p.now().Sub(suspendedAt.Time))))
	}
	p.status.SuspendedAt = nil
	return next
}
