package run

import (
	"slices"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

// Planner decides whether the goal needs a run, plans that run, and opens it.
type Planner struct{ *Machine }

// ReconcileRevision compares what the nodes should get with what they are getting, and opens a run where that differs.
func (p Planner) ReconcileRevision() state.Result {
	p.NoteLatest()
	p.reviewPin()
	goal, ok := p.Goal()
	if !ok || p.Rollout.DeletionTimestamp != nil {
		return state.Continue()
	}
	if failed, result := p.hasFailed(goal); failed {
		return result
	}
	return p.pursue(goal)
}

// pursue opens a run for a goal, unless the nodes have that goal, or the run under way goes first.
func (p Planner) pursue(goal state.Commit) state.Result {
	switch run := p.Status.Run; {
	case run == nil:
		if !p.needsRun(goal) {
			return state.Continue()
		}
	case run.Foreign:
		if !p.needsRun(goal) || !p.foreignGivesWay(goal) {
			return state.Continue()
		}
	case run.RollingBack:
		return state.Continue()
	case run.Target.Digest == goal.Digest:
		run.Target.Revision, run.Target.Subject = goal.Revision, goal.Subject
		if run.StopReason != "" || !p.objects.BaseOutdated() {
			return state.Continue()
		}
	case p.IsGood(goal.Digest) && !run.Irreversible:
		p.RollBack("the last good set was asked for again")
		p.Status.WindowOverride = nil
		return state.Restart()
	case !p.replaceableBy(goal):
		return state.Continue()
	}
	return p.Open(goal)
}

// needsRun is about a Rollout that has no run of a commit.
func (p Planner) needsRun(goal state.Commit) bool {
	if p.IsGood(goal.Digest) && (p.Status.Pin != nil || objects.SameAnnotations(goal.Set, p.GoodSet()) && !p.goodSetKeepsMore(goal)) {
		return false
	}
	// A hand edit is undone first, or the new set would keep the edited entries, since they are the live ones.
	return len(p.Status.Good) == 0 || p.objects.InSync()
}

// goodSetKeepsMore reports whether a rollback has kept an object that a goal lacks. The digest of the set in force does not show that.
func (p Planner) goodSetKeepsMore(goal state.Commit) bool {
	wanted := goal.Set.Index()
	return p.GoodSet().Filter(func(object render.Object) bool {
		return !render.IsTaken(object, nil) && p.Owns(object) && wanted[render.KeyOf(object)] == nil
	}).Len() > 0
}

// replaceableBy reports whether a newer set may take the run's place. A run that has begun to promote finishes first,
// unless it is halted or waits for a pool that Git pauses, or a person has skipped the windows for the newer set.
func (p Planner) replaceableBy(goal state.Commit) bool {
	isUrgent := p.Status.WindowOverride != nil && p.Status.WindowOverride.Digest == goal.Digest
	return !p.Status.Run.PastCanary || p.RunState() == state.Halted || isUrgent || slices.ContainsFunc(p.Status.Stages, func(stage v1alpha1.StageStatus) bool {
		return stage.Step != v1alpha1.StepDone && p.objects.Change().Pauses(stage.Pool)
	})
}

// reviewPin ends a rollback once Git has another digest that can take its place. A commit that the plan
// refuses cannot, and neither can one that would give a pool again what the rollback took away from it.
func (p Planner) reviewPin() {
	pin, git := p.Status.Pin, p.Git
	if pin == nil || !git.Built() || pin.Overruled == git.Digest {
		return
	}
	if len(common(pin.Pools, p.changedPools(git.Set, p.setToGoBackTo(pin.Set)))) > 0 {
		pin.Overruled = git.Digest
	} else if _, problems := p.propose(git); len(problems) > 0 {
		p.reject(git.Locate(problems))
	} else {
		p.Status.Pin = nil
	}
}

// Open plans the way to a goal, makes that the run, and restarts. It continues if the goal may not start, or is refused.
func (p Planner) Open(goal state.Commit) state.Result {
	if verdict := p.UpstreamVerdict(goal.Revision, goal.Digest); verdict.Blocks() {
		return state.Continue().WakeAt(verdict.Until)
	}
	if p.objects.RecreatesAdopted() {
		return state.Continue()
	}
	switch proposed, problems := p.propose(goal); {
	case len(problems) > 0 && p.Status.Pin != nil:
		p.addFailure(v1alpha1.Failure{Digest: goal.Digest, Message: abridged(problems)})
	case len(problems) > 0:
		p.reject(goal.Locate(problems))
	case p.StoreFailure == "":
		return p.open(goal, proposed).Then(state.Restart())
	}
	return state.Continue()
}

// proposal is the way to a goal: the two sets to store, and what going from one to the other does to the nodes.
type proposal struct {
	base, target render.Set
	plan         *plan.Plan
}

// propose returns problems if the goal is refused.
func (p Planner) propose(goal state.Commit) (proposal, render.Problems) {
	base := p.objects.BaseFor(goal.Set)
	view := p.objects.ClusterWith(base)
	resolved := view.Resolve(goal.Set.Taken(p.Spec.Include)) // The set of a rollback may be from before spec.include changed.
	// A pool is stored as Git has it, so that what Git leaves out stays free for others to change.
	resolved.Pools = goal.Set.Pools
	target := p.objects.TargetFor(base, resolved)
	target.Nodes = goal.Set.Nodes
	between := plan.Between
	if p.isRollback(goal) {
		between = plan.Rollback
	}
	planned, err := between(view, base, target)
	problems := append(p.foreignManagers(resolved), render.AsProblems(err)...)
	if p.isRollback(goal) {
		// The nodes have run the set of a rollback, whatever mistakes its files hold, and nobody can add a waiver to a stored set.
		problems = slices.DeleteFunc(problems, func(problem render.Problem) bool { return problem.Check != "" })
	}
	return proposal{base, target, planned}, problems
}

func (p Planner) foreignManagers(target render.Set) render.Problems {
	var problems render.Problems
	for object := range target.All() {
		key := render.KeyOf(object)
		live := p.Live[key]
		if live == nil {
			continue
		}
		if manager := render.Manager(live, p.Name); manager != "" {
			fix := "hand it over with `perch adopt`, or remove it here"
			if render.Operator(live) != "" {
				fix = "remove it here, which leaves it in the cluster"
			}
			problems = append(problems, render.Problem{Object: key, Cause: "it is managed by " + manager, Fix: fix})
		}
	}
	return problems
}
