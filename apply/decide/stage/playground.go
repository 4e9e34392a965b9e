package stage

import (
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// playgroundCandidate gives the playground the change, and returns the target that it renders. The result continues once there is one.
func (t trial) playgroundCandidate() (machineconfig.Target, state.Result) {
	sources := t.candidateSources()
	present := mco.Sources(t.Pool(t.stage.Pool), t.Cluster.Live.MachineConfigs)
	if sources.awaited == nil {
		return t.syncPlayground(sources.configs, present, sources.generators)
	}
	// Until the MCO has generated its part, the playground keeps the pool's present sources.
	_, result := t.syncPlayground(present, sources.configs, sources.generators)
	if awaited := t.Live[render.KeyOf(sources.awaited)]; awaited != nil && len(result.Writes) == 0 && result.Failure == nil {
		_, failure := pools.Generation(awaited)
		result = result.Then(t.pools.WaitForRender(t.Playground(t.stage.Pool).Name(), pools.Rendering{Failure: failure}))
	}
	return machineconfig.Target{}, result
}

// syncPlayground makes the playground mirror the sources, and returns its target once that reflects them.
// The reserve is the other version of the sources. The mirrors keep places for it, so that swapping it in rewrites no other mirror.
func (t trial) syncPlayground(sources, reserve []*mcfgv1.MachineConfig, generators render.Set) (machineconfig.Target, state.Result) {
	playground := t.Playground(t.stage.Pool)
	due := generators.Plus(render.Set{MachineConfigs: playground.Mirror(sources, reserve)}).Index()
	all := t.contentsOf(playground)
	maps.Copy(all, due)
	var edits []objects.Edit
	for _, key := range all.Keys() {
		edit := objects.Edit{Live: t.Live[key], Next: due[key]}
		if other := t.otherHolderOf(edit.Live); other != "" {
			return machineconfig.Target{}, state.Waiting(v1alpha1.ReasonAwaitingTurn, "Rollout %s has yet to delete %s of its playground", other, key)
		}
		if edit.Live != nil && edit.Next != nil {
			edit.Next = objects.Edited(edit.Live, edit.Next)
		}
		if !edit.Done() {
			edits = append(edits, edit)
		}
	}
	pool := t.Pool(playground.Name())
	if pool == nil {
		// The pool comes after its configs, since an empty one degrades, and before the generators, which fail without it.
		edits = slices.DeleteFunc(edits, func(edit objects.Edit) bool { return render.IsGenerator(edit.Next) })
		edits = append(edits, objects.Edit{Next: playground.Pool(t.objects.Change().PoolAfter(t.stage.Pool))})
	}
	if len(edits) == 0 {
		return t.waitForTarget(pool)
	}
	if t.stage.Step == v1alpha1.StepRender {
		t.stage.Since = t.Timestamp()
	}
	return machineconfig.Target{}, state.Writing(t.objects.Writes(edits)...).Then(state.Progressing("preparing playground %s", playground.Name()))
}

// otherHolderOf names the other Rollout that has marked an object, which may be nil, as its own. It is "" if there is none.
func (m *Manager) otherHolderOf(live render.Object) string {
	for _, other := range m.Others() {
		if live != nil && live.GetAnnotations()[v1alpha1.HoldAnnotation] == other.Name {
			return other.Name
		}
	}
	return ""
}

// contentsOf returns a playground's mirrors and generators.
func (m *Manager) contentsOf(playground mco.Playground) render.Index {
	contents := render.Index{}
	for key, live := range m.Live {
		if key.Kind != render.PoolKind && live.GetLabels()[v1alpha1.PlaygroundLabel] == playground.Name() && m.HasHoldMark(live) {
			contents[key] = live
		}
	}
	return contents
}

// futureSources are the sources that a pool will have once its stage is applied.
// What the MCO generates from a changed KubeletConfig or ContainerRuntimeConfig is known only by letting it generate.
type futureSources struct {
	configs []*mcfgv1.MachineConfig
	// generators are copies of the changed generators that select the playground.
	generators render.Set
	// awaited is one of those copies whose output is still missing from configs, or nil.
	awaited render.Object
}

func (t trial) candidateSources() (future futureSources) {
	change, playground := t.objects.Change(), t.Playground(t.stage.Pool)
	due := change.With(t.Status.Stages, func(other *v1alpha1.StageStatus) bool { return other.Applied || other == t.stage }).Set()
	pool := change.PoolAfter(t.stage.Pool)

	configs, copies := t.foreignConfigs(), render.Index{}
	for _, config := range due.MachineConfigs {
		configs[render.KeyOf(config)] = config
	}
	for _, generator := range due.Generators() {
		for _, parent := range change.PoolsAfter {
			generated := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{
				Name: mco.GeneratedName(generator, parent.Name), Labels: map[string]string{machineconfig.RoleLabel: parent.Name},
			}}
			if !pools.Selects(generator, parent) || !mco.Touches(generated, pool, change.PoolsAfter) {
				continue
			}
			output := t.currentOutput(generator, parent.Name)
			if output == nil {
				twin := playground.Aim(generator)
				copies[render.KeyOf(twin)] = twin
				if output = t.currentOutput(twin, playground.Name()); output == nil {
					future.awaited, output = twin, generated
				}
			}
			generated.Spec, generated.Annotations = output.Spec, output.Annotations
			configs[render.KeyOf(generated)] = generated
		}
	}
	future.configs, future.generators = mco.Sources(pool, configs.Set().MachineConfigs), copies.Set()
	return future
}

// foreignConfigs returns the live MachineConfigs that the run neither writes nor has the MCO generate.
func (t trial) foreignConfigs() render.Index {
	change, configs := t.objects.Change(), render.Index{}
	for _, config := range t.Cluster.Live.MachineConfigs {
		generator, generated := mco.GeneratorOf(config)
		if !render.InPlayground(config) && !t.Owns(config) && (!generated || (change.Base[generator] == nil && change.Target[generator] == nil)) {
			configs[render.KeyOf(config)] = config
		}
	}
	return configs
}

// currentOutput returns what this very version of a generator has generated for a pool, or nil.
func (t trial) currentOutput(generator render.Object, pool string) *mcfgv1.MachineConfig {
	live := t.Live[render.KeyOf(generator)]
	if live == nil || !render.SameSpec(live, generator) {
		return nil
	}
	if done, _ := pools.Generation(live); !done {
		return nil
	}
	return t.pools.OutputOf(live, pool)
}
