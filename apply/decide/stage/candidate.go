package stage

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
)

// candidate returns the target that has the stage's change. The result continues once there is one.
func (t trial) candidate() (machineconfig.Target, state.Result) {
	switch {
	case t.Status.Run.Foreign:
		return t.foreignCandidate()
	case !t.stage.Applied:
		return t.playgroundCandidate()
	}
	return t.waitForTarget(t.Pool(t.stage.Pool))
}

func (t trial) waitForTarget(pool *mcfgv1.MachineConfigPool) (machineconfig.Target, state.Result) {
	rendering := t.pools.Rendering(pool)
	if !rendering.Done() {
		return rendering.Target, t.pools.WaitForRender(pool.Name, rendering)
	}
	return rendering.Target, state.Continue()
}

// sameCandidate is candidate with the hash check: the stage starts over unless that is what the canaries were given.
func (t trial) sameCandidate() (machineconfig.Target, state.Result) {
	stage := t.stage
	candidate, result := t.candidate()
	if !result.Continues() || stage.Tries(candidate) {
		return candidate, result
	}
	if stage.Applied && stage.Strategy == v1alpha1.Playground {
		stage.Strategy, stage.Note = v1alpha1.InPlace, "the pool rendered another config than its playground"
	}
	due, given := machineconfig.Hash(candidate.Config), stage.Hash
	if due == given {
		due, given = cmp.Or(candidate.Image, "no layered image"), cmp.Or(stage.Image, "no layered image")
	}
	return candidate, state.Noticing(v1alpha1.ReasonCanaryRestarted, "pool %s would get %s, but the canary was given %s; trying it again", stage.Pool, due, given).
		Then(t.enter(stage, v1alpha1.StepRender))
}

// triedCandidate is sameCandidate for the steps after the canary. Those also start over if the stage had no node to try the change on, and has one now.
func (t trial) triedCandidate() (machineconfig.Target, state.Result) {
	stage := t.stage
	candidate, result := t.sameCandidate()
	if !result.Continues() || len(stage.Canaries) > 0 || stage.Strategy == v1alpha1.NoCanary || len(t.affected(candidate)) == 0 || t.defersWholePool() {
		return candidate, result
	}
	stage.Approved, stage.Note = false, ""
	return candidate, t.enter(stage, v1alpha1.StepRender)
}

// affected returns the stage's canaries, and the other nodes that the candidate would change.
func (t trial) affected(candidate machineconfig.Target) []*corev1.Node {
	assignment := t.nodes.StageAssignment(t.stage, candidate)
	return slices.DeleteFunc(slices.Clone(t.Members(t.stage.Pool)), func(node *corev1.Node) bool {
		return !slices.Contains(t.stage.Canaries, node.Name) && !t.nodes.Changes(node, assignment)
	})
}

// defersWholePool reports whether a stage ends without a canary, because no node of its pool is in service, and all that the pool gets
// has passed the canaries of other pools. A small pool under repair would otherwise hold up every commit that it inherits.
func (t trial) defersWholePool() bool {
	stage, change := t.stage, t.objects.Change()
	if stage.OneWay || len(stage.Reshapes) > 0 || policy.RunsEtcd(stage.Pool) || t.Guard(stage.Pool).HasPending() || !change.Reaches(stage, stage.Pool) ||
		slices.ContainsFunc(t.Members(stage.Pool), func(node *corev1.Node) bool { return !t.nodes.IsLeftOut(node, stage.Pool, stage) }) {
		return false
	}
	return !slices.ContainsFunc(change.Keys, func(key render.Key) bool {
		return change.Touches(key, stage.Pool) && !slices.ContainsFunc(t.Status.Stages, func(other v1alpha1.StageStatus) bool {
			return other.Step == v1alpha1.StepDone && len(other.Canaries) > 0 && change.Touches(key, other.Pool)
		})
	})
}
