package decide

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

// candidate returns the rendered config with the stage's change, or "" and what to do until there is one.
func (p *planner) candidate(stage *v1alpha1.StageStatus) (string, flow) {
	if !stage.Applied {
		return p.playgroundCandidate(stage)
	}
	state := p.rendering(p.pool(stage.Pool))
	if state.config == "" {
		return "", p.awaitRender(stage.Pool, state)
	}
	return state.config, next
}

// pinned returns the candidate if it is still the one that the canaries were given. This is the hash check.
func (p *planner) pinned(stage *v1alpha1.StageStatus) (string, flow) {
	config, flow := p.candidate(stage)
	if config == "" || machineconfig.Hash(config) == stage.Hash {
		return config, flow
	}
	if stage.Applied && stage.Strategy == v1alpha1.Playground {
		stage.Strategy, stage.Note = v1alpha1.InPlace, "the pool rendered another config than its playground"
	}
	p.announce(v1alpha1.ReasonCanaryRestarted,
		"pool %s would get %s, but the canary was given %s; trying it again", stage.Pool, machineconfig.Hash(config), stage.Hash)
	return "", p.enter(stage, v1alpha1.StepRender)
}

// tried is pinned for the steps after the canary. Those start over if the stage had no node to try the change on, and has one now.
func (p *planner) tried(stage *v1alpha1.StageStatus) (string, flow) {
	config, flow := p.pinned(stage)
	if config == "" || len(stage.Canaries) > 0 || stage.Strategy == v1alpha1.NoCanary || len(p.affected(stage, config)) == 0 {
		return config, flow
	}
	stage.Approved, stage.Note = false, ""
	return "", p.enter(stage, v1alpha1.StepRender)
}

// affected returns a stage's canaries, and the other nodes that a config would change.
func (p *planner) affected(stage *v1alpha1.StageStatus, config string) []*corev1.Node {
	errand := p.stageErrand(stage, config)
	return slices.DeleteFunc(slices.Clone(p.members[stage.Pool]), func(node *corev1.Node) bool {
		return !slices.Contains(stage.Canaries, node.Name) && !p.changes(node, errand)
	})
}

func (p *planner) pinCandidate(stage *v1alpha1.StageStatus) flow {
	config, flow := p.candidate(stage)
	if config == "" {
		return flow
	}
	stage.Canaries = slices.DeleteFunc(stage.Canaries, func(name string) bool { return !p.belongsTo(name, stage) })
	if stage.Strategy != v1alpha1.NoCanary && !p.usesMachines(stage) {
		if flow := p.chooseCanaries(stage, config); flow != next {
			return flow
		}
	}
	if witness := p.witness(stage, config); stage.Trial == "" && witness != nil {
		stage.Unready = policy.UnreadyDaemonSets(p.Lookup.Pods(witness.Name), p.Now)
	}
	stage.Hash = machineconfig.Hash(config)
	stage.Trial = fmt.Sprintf("%s-%s-%d", p.status.Run.Target.Digest, stage.Hash, p.sequence())
	p.startEvidence(stage)
	return p.enter(stage, v1alpha1.StepBaseline)
}

// witness returns a node that shows what is unwell without the change, or nil. One that has any candidate would excuse what that broke,
// and one that is NotReady would excuse every DaemonSet.
func (p *planner) witness(stage *v1alpha1.StageStatus, config string) *corev1.Node {
	for _, node := range slices.Backward(p.members[stage.Pool]) {
		if machineconfig.Hash(node.Annotations[machineconfig.DesiredConfig]) != machineconfig.Hash(config) && p.moveOf(node.Name) == nil && !p.hasOneWay(node, stage) && policy.Ready(node) {
			return node
		}
	}
	return nil
}

func (p *planner) chooseCanaries(stage *v1alpha1.StageStatus, config string) flow {
	affected := p.affected(stage, config)
	if len(affected) == 0 {
		stage.Canaries, stage.Note = nil, "no canary ran, because the change affects no node of the pool"
		return next
	}
	canaries, err := policy.ChooseCanaries(policy.Choice{
		Canary: policy.Stage(p.spec.Stages, stage.Pool).Canary, Nodes: affected, Keep: stage.Canaries, Self: p.Self,
	})
	if err != nil {
		return p.inconclusive("pool %s: %v", stage.Pool, err)
	}
	stage.Canaries = canaries
	return next
}
