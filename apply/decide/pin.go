package decide

import (
	"errors"
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
)

// pin takes up a rollback.
func (p *planner) pin(digest string) error {
	i := slices.IndexFunc(p.status.Good, func(good v1alpha1.StoredSet) bool { return good.Digest == digest })
	if i < 0 || !p.stored(p.status.Good[i].Key) {
		return errors.New("no good set with that digest is stored")
	}
	p.forgetFailure(digest)
	pin, wanted := &v1alpha1.Pin{Set: p.status.Good[i], Overruled: p.status.Latest.Digest}, p.set(p.status.Good[i].Key)
	pin.Pools = p.changedPools(p.good(), wanted)
	if p.Git.Revision != "" && p.Git.Problems == nil && !p.isGood(p.Git.Digest) {
		pin.Pools = append(pin.Pools, p.changedPools(p.Git.Set, wanted)...)
	}
	if earlier := p.status.Pin; earlier != nil {
		pin.Pools = append(pin.Pools, earlier.Pools...)
	}
	if p.status.Pin = pin; digest == p.status.Latest.Digest {
		p.status.Pin = nil
	}
	p.wait(v1alpha1.ReasonProgressing, "going back to %s", p.status.Good[i])
	return nil
}

// unpin gives a rollback up, and stays on the set in force. Git's must not roll out if an earlier rollback took it away.
func (p *planner) unpin() {
	if git := p.status.Pin.Overruled; p.isGood(git) || p.failure(git) != nil {
		p.status.Pin = nil
	} else {
		p.status.Pin.Set = p.status.Good[0]
	}
}

// reviewPin ends a rollback once Git has another digest that can take its place. A commit that the plan
// refuses cannot, and neither can one that would give a pool again what the rollback took away from it.
func (p *planner) reviewPin() {
	pin, git := p.status.Pin, p.Git
	if pin == nil || git.Revision == "" || git.Problems != nil || pin.Overruled == git.Digest {
		return
	}
	if len(common(pin.Pools, p.changedPools(git.Set, p.set(pin.Set.Key)))) > 0 {
		pin.Overruled = git.Digest
	} else if _, _, _, problems := p.plan(git); len(problems) > 0 {
		p.reject(git.Locate(problems))
	} else {
		p.status.Pin = nil
	}
}
