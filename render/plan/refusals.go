package plan

import (
	"reflect"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// checkObjects refuses what is wrong with a new or changed object only on this cluster.
func (p *builder) checkObjects() {
	for _, change := range p.plan.Objects {
		object := p.to[change.Key]
		if object == nil {
			continue
		}
		p.refuseByRelease(func(r release.Release) render.Problems {
			return releaseProblems(p.cluster, r, p.from[change.Key], object)
		})
		if config, isConfig := object.(*mcfgv1.MachineConfig); isConfig {
			p.warnByRelease(func(r release.Release) render.Problems { return releaseWarnings(r, config) })
		}
	}
}

// checkHashes refuses new contents that keep an overridden config's hash. Each config's own hash has been checked by now.
func (p *builder) checkHashes(before, after *poolRender) {
	earlier := render.IndexEntries(before.Ignition.Storage.Files)
	for _, file := range after.Ignition.Storage.Files {
		if old := earlier[file.Path]; file.Contents.Verification.Hash == nil || old != nil && reflect.DeepEqual(old.Contents, file.Contents) {
			continue
		}
		if data, err := render.Contents(file.Contents); err == nil && !render.Verifies(file.Contents.Verification, data) {
			problem := p.after.blameFile(after, file.Path)
			problem.Cause = file.Path + " keeps the verification hash of a config that it overrides, so new machines would fail to boot"
			problem.Fix = "give this file a verification hash of its own, or remove the other"
			p.problems = append(p.problems, problem)
		}
	}
}

// obstacles adds LUKS to what the MCO refuses: it would take such a change, and silently do nothing.
func (p *builder) obstacles(before, after *poolRender) []mco.Obstacle {
	obstacles := mco.Irreconcilable(before.NodeConfig, after.NodeConfig, p.cluster.StorageOverrides())
	luks := mco.Section{Name: "storage.luks", Of: func(c mco.NodeConfig) any { return c.Ignition.Storage.Luks }, Fix: mco.KeepOrReplace}
	if luks.Differs(before.NodeConfig, after.NodeConfig) {
		obstacles = append(obstacles, mco.Obstacle{Section: luks, Cause: "the MCO ignores a LUKS change, so only new machines would get it", Fix: luks.Fix})
	}
	return slices.DeleteFunc(obstacles, func(o mco.Obstacle) bool {
		if len(p.pastProblems) == 0 || o.File != "" {
			return false
		}
		blamed := p.blameSection(o.Section, before, after).Object
		if !p.knowsEarlierState(blamed) {
			p.note("%s has %s, which a running node cannot change; check by hand that it is as before", blamed, o)
		}
		return !p.knowsEarlierState(blamed)
	})
}

func (p *builder) refuseObstacles(obstacles []mco.Obstacle, before, after *poolRender, source, pool string) {
	where := "pool " + pool
	if source != pool {
		where = "nodes that move from pool " + source + " to " + pool
	}
	for _, obstacle := range obstacles {
		problem := p.after.blameFile(after, obstacle.File)
		if obstacle.File == "" {
			problem = p.blameSection(obstacle.Section, before, after)
		}
		problem.Cause, problem.Fix = "irreconcilable for "+where+": "+obstacle.Cause, obstacle.Fix
		p.problems = append(p.problems, problem)
	}
}

// blameSection attributes a problem to a config whose part of the section differs before and after the change.
func (p *builder) blameSection(section mco.Section, before, after *poolRender) render.Problem {
	part := func(r *poolRender, name string) mco.NodeConfig {
		var spec mcfgv1.MachineConfigSpec
		if config := render.Named(r.sources, name); config != nil {
			spec = config.Spec
		}
		decoded, _ := p.after.merger.Decode(spec)
		return decoded
	}
	for _, config := range slices.Concat(after.sources, before.sources) {
		if section.Differs(part(before, config.Name), part(after, config.Name)) {
			return render.Problem{Object: render.KeyOf(config), Field: sectionField(section)}
		}
	}
	return render.Problem{Field: sectionField(section)}
}

func sectionField(s mco.Section) string {
	if s.Name == "fips" {
		return "spec.fips"
	}
	return render.ConfigField + "." + s.Name
}
