package decide

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// mirror has the playground render the pool's present sources. Only if that gives the pool's own hash is it exact.
func (p *planner) mirror(stage *v1alpha1.StageStatus) flow {
	pool := p.pool(stage.Pool)
	reserve, _, _ := p.candidateSources(stage)
	config, flow := p.furnish(stage, mco.Sources(pool, p.Cluster.Live.MachineConfigs), reserve, render.Set{})
	if config == "" {
		return flow
	}
	state := p.rendering(pool)
	switch {
	case state.config == "":
		return p.awaitRender(pool.Name, state)
	case machineconfig.Hash(state.config) == machineconfig.Hash(config):
		return p.enter(stage, v1alpha1.StepRender)
	}
	if flow := p.awaitPools(stage); flow != next {
		return flow
	}
	if flow := p.awaitWindow(policy.StageTime(p.status, stage.Pool)); flow != next {
		return flow
	}
	stage.Strategy, stage.Note = v1alpha1.InPlace, "a playground does not reproduce the pool's present config"
	p.applyStage(stage)
	return p.enter(stage, v1alpha1.StepRender)
}

// playgroundCandidate swaps the change into the playground, and returns the config that it renders.
func (p *planner) playgroundCandidate(stage *v1alpha1.StageStatus) (string, flow) {
	sources, awaited, aimed := p.candidateSources(stage)
	present := mco.Sources(p.pool(stage.Pool), p.Cluster.Live.MachineConfigs)
	if awaited == nil {
		return p.furnish(stage, sources, present, aimed)
	}
	// Until the MCO has generated its part, the playground keeps the pool's present sources.
	if _, flow := p.furnish(stage, present, sources, aimed); len(p.decision.Writes) > 0 || p.live[render.KeyOf(awaited)] == nil {
		return "", flow
	}
	_, failure := generation(p.live[render.KeyOf(awaited)])
	return "", p.awaitRender(p.playground(stage.Pool).Name(), rendering{failure: failure})
}

// candidateSources returns the sources that the pool will have once the stage is applied.
//
// What the MCO will generate from a changed KubeletConfig or ContainerRuntimeConfig is
// known only by letting it: aimed holds copies that generate for the playground, and
// awaited is one whose config is still missing from the sources.
func (p *planner) candidateSources(stage *v1alpha1.StageStatus) (sources []*mcfgv1.MachineConfig, awaited render.Object, aimed render.Set) {
	c, playground := p.runChange(), p.playground(stage.Pool)
	want := c.with(p.status.Stages, func(other *v1alpha1.StageStatus) bool { return other.Applied || other == stage })
	pool := named(c.after, stage.Pool)

	configs := render.Index{}
	for _, config := range p.Cluster.Live.MachineConfigs {
		generator, generated := generatorOf(config)
		if !render.InPlayground(config) && !p.owns(config) && (!generated || (c.base[generator] == nil && c.target[generator] == nil)) {
			configs[render.KeyOf(config)] = config
		}
	}
	wanted := want.Set()
	for _, config := range wanted.MachineConfigs {
		configs[render.KeyOf(config)] = config
	}
	for _, generator := range generatorsOf(wanted) {
		for _, parent := range c.after {
			slot := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{
				Name: mco.GeneratedName(generator, parent.Name), Labels: map[string]string{machineconfig.RoleLabel: parent.Name},
			}}
			if !selects(generator, parent) || !mco.Touches(slot, pool, c.after) {
				continue
			}
			output := p.currentOutput(generator, parent.Name)
			if output == nil {
				twin := playground.Aim(generator)
				aimed.Add(twin)
				if output = p.currentOutput(twin, playground.Name()); output == nil {
					awaited, output = twin, slot
				}
			}
			slot.Spec, slot.Annotations = output.Spec, output.Annotations
			configs[render.KeyOf(slot)] = slot
		}
	}
	return mco.Sources(pool, configs.Set().MachineConfigs), awaited, aimed
}

// currentOutput returns what this very version of a generator has generated for a pool, or nil.
func (p *planner) currentOutput(generator render.Object, pool string) *mcfgv1.MachineConfig {
	live := p.live[render.KeyOf(generator)]
	if live == nil || !sameSpec(live, generator) {
		return nil
	}
	if done, _ := generation(live); !done {
		return nil
	}
	return p.outputOf(live, pool)
}
