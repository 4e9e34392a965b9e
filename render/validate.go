package render

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/mco"
)

const (
	coreUser      = "core"
	defaultKernel = "default"
)

func otherKernels() []string { return []string{"realtime", "64k-pages"} }

// Validate returns a MachineConfig's Ignition config, and the reasons why the MCO of every release would refuse to merge it.
func (m *Merger) Validate(config *mcfgv1.MachineConfig) (ign.Config, Problems) {
	parsed, err := m.Parse(config.Spec.Config.Raw)
	problems := slices.Clone(asProblems(err))
	if isLaterSpec(parsed.Ignition.Version) {
		problems = unknownVersion()
	}
	for i, file := range parsed.Storage.Files {
		problems = append(problems, checkMode(i, ptr.Deref(file.Mode, 0))...)
	}
	if kernel := config.Spec.KernelType; kernel != "" && kernel != defaultKernel && !slices.Contains(otherKernels(), kernel) {
		problems = append(problems, Problem{
			Field: "spec.kernelType",
			Cause: fmt.Sprintf("there is no kernel type %q", kernel),
			Fix:   "use default, realtime or 64k-pages",
		})
	}
	for i := range problems {
		problems[i].Object = KeyOf(config)
	}
	return parsed, problems
}

func (m *Merger) validateAll(configs []*mcfgv1.MachineConfig) Problems {
	var problems Problems
	for _, config := range InMergeOrder(configs) {
		_, found := m.Validate(config)
		problems = append(problems, found...)
		if len(config.Labels) == 0 {
			problems = append(problems, Problem{Object: KeyOf(config), Field: "metadata", Cause: "it has no labels", Fix: "add " + mco.RoleLabel})
		}
	}
	return problems
}

// checkKernel finds the one clash between configs that are each valid.
func checkKernel(merged nodeConfig, sources []*mcfgv1.MachineConfig) Problems {
	for _, config := range slices.Backward(InMergeOrder(sources)) {
		if slices.Contains(otherKernels(), config.Spec.KernelType) && slices.Contains(merged.Extensions, "kernel-devel") {
			return Problems{{
				Object: KeyOf(config), Field: "spec.kernelType",
				Cause: "the extension kernel-devel cannot be installed beside the " + config.Spec.KernelType + " kernel",
				Fix:   "remove one of the two from the pool",
			}}
		}
	}
	return nil
}

func checkMode(file, mode int) Problems {
	if mode <= 0o777 {
		return nil
	}
	fix := "the MCO sets no setuid, setgid or sticky bit"
	if meant, err := strconv.ParseInt(strconv.Itoa(mode), 8, 0); err == nil && meant <= 0o777 {
		fix = fmt.Sprintf("did you mean 0%d?", mode)
	}
	return Problems{{
		Field: fileField(file) + ".mode",
		Cause: fmt.Sprintf("mode %d is %#o in octal, and the most is 0777", mode, mode),
		Fix:   fix,
	}}
}

func fileField(i int) string { return configField + ".storage.files." + strconv.Itoa(i) }

// asProblems returns the problems that an error stands for.
func asProblems(err error) Problems {
	if problems, ok := errors.AsType[Problems](err); ok || err == nil {
		return problems
	}
	return Problems{{Cause: err.Error()}}
}
