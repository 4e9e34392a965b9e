package mco

import (
	"fmt"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
)

func otherKernels() []string { return []string{"realtime", "64k-pages"} }

// Validate returns a MachineConfig's Ignition config, and the reasons why the MCO of every release would refuse to merge it.
func (m *Merger) Validate(config *mcfgv1.MachineConfig) (ign.Config, render.Problems) {
	parsed, err := m.Parse(config.Spec.Config.Raw)
	problems := slices.Clone(render.AsProblems(err))
	if render.IsLaterSpec(parsed.Ignition.Version) {
		problems = render.UnknownVersion()
	}
	for i, file := range parsed.Storage.Files {
		problems = append(problems, render.CheckMode(i, ptr.Deref(file.Mode, 0))...)
	}
	if kernel := config.Spec.KernelType; kernel != "" && kernel != render.DefaultKernel && !slices.Contains(otherKernels(), kernel) {
		problems = append(problems, render.Problem{
			Field: "spec.kernelType",
			Cause: fmt.Sprintf("there is no kernel type %q", kernel),
			Fix:   "use default, realtime or 64k-pages",
		})
	}
	for i := range problems {
		problems[i].Object = render.KeyOf(config)
	}
	return parsed, problems
}

// ValidateAll returns the problems of each config, in merge order.
func (m *Merger) ValidateAll(configs []*mcfgv1.MachineConfig) render.Problems {
	var problems render.Problems
	for _, config := range InMergeOrder(configs) {
		_, found := m.Validate(config)
		problems = append(problems, found...)
		if len(config.Labels) == 0 {
			problems = append(problems, render.Problem{Object: render.KeyOf(config), Field: "metadata", Cause: "it has no labels", Fix: "add " + machineconfig.RoleLabel})
		}
	}
	return problems
}

// CheckKernel finds a conflict over the kernel, which is the only conflict that the MCO refuses between configs that are
// each valid.
func CheckKernel(merged NodeConfig, sources []*mcfgv1.MachineConfig) render.Problems {
	for _, config := range slices.Backward(InMergeOrder(sources)) {
		if slices.Contains(otherKernels(), config.Spec.KernelType) && slices.Contains(merged.Extensions, "kernel-devel") {
			return render.Problems{{
				Object: render.KeyOf(config), Field: "spec.kernelType",
				Cause: "the extension kernel-devel cannot be installed beside the " + config.Spec.KernelType + " kernel",
				Fix:   "remove one of the two from the pool",
			}}
		}
	}
	return nil
}
