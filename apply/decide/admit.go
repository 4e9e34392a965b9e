package decide

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

// admit compares what the nodes should get with what they are getting, and starts a run where that differs.
func (p *planner) admit() flow {
	p.noteLatest()
	p.reviewPin()
	goal, ok := p.goal()
	if !ok || p.deleting() || p.hasFailed(goal) {
		return next
	}
	run := p.status.Run
	switch {
	case run == nil:
		return p.admitAtRest(goal)
	case run.RollingBack:
		return next
	case run.Target.Digest == goal.Digest:
		run.Target.Revision, run.Target.Subject = goal.Revision, goal.Subject
		if run.StopReason != "" || !p.baseOutdated() {
			return next
		}
	case p.isGood(goal.Digest) && !run.Irreversible:
		run.StopReason, run.RollingBack, p.status.WindowOverride = "the last good set was asked for again", true, nil
		return again
	case !p.replaceable():
		return next
	}
	return p.start(goal)
}

func (p *planner) admitAtRest(goal Commit) flow {
	if p.isGood(goal.Digest) && (p.status.Pin != nil || sameAnnotations(goal.Set, p.good())) {
		return next
	}
	// A hand edit is undone first, or the new set would keep its entries as the live ones.
	if edits, _ := p.dueEdits(); len(edits) > 0 && len(p.status.Good) > 0 {
		return next
	}
	return p.start(goal)
}

// noteLatest remembers Git's newest commit, so that the status still holds while Git is down.
func (p *planner) noteLatest() {
	git, latest := p.Git, &p.status.Latest
	switch {
	case git.Revision == "":
	case git.Problems != nil:
		p.reject(git.Problems)
	default:
		if latest.Digest != git.Digest {
			latest.Origin = v1alpha1.Origin{Revision: git.Revision, Subject: git.Subject}
		}
		latest.Revision, latest.Digest, latest.Problem = git.Revision, git.Digest, ""
	}
}

func (p *planner) reject(problems render.Problems) {
	p.status.Latest.Revision, p.status.Latest.Problem = p.Git.Revision, abridged(problems)
}

func abridged(problems render.Problems) string {
	const shown = 10
	text := fmt.Sprintf("%.4000s", problems[:min(shown, len(problems))].Error())
	if len(problems) > shown {
		text += fmt.Sprintf("\nand %d more, which `perch render` lists", len(problems)-shown)
	}
	return text
}

// goal returns what the nodes should get: the set of a rollback, or else Git's.
func (p *planner) goal() (Commit, bool) {
	if pin := p.status.Pin; pin != nil {
		set := pin.Set
		return Commit{Revision: set.Revision, Subject: set.Subject, Origin: set.Origin, Digest: set.Digest, Set: p.set(set.Key)}, p.stored(set.Key)
	}
	git := p.Git
	git.Origin = p.status.Latest.Origin
	return git, git.Revision != "" && git.Problems == nil
}

func (p *planner) goalDigest() string {
	if p.status.Pin != nil {
		return p.status.Pin.Set.Digest
	}
	return p.status.Latest.Digest
}

func (p *planner) isGood(digest string) bool {
	return len(p.status.Good) > 0 && p.status.Good[0].Digest == digest
}

// sameAnnotations compares what a digest leaves out.
func sameAnnotations(git, stored render.Set) bool {
	index := stored.Index()
	for object := range git.All() {
		twin := index[render.KeyOf(object)]
		if twin == nil {
			return false
		}
		_, annotations := unstamped(twin)
		if !maps.Equal(without(annotations, machineconfig.SuffixAnnotation), without(object.GetAnnotations(), machineconfig.SuffixAnnotation)) {
			return false
		}
	}
	return true
}

// replaceable reports whether a newer set may take the run's place. One that has
// begun to promote finishes first, unless only another commit can let it.
func (p *planner) replaceable() bool {
	run := p.status.Run
	return !run.PastCanary || run.StopReason != "" || slices.ContainsFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool {
		return stage.Step != v1alpha1.StepDone && p.pausedByTarget(stage.Pool)
	})
}

func (p *planner) pausedByTarget(name string) bool {
	pool, _ := p.runChange().target[render.Key{Kind: poolKind, Name: name}].(*mcfgv1.MachineConfigPool)
	return pool != nil && pool.Spec.Paused
}

// start plans the way to a goal, and makes it the run.
func (p *planner) start(goal Commit) flow {
	if gate := p.askUpstream(goal.Revision, goal.Digest); gate.Closed != "" {
		p.wakeAt(gate.Until)
		p.upstream = gate
		return next
	}
	base, target, plan, problems := p.plan(goal)
	switch {
	case len(problems) > 0:
		return p.refuse(goal, problems)
	case p.StoreFailure != "":
		return next
	}
	p.open(goal, base, target, plan.Summary())
	return again
}

// plan returns the sets to store for the way to a goal, what that way does to the nodes, and why it is refused.
func (p *planner) plan(goal Commit) (base, target render.Set, planned *plan.Plan, problems render.Problems) {
	base = p.baseFor(goal.Set)
	view := p.clusterWith(base)
	resolved := view.Resolve(goal.Set)
	// A pool is stored as Git has it, so that what Git leaves out stays free for others to change.
	resolved.Pools = goal.Set.Pools
	target = render.Set{Nodes: goal.Set.Nodes}
	for object := range resolved.All() {
		target.Add(p.stamp(object))
	}
	planned, err := plan.Between(view, base, target)
	return base, target, planned, append(p.foreignManagers(target), asProblems(err)...)
}

func asProblems(err error) render.Problems {
	if problems, ok := errors.AsType[render.Problems](err); ok || err == nil {
		return problems
	}
	return render.Problems{{Cause: err.Error()}}
}

func (p *planner) refuse(goal Commit, problems render.Problems) flow {
	if p.status.Pin != nil {
		p.addFailure(v1alpha1.Failure{Digest: goal.Digest, Message: abridged(problems)})
		return next
	}
	p.reject(goal.Locate(problems))
	return next
}

func (p *planner) foreignManagers(target render.Set) render.Problems {
	var problems render.Problems
	for object := range target.All() {
		key := render.KeyOf(object)
		if live := p.live[key]; live != nil {
			if manager := render.Manager(live, p.name); manager != "" {
				fix := "hand it over with `perch adopt`, or remove it here"
				if render.Operator(live) != "" {
					fix = "remove it here, which leaves it in the cluster"
				}
				problems = append(problems, render.Problem{Object: key, Cause: "it is managed by " + manager, Fix: fix})
			}
		}
	}
	return problems
}
