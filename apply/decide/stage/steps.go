package stage

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// mirror has the playground render the pool's present sources. The playground is exact only if that gives the pool's own hash.
func (t trial) mirror() state.Result {
	stage, pool := t.stage, t.Pool(t.stage.Pool)
	mirrored, result := t.syncPlayground(mco.Sources(pool, t.Cluster.Live.MachineConfigs), t.candidateSources().configs, render.Set{})
	if !result.Continues() {
		return result
	}
	present, result := t.waitForTarget(pool)
	switch {
	case !result.Continues():
		return result
	case present.SameContent(mirrored):
		return t.enter(stage, v1alpha1.StepRender)
	}
	if result := t.waitUntilApplicable(); !result.Continues() {
		return result
	}
	stage.Strategy, stage.Note = v1alpha1.InPlace, "a playground does not reproduce the pool's present config"
	return t.strategy().begin()
}

// waitUntilApplicable continues once the pool's own objects may get the change.
func (t trial) waitUntilApplicable() state.Result {
	if result := t.waitForPools(t.stage); !result.Continues() {
		return result
	}
	return t.WaitForStageWindow(t.stage.Pool)
}

func (t trial) render() state.Result {
	stage := t.stage
	candidate, result := t.candidate()
	if !result.Continues() {
		return result
	}
	checked := t.checkCandidate(candidate)
	if !checked.Continues() {
		return checked
	}
	if result := t.waitForImages(); !result.Continues() {
		return result
	}
	stage.Canaries = slices.DeleteFunc(stage.Canaries, t.hasLeft)
	if result := t.strategy().chooseCanaries(candidate); !result.Continues() {
		return result
	}
	if stage.Trial == "" {
		t.nodes.NoteUnreadyDaemonSets(stage, candidate)
	}
	stage.SetCandidate(candidate)
	stage.Wave = nil
	stage.Trial = fmt.Sprintf("%s-%s-%d", t.Status.Run.Target.Digest, stage.Hash, t.Status.LastSequence())
	t.resetEvidence()
	return checked.Then(t.enter(stage, v1alpha1.StepBaseline))
}

// hasLeft reports whether a canary has been deleted, has gone to another pool, or went out of service before Perch moved it.
func (t trial) hasLeft(canary string) bool {
	node := t.Node(canary)
	return node == nil || !t.strategy().mayBeCanary(node) || t.nodes.IsLeftOut(node, t.stage.Pool, t.stage)
}

func (t trial) takeBaseline() state.Result {
	stage := t.stage
	// A canary that has left is replaced before it costs a baseline.
	if t.strategy().usesPoolNodes() && slices.ContainsFunc(stage.Canaries, t.hasLeft) {
		return t.enter(stage, v1alpha1.StepRender)
	}
	undecided, result := t.WeighEvidence(stage)
	switch {
	case !result.Continues():
		return result
	case undecided == "":
		return t.enter(stage, v1alpha1.StepCanary)
	}
	if result := t.replaceDriftedCanary(); !result.Continues() {
		return result
	}
	return t.waitForChecks(stage.Since.Time, "taking the baseline: "+undecided)
}

// maxDrifted bounds the search for a canary that has not drifted. After that, the stage waits for a person.
const maxDrifted = 20

// replaceDriftedCanary chooses again if a canary's disk did not match its config before the change. That node's daemon would
// refuse the update, and the commit would get the blame. If no other node can be the canary, the same one is chosen, and the stage waits.
func (t trial) replaceDriftedCanary() state.Result {
	stage := t.stage
	for _, check := range stage.Evidence.Checks {
		if check.Name == v1alpha1.FilesCheck && !slices.Contains(stage.Drifted, check.Node) && len(stage.Drifted) < maxDrifted {
			stage.Drifted, stage.Canaries = append(stage.Drifted, check.Node), state.Excluding(stage.Canaries, check.Node)
			return state.Noticing(v1alpha1.ReasonNodeDrifted, "node %s cannot be the canary: %s", check.Node, check.Message).Then(t.enter(stage, v1alpha1.StepRender))
		}
	}
	return state.Continue()
}

// waitForChecks waits for checks that began at a time. They take seconds, so only a longer wait is worth a commit to the status branch.
func (t trial) waitForChecks(began time.Time, undecided string) state.Result {
	if overdue := began.Add(time.Minute); t.Now.Before(overdue) {
		return state.Progressing("%s", undecided).WakeAt(overdue)
	}
	return state.Inconclusive("%s", undecided)
}

func (t trial) moveCanaries() state.Result {
	stage := t.stage
	candidate, result := t.sameCandidate()
	if !result.Continues() {
		return result
	}
	if result := t.strategy().provideCanaries(); !result.Continues() {
		return result
	}
	if slices.ContainsFunc(stage.Canaries, t.hasLeft) {
		return t.enter(stage, v1alpha1.StepRender)
	}
	var canaries []*corev1.Node
	for _, name := range stage.Canaries {
		canaries = append(canaries, t.Node(name))
	}
	if result := t.nodes.Update(canaries, t.nodes.StageAssignment(stage, candidate)); !result.Continues() {
		return result
	}
	if len(canaries) == 0 {
		return t.enter(stage, v1alpha1.StepApproval)
	}
	return t.enter(stage, v1alpha1.StepSoak)
}

