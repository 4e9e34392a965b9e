package audit

import (
	"errors"

	"nodeperch.dev/perch/api/v1alpha1"
)

// seeRun follows a run from its start, through the runs that replace it, to its end.
func (a *Auditor) seeRun(r *rollout, was *v1alpha1.Run) error {
	switch run := r.Status.Run; {
	case was == nil && run == nil:
		// A run with nothing to do begins and ends in one write.
		if r.Status.Phase == v1alpha1.PhaseComplete && !r.baseLost {
			r.goodDigest, r.needsPerson = r.Status.Digest, false
		}
	case was == nil:
		if !a.begun {
			a.noteGood(r)
		}
		a.begun = true
		for _, node := range a.nodesOf(r) {
			node.wasUnhealthy = node.wasUnhealthy && !node.runsWell()
		}
		a.setOut(r)
	case run == nil:
		return a.endRun(r, was)
	case was.Target.Digest != run.Target.Digest:
		a.setOut(r)
	}
	return nil
}

// setOut notes a run's new target. What an earlier target changed stays on record, because nodes may still have it.
func (a *Auditor) setOut(r *rollout) {
	a.allowAdvance(r)
	clear(r.approved)
	clear(r.wavesApproved)
	clear(r.replaced)
	for _, pool := range a.poolsOf(r) {
		pool.candidate = nil
	}
	if a.Git != nil {
		r.change.add(a.Git(r.Name, r.goodDigest), a.Git(r.Name, r.Status.Run.Target.Digest))
	}
}

func (a *Auditor) endRun(r *rollout, run *v1alpha1.Run) (err error) {
	// A run that has touched nothing is given up and ended in one write, so its last state does not say so.
	if good := r.Status.Good; run.RollingBack || (r.DeletionTimestamp == nil && (len(good) == 0 || good[0].Digest != run.Target.Digest)) {
		err = a.checkUndone(r)
	} else {
		err = errors.Join(a.checkPassed(r), a.checkNamed(r))
		a.noteGood(r)
		r.goodDigest, r.needsPerson = run.Target.Digest, false
	}
	for _, pool := range a.poolsOf(r) {
		a.endTurn(pool)
	}
	delete(r.urgent, run.Target.Digest)
	r.mayHalt, r.baseLost, r.change = false, false, change{}
	return err
}

// checkUndone finds a node that a run leaves with a change that it has given up.
func (a *Auditor) checkUndone(r *rollout) error {
	deleted := r.DeletionTimestamp != nil // A deletion does not wait for an upgrade to move the nodes.
	for _, node := range a.nodesOf(r) {
		pool, content := a.pools[node.pool], a.contentOf(node.desired())
		if node.sent && !pool.good[content] && !a.isDeferred(node) && !pool.tampered && (!pool.upgraded || !deleted) {
			return broken(ErrUndone, "the run is over, and %s has [%s]", node.Name, content)
		}
	}
	return nil
}

// checkPassed finds a pool whose nodes a run leaves with content that none has passed, as when all of them are canaries.
func (a *Auditor) checkPassed(r *rollout) error {
	for _, pool := range a.poolsOf(r) {
		content := a.contentOf(pool.Spec.Configuration.Name)
		if len(pool.tried) > 0 && len(a.members(pool.Name)) > 0 && !pool.good[content] && !pool.hasPassed(content) && !pool.tampered {
			return broken(ErrUntried, "the run is over, and pool %s has [%s]", pool.Name, content)
		}
	}
	return nil
}

func (a *Auditor) noteGood(r *rollout) {
	for _, pool := range a.poolsOf(r) {
		// What a person has edited a moment ago is not what the run brought.
		if !pool.tampered {
			clear(pool.good)
		}
		pool.last, pool.lastConfig = a.contentOf(pool.Spec.Configuration.Name), pool.Spec.Configuration.Name
		pool.good[pool.last], pool.everGood[pool.last] = true, true
	}
}
