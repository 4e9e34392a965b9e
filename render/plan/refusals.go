package plan

import (
	"fmt"
	"reflect"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// checkObjects refuses what is wrong with a new or changed object only on this cluster, or only because it is new.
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
			p.checkNewFiles(config)
		}
	}
}

// checkNewFiles refuses new files that the MCO would render, but that are certainly mistakes. Files that the cluster already
// has are accepted, because fixing them would reboot the nodes.
func (p *builder) checkNewFiles(config *mcfgv1.MachineConfig) {
	ignition, _ := p.after.merger.Parse(config.Spec.Config.Raw)
	for _, file := range ignition.Storage.Files {
		mode := ptr.Deref(file.Mode, 0)
		if slices.Contains([]int{400, 440, 444}, mode) && !p.hadFile(func(old ign.File) bool { return old.Path == file.Path && ptr.Equal(old.Mode, file.Mode) }) {
			p.refuseNew(config, file.Path, render.Problem{
				Field: "mode", Cause: fmt.Sprintf("mode %d of %s is decimal, and means %#o", mode, file.Path, mode), Fix: fmt.Sprintf("did you mean 0%d?", mode),
			})
		}
		if top, place := render.PlaceOf(file.Path); place != render.Lasting && !p.hadFile(func(old ign.File) bool { return old.Path == file.Path }) {
			p.checkPlace(config, file.Path, top, place)
		}
	}
}

// checkPlace refuses only paths that fail on every node. Other paths may work: a disruption policy may avoid the reboot, and
// a custom OS image may add a directory.
func (p *builder) checkPlace(config *mcfgv1.MachineConfig, path, top string, place render.Place) {
	problem := render.Problem{Field: "path", Fix: render.LastingPlaces}
	switch place {
	case render.InImage:
		problem.Cause = top + " is read-only on a node, so the MCO would drain it and then fail to write " + path
		p.refuseNew(config, path, problem)
	case render.InMemory:
		problem.Cause = top + " does not outlast a reboot, after which the MCO misses " + path + " and degrades the node"
		p.warn(p.atFile(config, path, problem))
	default:
		problem.Cause = "nothing can be added to / on a node, so the MCO fails to write " + path + " unless the OS image has " + top
		p.warn(p.atFile(config, path, problem))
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

// hadFile reports whether any config had such a file before.
func (p *builder) hadFile(such func(ign.File) bool) bool {
	return slices.ContainsFunc(p.before.MachineConfigs, func(config *mcfgv1.MachineConfig) bool {
		ignition, _ := p.before.merger.Parse(config.Spec.Config.Raw)
		return slices.ContainsFunc(ignition.Storage.Files, such)
	})
}

// refuseNew reports a problem with a field of a file. It is only a warning where nothing tells whether the file is new.
func (p *builder) refuseNew(config *mcfgv1.MachineConfig, path string, problem render.Problem) {
	if problem = p.atFile(config, path, problem); !p.knowsEarlierState(render.KeyOf(config)) {
		p.warn(problem)
	} else {
		p.problems = append(p.problems, problem)
	}
}

// atFile points a problem with a field of a file at that file's place in a config.
func (p *builder) atFile(config *mcfgv1.MachineConfig, path string, problem render.Problem) render.Problem {
	at := p.after.blameFile(&poolRender{sources: []*mcfgv1.MachineConfig{config}}, path)
	if at.Field != "spec" {
		at.Field += "." + problem.Field
	}
	problem.Object, problem.Field = at.Object, at.Field
	return problem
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