// watchCanaries returns what keeps the verdict on the canaries open. It goes back to the step Canary when one of them is gone or unhealthy.
func (t trial) watchCanaries() (undecided string, result state.Result) {
	stage := t.stage
	if _, result := t.triedCandidate(); !result.Continues() {
		return "", result
	}
	for _, name := range stage.Canaries {
		if move := t.MoveOf(name); move == nil || (move.State != v1alpha1.MoveHealthy && move.Verified) {
			return "", t.enter(stage, v1alpha1.StepCanary)
		}
	}
	undecided, result = t.WeighEvidence(stage)
	for _, move := range t.Status.Moves {
		if move.Message != "" && move.Pool == stage.Pool {
			undecided = "node " + move.Node + " " + move.Message
		}
	}
	if operator := t.nodes.NewlyDegraded(stage); operator != "" {
		undecided = "ClusterOperator " + operator + " is newly Degraded"
	}
	return undecided, result
}

func (t trial) soak() state.Result {
	stage := t.stage
	undecided, result := t.watchCanaries()
	switch end := stage.Since.Add(policy.Soak(t.canarySpec())); {
	case result.Flow == state.FlowRestart:
		return result
	case t.Now.Before(end):
		return result.Then(state.Progressing("pool %s: watching %s until %s", stage.Pool, state.DescribeCanaries(stage.Canaries), state.DescribeTime(end)).Until(end))
	case !result.Continues():
		return result
	case undecided != "":
		return t.waitForChecks(end, undecided)
	}
	return t.enter(stage, v1alpha1.StepApproval)
}

// waitForApproval stands between canary and promotion. Past it, a playground's change reaches the pool's own objects.
func (t trial) waitForApproval() state.Result {
	stage := t.stage
	switch undecided, result := t.watchCanaries(); {
	case !result.Continues():
		return result
	case policy.AwaitsApproval(t.Spec.Stages, stage):
		return state.Waiting(v1alpha1.ReasonAwaitingApproval, "pool %s is ready for promotion, and waits for `perch promote`", stage.Pool)
	case undecided != "":
		return state.Inconclusive("%s", undecided)
	}
	if !stage.Applied {
		if result := t.waitUntilApplicable(); !result.Continues() {
			return result
		}
		t.apply(stage)
	}
	return t.enter(stage, v1alpha1.StepPromote)
}

// promote moves the pool's other nodes, but only onto the very config that the canaries ran.
func (t trial) promote() state.Result {
	stage := t.stage
	candidate, result := t.triedCandidate()
	if !result.Continues() {
		return result
	}
	t.updateWave()
	switch undecided, result := t.WeighEvidence(stage); {
	case !result.Continues():
		return result
	case undecided != "":
		return t.waitForVerdict(undecided)
	}
	if operator := t.nodes.NewlyDegraded(stage); operator != "" {
		return state.Progressing("pool %s: waiting for ClusterOperator %s to recover", stage.Pool, operator)
	}

	result = t.updateNodes(candidate)
	switch {
	case result.Continues() && !stage.Wave.HasMore():
		return t.enter(stage, v1alpha1.StepDone)
	case result.Continues():
		result = t.endWave()
	case stage.Wave != nil && !stage.Wave.Soaked:
		restartSoak(stage.Wave)
	}
	// A promotion can wait for days, so the playground is deleted meanwhile. Its own machines stay to the end, because they are the canaries.
	if result.Flow == state.FlowStop && len(result.Writes) == 0 && t.strategy().usesPoolNodes() {
		return t.deletePlayground(stage.Pool).Then(result)
	}
	return result
}

// updateNodes moves the nodes of the present wave, or all. The canaries go first, and their way back from a playground needs no reboot.
func (t trial) updateNodes(candidate machineconfig.Target) state.Result {
	stage := t.stage
	assignment, members := t.nodes.StageAssignment(stage, candidate), t.Members(stage.Pool)
	if stage.Wave.HasMore() {
		assignment.Limit = int(stage.Wave.Nodes)
	}
	canaries := slices.DeleteFunc(slices.Clone(members), func(node *corev1.Node) bool { return !slices.Contains(stage.Canaries, node.Name) })
	if result := t.nodes.Update(canaries, assignment); !result.Continues() {
		return result
	}
	result := t.nodes.Update(members, assignment)
	// A deferred node catches up with no trial, so even without canaries some node must have run the change by then.
	if t.CountNodes(stage); result.Continues() && stage.Strategy == v1alpha1.NoCanary && stage.Updated == 0 && t.Status.DefersIn(stage.Pool) {
		return result.Then(state.Inconclusive("pool %s: no node can try the change, since all are skipped or not in service", stage.Pool))
	}
	return result
}
