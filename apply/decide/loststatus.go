package decide

import (
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// After a lost status, Perch follows at most this many healthy nodes of a pool, beside all that look unhealthy.
const maxSuspects = 20

// detectLostStatus notices holds and playgrounds that the status knows nothing of, as after a restore from backup.
// What is live there may be a change that failed or that nobody approved, so it must not become the last good set.
func (d *decider) detectLostStatus() state.Result {
	// A first rollout that was taken back leaves no good set, and its pool may stay held for a deferred node.
	if len(d.Status.Good) > 0 || len(d.Status.Failed) > 0 || len(d.Status.Deferred) > 0 || d.Spec.OnlyGuards() {
		return state.Continue()
	}
	var stages []v1alpha1.StageStatus
	for _, pool := range d.ClusterPools {
		playground := d.Pool(d.Playground(pool.Name).Name())
		// A retired pool has no nodes, and is deleted once none names its configs.
		if !objects.Retired(pool) && (d.HasHoldMark(pool) && !d.isHeldByGuard(pool) || playground != nil && d.HasHoldMark(playground)) {
			stages = append(stages, d.lostStage(pool))
		}
	}
	switch {
	case len(stages) == 0:
		return state.Continue()
	case d.StoreFailure != "":
		return state.Stop()
	}
	d.run.StandInForLost(stages)
	return state.Restart()
}

// isHeldByGuard reports whether a hold is explained by a guard that the status knows of, or by one that has nothing to hold back.
func (d *decider) isHeldByGuard(pool *mcfgv1.MachineConfigPool) bool {
	if d.Status.GuardedPool(pool.Name) != nil {
		return true
	}
	return slices.Contains(d.Spec.GuardedPools(), pool.Name) && d.pools.Rendering(pool).Done() &&
		!slices.ContainsFunc(d.Members(pool.Name), func(node *corev1.Node) bool { return !d.TargetOf(pool).IsOn(node) || !policy.InService(node) })
}

// holdsForRun reports whether a pool is held that no guard accounts for.
func (d *decider) holdsForRun() bool {
	return slices.ContainsFunc(d.HeldPools(), func(pool string) bool {
		return !d.Guards(pool) || d.Status.WorksOn(pool)
	})
}

// lostStage treats a held pool's objects as a one-way change, since there is no good set to restore.
// The pool's status still has the config on which all its nodes last agreed, and failed nodes go back to that.
func (d *decider) lostStage(pool *mcfgv1.MachineConfigPool) v1alpha1.StageStatus {
	stage := v1alpha1.StageStatus{Pool: pool.Name, Step: v1alpha1.StepPending, Strategy: v1alpha1.Playground}
	stage.SetBefore(d.TargetOf(pool))
	if !d.HasHoldMark(pool) {
		return stage // Only the playground has the change, and the pool's status may lag behind the last rollout.
	}
	stage.SetBefore(d.pools.Agreed(pool))
	stage.Strategy, stage.OneWay = v1alpha1.InPlace, true
	stage.Rescuable = d.canGoBackTo(stage.Before(), pool)
	return stage
}

// canGoBackTo reports whether the config on which a held pool's nodes last agreed is one from before the lost change, that they can return to.
func (d *decider) canGoBackTo(agreed machineconfig.Target, pool *mcfgv1.MachineConfigPool) bool {
	for _, live := range d.Live {
		if d.Owns(live) && render.IsIrreversible(live) && mco.Touches(live, pool, d.ClusterPools) {
			return false
		}
	}
	// Once every node has taken a change, the MCO counts that as agreed. The pool then either still renders it, or
	// all its nodes have since been sent elsewhere, and that may have been their rescue from it.
	target := d.TargetOf(pool)
	inUse := slices.ContainsFunc(d.Members(pool.Name), func(node *corev1.Node) bool {
		return machineconfig.Desired(node) == agreed || machineconfig.Desired(node) == target
	})
	return agreed.Config != "" && (d.pools.Rendering(pool).Target != agreed || d.wasTakenBack(agreed, pool)) && inUse &&
		d.Lookup.Change(target, agreed).Disruption != v1alpha1.DisruptionIrreconcilable
}

// wasTakenBack reports whether a pool renders the agreed config again because Perch has restored its objects. Its nodes then
// run that config well, but for some that are down with another.
func (d *decider) wasTakenBack(agreed machineconfig.Target, pool *mcfgv1.MachineConfigPool) bool {
	var isWell, isDown bool
	for _, node := range d.Members(pool.Name) {
		if machineconfig.Desired(node) == agreed {
			isWell = isWell || policy.InService(node)
		} else {
			isDown = isDown || !policy.InService(node) && machineconfig.Current(node) != agreed
		}
	}
	return isWell && isDown
}

// followSuspects makes canaries of the nodes that may run the change that was lost.
// Their baseline is empty, because what they show now may be the doing of that change.
func (d *decider) followSuspects() state.Result {
	if !d.Status.Run.StandsInForLost() {
		return state.Continue()
	}
	for i := range d.Status.Stages {
		stage := &d.Status.Stages[i]
		stage.Canaries, stage.Evidence = nil, v1alpha1.Evidence{}
		for _, node := range d.Members(stage.Pool) {
			if d.isSuspect(node, stage) && d.MoveOf(node.Name) == nil && (len(stage.Canaries) < maxSuspects || !policy.InService(node)) {
				d.nodes.NoteUnreadyDaemonSets(stage, machineconfig.Desired(node))
				d.nodes.Follow(node, stage.Pool, stage)
			}
			if move := d.MoveOf(node.Name); move != nil && move.Trial {
				stage.Canaries = append(stage.Canaries, node.Name)
				stage.Evidence.Baseline.Nodes = append(stage.Evidence.Baseline.Nodes, v1alpha1.NodeBaseline{Name: node.Name})
			}
		}
	}
	return state.Continue()
}

// isSuspect leaves out what the MCO gives the nodes of a pool that is not held, since that is someone else's change.
func (d *decider) isSuspect(node *corev1.Node, stage *v1alpha1.StageStatus) bool {
	differs := !machineconfig.Desired(node).SameContent(stage.Before())
	if !stage.OneWay {
		return differs && d.InPlayground(node, stage.Pool)
	}
	// Where every node has taken the change, the MCO counts the change as agreed.
	pool := d.Pool(stage.Pool)
	return differs || (!stage.Rescuable && pool != nil && d.TargetOf(pool) == stage.Before())
}

// waitForRecovery moves no node until a person has asked for Git's commit to be tried anew, or has finished by hand.
func (d *decider) waitForRecovery() state.Result {
	lost := d.Status.Run
	if !lost.StandsInForLost() {
		return state.Continue()
	}
	d.run.NoteLatest()
	switch {
	case !d.holdsForRun():
		d.discardRun()
		return state.Restart()
	case d.Deleting() && !lost.Irreversible:
		return state.Continue() // Only a playground has the change, so the live objects are good to go back to.
	case lost.StopReason != "" || d.Deleting():
		return state.StayHalted().WakeAt(d.run.GoalVerdict().Until)
	}
	return d.recover()
}

// recover opens a run for Git's commit after a person's retry. If the commit cannot start, the person has to ask again.
func (d *decider) recover() state.Result {
	goal, built := d.run.Goal()
	if !built && d.Git.Problems == nil && d.Git.Unavailable == "" {
		return state.Stop() // The commit is being built.
	}
	if built {
		if result := (run.Planner{Machine: d.run}).Open(goal); !result.Continues() {
			return result
		}
	}
	if d.run.GoalVerdict().Unread || d.StoreFailure != "" {
		return state.Stop()
	}
	d.run.Halt(run.StatusWasLost)
	return state.StayHalted()
}

func (d *decider) describeLostStatus() state.Result {
	var found []string
	for _, stage := range d.Status.Stages {
		text := "pool " + stage.Pool + " has a playground"
		if stage.OneWay {
			text = "pool " + stage.Pool + " is held"
		}
		if len(stage.Canaries) > 0 {
			text += ", with a change on " + state.DescribeCanaries(stage.Canaries)
		}
		if stage.OneWay && !stage.Rescuable {
			text += " that Perch cannot take back"
		}
		found = append(found, text)
	}
	advice := "push a fix if one is needed, and run `perch retry` to try Git's newest commit on a canary"
	switch lost, latest, upstream := nodes.DescribeLost(d.Status.Moves), d.Status.Latest, d.run.GoalVerdict(); {
	case lost != "":
		advice = lost
	case latest.Problem != "":
		advice = fmt.Sprintf("commit %.7s is rejected, so push one that is not, and run `perch retry`: %s", latest.Revision, latest.Problem)
	case upstream.Blocks() && !upstream.Unread:
		advice = upstream.Why + "; run `perch retry` after that"
	}
	return state.InPhase(v1alpha1.PhaseHalted, v1alpha1.ReasonStatusLost,
		"the status was lost during a rollout, so what is live is not known to be good: %s. Perch only sends failed nodes back; %s",
		strings.Join(found, "; "), advice)
}
