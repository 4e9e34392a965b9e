package decide

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

const goodSetsKept = 3

// finish ends the run once it has left nothing behind, and then says how things stand.
func (p *planner) finish() flow {
	if flow := p.awaitCleanup(); flow != next {
		return flow
	}
	run := p.status.Run
	switch {
	case p.deleting():
		return p.letGo()
	case run == nil:
		return p.rest()
	case run.RollingBack:
		p.sayRolledBack(run.StopReason)
	default:
		p.rememberGood(run)
		p.sayComplete()
	}
	p.about(run.Target)
	p.status.Run = nil
	if p.status.WindowOverride != nil && p.status.WindowOverride.Digest == run.Target.Digest {
		p.status.WindowOverride = nil
	}
	if p.status.Pin != nil && !run.RollingBack {
		return p.rest()
	}
	return stop
}

func (p *planner) awaitCleanup() flow {
	if flow := p.awaitStranded(); flow != next {
		return flow
	}
	if len(p.status.Moves) > 0 {
		return p.describeMoves(p.status.Moves[0].Pool, &gate{})
	}
	left := p.holdings()
	for _, target := range p.playgroundTargets() {
		left = including(left, p.playground(target).Name())
	}
	if len(left) == 0 {
		return p.awaitUpgradedNodes()
	}
	if flow := p.awaitPlatform(); flow != next {
		return flow
	}
	return p.progress("waiting to free pool %s", strings.Join(left, " and "))
}

func (p *planner) rememberGood(run *v1alpha1.Run) {
	earlier := p.status.Good
	if len(earlier) == 0 && !run.StatusLost {
		earlier = []v1alpha1.StoredSet{{Digest: render.Digest(p.set(run.Base)), Key: run.Base}}
	}
	earlier = slices.DeleteFunc(earlier, func(good v1alpha1.StoredSet) bool { return good.Digest == run.Target.Digest })
	p.status.Good = append([]v1alpha1.StoredSet{run.Target}, earlier[:min(len(earlier), goodSetsKept-1)]...)
}

func (p *planner) sayComplete() {
	p.say(v1alpha1.PhaseComplete, v1alpha1.ReasonSucceeded, "the nodes run %s", p.status.Good[0])
}

func (p *planner) sayRolledBack(why string) {
	running := "what they ran before"
	if len(p.status.Good) > 0 {
		running = p.status.Good[0].String()
	}
	p.say(v1alpha1.PhaseRolledBack, v1alpha1.ReasonFailed, "%s; the nodes run %s", why, running)
}

// rest says how Git's newest commit stands while no run is under way.
func (p *planner) rest() flow {
	latest, pin := p.status.Latest, p.status.Pin
	subject := v1alpha1.StoredSet{Revision: latest.Revision, Digest: latest.Digest, Subject: p.Git.Subject}
	switch failure := p.failure(p.goalDigest()); {
	case pin != nil && failure != nil:
		subject = pin.Set
		p.sayRolledBack("the rollback failed, and waits for `perch retry` or `perch abort`: " + failure.Message)
	case pin == nil && p.Git.Unavailable != "":
		return p.wait(v1alpha1.ReasonSourceNotReady, "%s", p.Git.Unavailable)
	case latest.Problem != "":
		subject.Digest = ""
		p.say(v1alpha1.PhaseRejected, v1alpha1.ReasonRejected, "%s", latest.Problem)
	case pin != nil && p.isGood(pin.Set.Digest):
		p.say(v1alpha1.PhaseRolledBack, v1alpha1.ReasonPinned,
			"the nodes run %s on request, until a commit changes what was taken back or `perch retry` is run", pin.Set)
	case failure != nil:
		p.sayRolledBack(failure.Message)
	case p.isGood(latest.Digest):
		good := &p.status.Good[0]
		if good.Revision != latest.Revision {
			good.Revision, good.Subject = latest.Revision, p.Git.Subject
		}
		p.status.WindowOverride = nil
		p.sayComplete()
	case p.upstream.Closed != "" && !p.upstream.Unread:
		p.sayUpstream(p.upstream)
	default:
		return stop // The commit is being built, or the status branch read.
	}
	p.turnTo(subject)
	p.reportInvalidSpec()
	return stop
}

// turnTo makes the status about a commit that has no run. What it said of another commit's run no longer applies.
func (p *planner) turnTo(subject v1alpha1.StoredSet) {
	if subject.Revision == p.status.Revision && subject.Digest == p.status.Digest {
		return
	}
	if p.status.Pin == nil || p.Rollout.Status.Run == nil {
		p.status.Summary = v1alpha1.Summary{}
		if p.isGood(subject.Digest) {
			p.status.Plan.Notes = boundedNotes(p.status.Good[0].Notes, p.Git.Notes)
		}
	}
	p.about(subject)
}

// letGo leaves the live objects in place, free for another Rollout to adopt, and lets the deletion go ahead.
func (p *planner) letGo() flow {
	// The status forgets first: with a set in force, an object that has lost its label would get it back.
	if len(StoredKeys(p.status)) > 0 {
		p.status.Run, p.status.Good, p.status.Pin = nil, nil, nil
		return stop
	}
	for _, key := range p.live.Keys() {
		if live := p.live[key]; p.owns(live) {
			p.update(live, disowned(live))
		}
	}
	if len(p.decision.Writes) == 0 {
		free := p.Rollout.DeepCopy()
		controllerutil.RemoveFinalizer(free, v1alpha1.Finalizer)
		p.update(p.Rollout, free)
	}
	return stop
}
