package stage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// strategy is where a stage's canaries come from, and how they get the change before the pool's other nodes.
type strategy interface {
	// begin enters the stage's first step.
	begin() state.Result
	// usesPoolNodes reports whether the canaries are nodes of the pool. Those run workloads, so they need a window.
	usesPoolNodes() bool
	// chooseCanaries names the canaries, if they can be known before the step Canary.
	chooseCanaries(candidate machineconfig.Target) state.Result
	// provideCanaries continues once the canaries exist.
	provideCanaries() state.Result
	// mayBeCanary reports whether a node can serve as a canary.
	mayBeCanary(node *corev1.Node) bool
}

func (t trial) strategy() strategy {
	switch {
	case t.UsesMachines(t.stage):
		return newMachines{inPlayground{inPlace{t}}}
	case t.stage.Strategy == v1alpha1.Playground:
		return inPlayground{inPlace{t}}
	}
	return inPlace{t}
}

// inPlace writes the change to the held pool, and moves the canaries first. With the strategy None, it has no canaries.
type inPlace struct{ trial }

func (s inPlace) begin() state.Result {
	if result := s.waitUntilBuildable(); !result.Continues() {
		return result
	}
	s.apply(s.stage)
	return s.enter(s.stage, v1alpha1.StepRender)
}

func (inPlace) usesPoolNodes() bool { return true }

func (s inPlace) chooseCanaries(candidate machineconfig.Target) state.Result {
	stage := s.stage
	if stage.Strategy == v1alpha1.NoCanary {
		// Of the canaries that an earlier run has left, only a broken one goes ahead of the approval and the waves.
		stage.Canaries = slices.DeleteFunc(stage.Canaries, func(name string) bool {
			return policy.InService(s.Node(name)) && !slices.Contains(stage.Broken, name)
		})
		return state.Continue()
	}
	affected := s.affected(candidate)
	if len(affected) == 0 {
		stage.Canaries, stage.Note = nil, "no canary ran, because the change affects no node of the pool"
		return state.Continue()
	}
	if s.defersWholePool() {
		stage.Canaries, stage.Note = nil, "no canary ran, because all the pool's nodes are deferred, and other pools have passed the change"
		return state.Continue()
	}
	// A zone whose nodes are all deferred gets no canary. If the whole pool is deferred, the error says so.
	if present := slices.DeleteFunc(slices.Clone(affected), func(node *corev1.Node) bool { return s.nodes.IsLeftOut(node, stage.Pool, stage) }); len(present) > 0 {
		affected = present
	}
	canaries, err := policy.ChooseCanaries(policy.Choice{Canary: s.canarySpec(), Nodes: affected, Keep: stage.Canaries, Avoid: s.poorCanaries(affected), Self: s.Self})
	if err != nil {
		return state.Inconclusive("pool %s: %v", stage.Pool, err)
	}
	stage.Canaries = canaries
	return state.Continue()
}

// poorCanaries names the nodes to choose last, the worst last: those that run an older config than the others, those whose
// drain would wait, and those whose daemon would refuse the update.
func (s inPlace) poorCanaries(nodes []*corev1.Node) (names []string) {
	for _, deferred := range s.Status.Deferred {
		names = append(names, deferred.Node)
	}
	if policy.PlannedDisruption(s.Status, s.stage.Pool).Drains() {
		names = append(names, s.nodes.BlockedNodes(nodes)...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(s.stage.Drifted, name) })
	return append(names, s.stage.Drifted...)
}

func (inPlace) provideCanaries() state.Result { return state.Continue() }

func (s inPlace) mayBeCanary(node *corev1.Node) bool {
	return slices.Contains(s.Members(s.stage.Pool), node)
}

// inPlayground puts nodes of the pool into a playground that has the change, and leaves the pool's own objects alone until promotion.
type inPlayground struct{ inPlace }

func (s inPlayground) begin() state.Result { return s.enter(s.stage, v1alpha1.StepMirror) }

func (t trial) canarySpec() v1alpha1.Canary { return policy.Stage(t.Spec.Stages, t.stage.Pool).Canary }
