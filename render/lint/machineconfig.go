package lint

import (
	"errors"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

func (c *Checker) checkMachineConfig(r *Report, config *mcfgv1.MachineConfig, ignition map[string]any) {
	if belongsToMCO(config.Name) {
		r.refuse("metadata.name", "the name belongs to the MCO, which overwrites or deletes such configs",
			"remove the object, or rename it: not rendered-*, *-generated-*, or one of the platform's")
	} else if config.Annotations[machineconfig.GeneratedByAnnotation] != "" {
		r.refuse("metadata.annotations."+machineconfig.GeneratedByAnnotation, "it stops the pool from rendering under any other release of the MCO", "remove it")
	}
	if field := "metadata.labels"; config.Labels[machineconfig.RoleLabel] == "" && !r.refused(join(field, machineconfig.RoleLabel)) {
		fix := "add " + machineconfig.RoleLabel + ": worker, or master, or a custom pool's role"
		if slip := render.Nearest(machineconfig.RoleLabel, slices.Sorted(maps.Keys(config.Labels))); slip != "" && slip != machineconfig.RoleLabel {
			field, fix = join(field, slip), "did you mean "+machineconfig.RoleLabel+"?"
		}
		r.refuse(field, "the role label is missing, so no pool would use this config", fix)
	}
	c.checkIgnition(r, config, ignition)
}

func belongsToMCO(name string) bool {
	for _, role := range []string{machineconfig.Master, machineconfig.Worker, machineconfig.Arbiter} {
		if name == "00-"+role || name == "01-"+role+"-kubelet" || name == "01-"+role+"-container-runtime" {
			return true
		}
	}
	return machineconfig.IsRendered(name) || strings.Contains(name, "-generated-")
}

// CheckTogether finds MachineConfigs that are fine one by one, and that the MCO would not merge into one pool.
// Without a cluster, it takes each role for a pool, and a custom one to inherit from worker.
func CheckTogether(configs []*mcfgv1.MachineConfig) render.Problems {
	byRole := map[string][]*mcfgv1.MachineConfig{}
	for _, config := range configs {
		if role := config.Labels[machineconfig.RoleLabel]; role != "" && (config.Spec.KernelType != "" || len(config.Spec.Extensions) > 0) {
			// Ignition configs that are valid always merge, and are nearly all of the work.
			bare := *config
			bare.Spec.Config.Raw = nil
			byRole[role] = append(byRole[role], &bare)
		}
	}
	var problems render.Problems
	for _, role := range slices.Sorted(maps.Keys(byRole)) {
		sources := byRole[role]
		if !machineconfig.IsBuiltIn(role) {
			sources = slices.Concat(byRole[machineconfig.Worker], sources)
		}
		_, err := mco.Merge(sources, mco.MergeOptions{})
		found, _ := errors.AsType[render.Problems](err)
		problems = append(problems, found...)
	}
	return problems
}
