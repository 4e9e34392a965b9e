package stage

import (
	"cmp"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// strategyChooser decides which strategy a stage uses.
type strategyChooser struct{ *Manager }

// choose takes the strategy that the spec asks for. Where that would not really try the change, it takes InPlace, and notes why.
func (c strategyChooser) choose(stage *v1alpha1.StageStatus) {
	stage.Strategy, stage.Note = policy.Stage(c.Spec.Stages, stage.Pool).Canary.Strategy, ""
	switch {
	case c.Status.Run.Foreign:
		stage.Strategy = v1alpha1.InPlace // The pool has the change already, and no other pool need have tried the same.
	case stage.Strategy == v1alpha1.Playground:
		stage.Note = c.whyNoPlayground(stage)
	case stage.Strategy == v1alpha1.NoCanary && c.Guard(stage.Pool).HasPending():
		stage.Note = "others have changed the pool too"
	case stage.Strategy == v1alpha1.NoCanary:
		stage.Note = c.whyUntried()
	}
	if stage.Note != "" {
		stage.Strategy = v1alpha1.InPlace
	}
}

// whyUntried notices that the pools that were to try the change first had no node to try it on.
func (c strategyChooser) whyUntried() string {
	var why string
	for _, earlier := range c.Status.Stages {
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

// whyNoPlayground says why a playground could not give the canary what the pool will get, or is "".
func (c strategyChooser) whyNoPlayground(stage *v1alpha1.StageStatus) string {
	pool, playground := c.Pool(stage.Pool), c.Playground(stage.Pool).Name()
	switch {
	case pool == nil || len(stage.Reshapes) > 0:
		return "nodes change pools"
	case stage.OneWay && c.Status.Run.StatusLost:
		return "the pool had the change already when the status was lost"
	case c.Holds(pool) && c.pools.Rendering(pool).Failure != "":
		return "the pool's present sources do not render"
	case c.objects.Change().ChangesMirrors():
		return "a mirror set changes"
	}
	// The MCO builds an image only from a pool's own objects, so those have to be written before the first node moves.
	if layered := (trial{c.Manager, stage}).layeredPools(); len(layered) > 0 {
		return "the change reaches the layered pool " + layered[0].Name
	}
	if why := c.whyNoNodes(stage); why != "" {
		return why
	}
	if taken := c.Pool(playground); taken != nil && !c.HasHoldMark(taken) {
		return "the name " + playground + " is taken"
	}
	return c.whyNoMirror(stage)
}

func (c strategyChooser) whyNoNodes(stage *v1alpha1.StageStatus) string {
	switch machines := c.UsesMachines(stage); {
	case policy.RunsEtcd(stage.Pool):
		return "only workers can join a playground"
	case stage.Pool != machineconfig.Worker && !machines:
		return "a custom pool has a playground only with canary.machineSet"
	case len(c.Members(stage.Pool)) == 0 && !machines:
		return "the pool has no nodes"
	}
	return ""
}

func (c strategyChooser) whyNoMirror(stage *v1alpha1.StageStatus) string {
	mirror := c.Playground(stage.Pool).Mirror([]*mcfgv1.MachineConfig{{}}, nil)[0]
	for _, other := range c.ClusterPools {
		if mco.Touches(mirror, other, c.ClusterPools) {
			return "pool " + other.Name + " would select the playground's configs"
		}
	}
	// That operator tunes a canary as a worker, and copies what it finds there into the config of the pool, which is not held.
	for _, source := range mco.Sources(c.Pool(stage.Pool), c.Cluster.Live.MachineConfigs) {
		if render.Operator(source) == render.NodeTuningOperator {
			return render.NodeTuningOperator + " has a config in the pool, " + source.Name
		}
	}
	if len((trial{c.Manager, stage}).candidateSources().generators.KubeletConfigs) > 0 && c.Lookup.HasLatencyProfile() {
		return "the MCO gives the worker latency profile to no other pool"
	}
	return ""
}
