package audit

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

func (a *Auditor) seeRollout(w Write) error {
	before, after := sides[*v1alpha1.Rollout](w)
	if after == nil {
		a.rollout = &v1alpha1.Rollout{}
		return nil
	}
	a.rollout = after
	if before == nil {
		return nil
	}
	if endsUrgency(before, after) {
		delete(a.urgent, before.Status.Run.Target.Digest)
	}
	for _, request := range []string{v1alpha1.NowAnnotation, v1alpha1.ForceAnnotation} {
		if digest := before.Annotations[request]; digest != "" {
			a.urgent[digest] = request
		}
	}
	a.noteStop(before, after)
	if isRetried(before, after) {
		a.allowAdvance()
	}
	status, err := json.Marshal(after.Status)
	return errors.Join(err, Said(string(status)), a.seeRun(before.Status.Run, after.Status.Run))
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

func (a *Auditor) noteStop(before, after *v1alpha1.Rollout) {
	status := &after.Status
	goal := status.Latest.Digest
	if status.Pin != nil {
		goal = status.Pin.Set.Digest
	}
	switch {
	case status.Run == nil || status.Run.Stopped == "":
		a.stop = notStopped
	case a.stop != notStopped:
	case before.Annotations[v1alpha1.AbortAnnotation] == status.Run.Target.Digest:
		a.stop = aborted
	case status.Run.Undo && len(status.Good) > 0 && goal == status.Good[0].Digest:
		a.stop = reverted
	default:
		a.stop = failed
	}
}

// endsUrgency reports whether a run is replaced, turned round or tried again. An earlier --now does not cover that.
func endsUrgency(before, after *v1alpha1.Rollout) bool {
	was, run := before.Status.Run, after.Status.Run
	if was == nil || run == nil {
		return false
	}
	turned := before.Annotations[v1alpha1.AbortAnnotation] != "" && !was.Undo && run.Undo
	return was.Target.Digest != run.Target.Digest || turned || isRetried(before, after)
}

// isRetried reports whether a halted run goes on because a person asked for that.
func isRetried(before, after *v1alpha1.Rollout) bool {
	was, run := before.Status.Run, after.Status.Run
	return was != nil && run != nil && before.Annotations[v1alpha1.RetryAnnotation] != "" && was.Stopped != "" && run.Stopped == ""
}

// advances reports whether a run is on its way to its target.
func (a *Auditor) advances() bool {
	run := a.rollout.Status.Run
	return run != nil && run.Stopped == ""
}

// goesBack reports whether the nodes are due to have the last good content.
func (a *Auditor) goesBack() bool {
	run := a.rollout.Status.Run
	return run == nil || run.Undo || a.rollout.DeletionTimestamp != nil
}

// seeRun follows a run from its start, through the runs that replace it, to its end.
func (a *Auditor) seeRun(was, run *v1alpha1.Run) error {
	switch {
	case was == nil && run == nil:
	case was == nil:
		if !a.begun {
			a.noteGood()
		}
		a.begun = true
		for _, node := range a.nodes {
			node.ailed = node.ailed && !node.runsWell()
		}
		a.setOut(run)
	case run == nil:
		return a.endRun(was)
	case was.Target.Digest != run.Target.Digest:
		a.setOut(run)
	}
	return nil
}

// setOut notes a run's new target. What an earlier target changed stays on record, because nodes may still have it.
func (a *Auditor) setOut(run *v1alpha1.Run) {
	a.allowAdvance()
	if a.Git != nil {
		a.change.add(a.Git(a.goodDigest), a.Git(run.Target.Digest))
	}
}

func (a *Auditor) endRun(run *v1alpha1.Run) (err error) {
	deleted := a.rollout.DeletionTimestamp != nil // A deletion does not wait for an upgrade to move the nodes.
	for _, name := range slices.Sorted(maps.Keys(a.nodes)) {
		node := a.nodes[name]
		pool, content := a.pools[node.pool], a.contentOf(node.desired())
		if pool != nil && run.Undo && node.sent && !pool.good[content] && !pool.tampered && (!pool.upgraded || !deleted) {
			err = errors.Join(err, broken(ErrUndone, "the run is over, and %s has [%s]", name, content))
		}
		node.canaryOf, node.extra = "", false
		node.displaced = node.displaced && pool != nil && !a.sameBytes(node.desired(), pool.Spec.Configuration.Name)
	}
	if !run.Undo {
		err = errors.Join(err, a.checkPassed())
		a.noteGood()
		a.goodDigest = run.Target.Digest
	}
	for _, pool := range a.pools {
		clear(pool.passed)
		clear(pool.tried)
		pool.leftToUpgrade = nil
	}
	delete(a.urgent, run.Target.Digest)
	a.mayHalt, a.change = false, change{}
	return err
}

// checkPassed finds a pool whose nodes a run leaves with content that none has passed, as when all of them are canaries.
func (a *Auditor) checkPassed() error {
	for _, name := range slices.Sorted(maps.Keys(a.pools)) {
		pool := a.pools[name]
		content := a.contentOf(pool.Spec.Configuration.Name)
		if len(pool.tried) > 0 && len(a.members(name)) > 0 && !pool.good[content] && !pool.hasPassed(content) && !pool.tampered {
			return broken(ErrUntried, "the run is over, and pool %s has [%s]", name, content)
		}
	}
	return nil
}

func (a *Auditor) noteGood() {
	for _, pool := range a.pools {
		// What a person has edited a moment ago is not what the run brought.
		if !pool.tampered {
			clear(pool.good)
		}
		pool.last, pool.lastConfig = a.contentOf(pool.Spec.Configuration.Name), pool.Spec.Configuration.Name
		pool.good[pool.last], pool.everGood[pool.last] = true, true
	}
}
