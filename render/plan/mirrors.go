package plan

import (
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// predictRegistries replaces each built-in pool's generated registries config with what the view's mirror sets give.
// If the MCO would fail on those, it returns why, and the configs stay as they are.
func (s *clusterView) predictRegistries() render.Problems {
	text, problems := mco.RegistriesText(s.MirrorSets(), s.cluster.Image)
	for _, pool := range s.Pools {
		if len(problems) > 0 || !machineconfig.IsBuiltIn(pool.Name) {
			continue
		}
		live := render.Named(s.MachineConfigs, mco.RegistriesName(pool.Name))
		predicted, err := mco.PredictRegistries(pool.Name, text, live)
		s.MachineConfigs = append(slices.DeleteFunc(s.MachineConfigs, func(config *mcfgv1.MachineConfig) bool { return config == live }), predicted)
		problems = render.AsProblems(err)
	}
	return problems
}

// changedMirrorSet returns the key of a mirror set that the plan adds, changes or removes.
func (p *builder) changedMirrorSet() (key render.Key, found bool) {
	for _, change := range p.plan.Objects {
		if render.IsMirrorSet(p.from[change.Key]) || render.IsMirrorSet(p.to[change.Key]) {
			return change.Key, true
		}
	}
	return key, false
}

// planMirrors predicts the registries on both sides of a change to a mirror set. A set that only has mirror sets is refused
// too if the MCO would fail on the cluster's, because Perch could then not tell when a pool is rendered.
func (p *builder) planMirrors(to render.Set) {
	var problems render.Problems
	if _, changed := p.changedMirrorSet(); changed {
		_ = p.before.predictRegistries() // The change may be the fix for the problems that came before it.
		problems = p.after.predictRegistries()
	} else if len(to.MirrorSets()) > 0 {
		_, problems = mco.RegistriesText(p.after.MirrorSets(), p.cluster.Image)
	}
	// Two entries that contradict each other both have the problem, and the one in Git is the one to mend.
	if own := slices.DeleteFunc(slices.Clone(problems), func(problem render.Problem) bool { return p.to[problem.Object] == nil }); len(own) > 0 {
		problems = own
	}
	p.after.problems = append(p.after.problems, problems...)
}

// noteMirrors says what a change to a mirror set does to a pool, beyond the diff.
func (p *builder) noteMirrors(plan *Pool) {
	key, changed := p.changedMirrorSet()
	if !changed || render.Named(p.before.Pools, plan.Name) == nil {
		return
	}
	before, after := p.before.render(plan.Name), p.after.render(plan.Name)
	switch was, now := p.usersRegistries(before), p.usersRegistries(after); {
	case now != "" && len(p.after.MirrorSets()) > 0:
		p.warn(render.Problem{
			Object: key, Cause: fmt.Sprintf("no mirror set reaches pool %s, because MachineConfig %s overrides %s", plan.Name, now, mco.RegistriesConf),
			Fix: "move that config's registries into mirror sets, or into a file in /etc/containers/registries.conf.d",
		})
	case was != "" && now == "" && render.Named(after.sources, was) != nil:
		p.warn(render.Problem{
			Object: key, Cause: fmt.Sprintf("in pool %s, the generated %s replaces that of MachineConfig %s", plan.Name, mco.RegistriesConf, was),
			Fix: "move that config's registries into mirror sets, or into a file in /etc/containers/registries.conf.d",
		})
	}
	if back, _ := mco.DisruptUnchecked(after.NodeConfig, before.NodeConfig, p.policy); back.Drains && !plan.Drains {
		p.note("this change drains no node of pool %s, but going back from it does", plan.Name)
	}
}

// usersRegistries names the config that supplies a pool's registries.conf, unless the MCO made that config.
func (p *builder) usersRegistries(r *poolRender) string {
	if source := render.Named(r.sources, p.after.merger.Provider(mco.RegistriesConf, r.sources)); source != nil && !mco.IsGenerated(source) {
		return source.Name
	}
	return ""
}
