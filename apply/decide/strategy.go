package decide

import (
	"cmp"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// chooseStrategy takes the strategy that was asked for, unless that would not really try the change.
func (p *planner) chooseStrategy(stage *v1alpha1.StageStatus) {
	stage.Strategy, stage.Note = policy.Stage(p.spec.Stages, stage.Pool).Canary.Strategy, ""
	switch stage.Strategy {
	case v1alpha1.Playground:
		stage.Note = p.whyNoPlayground(stage)
	case v1alpha1.NoCanary:
		stage.Note = p.whyUntried()
	}
	if stage.Note != "" {
		stage.Strategy = v1alpha1.InPlace
	}
}

// whyUntried notices that the pools that were to try the change first had no node to try it on.
func (p *planner) whyUntried() string {
	var why string
	for _, earlier := range p.status.Stages {
		switch {
		case earlier.Step != v1alpha1.StepDone || earlier.Strategy == v1alpha1.NoCanary:
		case len(earlier.Canaries) > 0:
			return ""
		default:
			why = cmp.Or(why, "no node of pool "+earlier.Pool+" tried the change")
		}
	}
	return why
}

// whyNoPlayground says why a playground could not give the canary what the pool will get, or "".
func (p *planner) whyNoPlayground(stage *v1alpha1.StageStatus) string {
	pool, playground := p.pool(stage.Pool), p.playground(stage.Pool)
	machines := policy.Stage(p.spec.Stages, stage.Pool).Canary.MachineSet != ""
	switch {
	case pool == nil || len(stage.Reshapes) > 0:
		return "nodes change pools"
	case stage.OneWay && p.status.Run.StatusLost:
		return "the pool had the change already when the status was lost"
	case p.holds(pool) && p.rendering(pool).failure != "":
		return "the pool's present sources do not render"
	case policy.RunsEtcd(pool.Name) || (pool.Name != machineconfig.Worker && !machines):
		return "only workers can join a playground"
	case len(p.members[pool.Name]) == 0 && !machines:
		return "the pool has no nodes"
	case p.pool(playground.Name()) != nil && !p.marked(p.pool(playground.Name())):
		return "the name " + playground.Name() + " is taken"
	}
	return p.whyNoMirror(stage)
}

func (p *planner) whyNoMirror(stage *v1alpha1.StageStatus) string {
	mirror := p.playground(stage.Pool).Mirror([]*mcfgv1.MachineConfig{{}}, nil)[0]
	for _, other := range p.pools {
		if mco.Touches(mirror, other, p.pools) {
			return "pool " + other.Name + " would select the playground's configs"
		}
	}
	// That operator tunes a canary as a worker, and copies what it finds there into the config of the pool, which is not held.
	for _, source := range mco.Sources(p.pool(stage.Pool), p.Cluster.Live.MachineConfigs) {
		if render.Operator(source) == render.NodeTuningOperator {
			return render.NodeTuningOperator + " has a config in the pool, " + source.Name
		}
	}
	_, _, aimed := p.candidateSources(stage)
	if len(aimed.KubeletConfigs) > 0 && p.Lookup.HasLatencyProfile() {
		return "the MCO gives the worker latency profile to no other pool"
	}
	return ""
}
