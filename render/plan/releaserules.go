package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-semver/semver"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// releaseProblems returns why a release would refuse a new or changed object, or would not keep it.
// The earlier version of the object may be nil.
func releaseProblems(c *mco.Cluster, r release.Release, earlier, object render.Object) render.Problems {
	var problems render.Problems
	switch o := object.(type) {
	case *mcfgv1.MachineConfig:
		problems = checkIgnitionVersion(c.IgnitionVersion(r), o)
		// The MCO looks at extensions only beside an Ignition config.
		if len(o.Spec.Config.Raw) > 0 {
			problems = append(problems, checkExtensions(r, o)...)
		}
	case *mcfgv1.KubeletConfig:
		problems = checkKubeletSettings(r, o)
	case *mcfgv1.ContainerRuntimeConfig:
		problems = checkAdditionalStores(r, o)
	case *operatorv1.MachineConfiguration:
		problems = checkHasPolicies(r)
	case *mcfgv1.MachineConfigPool:
		live, _ := earlier.(*mcfgv1.MachineConfigPool)
		problems = append(checkPoolFields(r, o), checkBuiltInSelectors(r, live, o)...)
	}
	for i := range problems {
		problems[i].Object = render.KeyOf(object)
	}
	return problems
}

// releaseWarnings returns what a release would accept in a config, although it does not do what its author means.
func releaseWarnings(r release.Release, config *mcfgv1.MachineConfig) render.Problems {
	var warnings render.Problems
	if len(config.Spec.Config.Raw) == 0 {
		warnings = checkExtensions(r, config)
	}
	if config.Spec.OSImageURL != "" && r.Has(release.PlatformSetsImage) && mco.PrecedesPlatform(config) {
		warnings = append(warnings, render.Problem{
			Field: "spec.osImageURL", Cause: "the platform's own image overrides this one, because the config's name sorts first",
			Fix: "start the name with 50- or 99-",
		})
	}
	for i := range warnings {
		warnings[i].Object = render.KeyOf(config)
	}
	return warnings
}

func checkIgnitionVersion(highest semver.Version, config *mcfgv1.MachineConfig) render.Problems {
	var written struct {
		Ignition struct{ Version semver.Version }
	}
	err := json.Unmarshal(config.Spec.Config.Raw, &written)
	version := written.Ignition.Version
	if err != nil || !highest.LessThan(version) || ign.MaxVersion.LessThan(version) { // Validate refuses a version that no release reads.
		return nil
	}
	return render.Problems{{
		Field: render.ConfigField + ".ignition.version", Cause: fmt.Sprintf("the MCO reads Ignition up to %s, not %s", highest, version), Fix: "use " + highest.String(),
	}}
}

func checkExtensions(r release.Release, config *mcfgv1.MachineConfig) render.Problems {
	var problems render.Problems
	for i, extension := range config.Spec.Extensions {
		if known := r.Extensions(); !slices.Contains(known, extension) {
			problems = append(problems, render.Problem{
				Field: "spec.extensions." + strconv.Itoa(i),
				Cause: fmt.Sprintf("there is no extension %q", extension),
				Fix:   "use one of " + strings.Join(known, ", "),
			})
		}
	}
	return problems
}

func checkKubeletSettings(r release.Release, config *mcfgv1.KubeletConfig) render.Problems {
	var settings struct {
		FailSwapOn                          *bool
		MemorySwap                          struct{ SwapBehavior string }
		SystemReservedCgroup, SystemCgroups string
	}
	if raw := config.Spec.KubeletConfig; raw == nil || yaml.Unmarshal(raw.Raw, &settings) != nil {
		return nil // Package lint reports settings that do not decode.
	}
	const field, swap = "spec.kubeletConfig.", "the platform sets this, and the MCO refuses a KubeletConfig that does"
	var problems render.Problems
	if r.Has(release.RefusesSwap) && settings.FailSwapOn != nil {
		problems = append(problems, render.Problem{Field: field + "failSwapOn", Cause: swap, Fix: "remove it"})
	}
	if r.Has(release.RefusesSwap) && settings.MemorySwap.SwapBehavior != "" {
		problems = append(problems, render.Problem{Field: field + "memorySwap.swapBehavior", Cause: swap, Fix: "remove it"})
	}
	reserved, system := settings.SystemReservedCgroup, settings.SystemCgroups
	if r.Has(release.ComparesReservedCgroup) && reserved != "" && system != "" && reserved != system {
		problems = append(problems, render.Problem{Field: field + "systemReservedCgroup", Cause: "it differs from systemCgroups", Fix: "make the two equal"})
	}
	return problems
}

func unknownField(field string) render.Problem {
	return render.Problem{Field: field, Cause: "the API server does not know this field, and would drop it", Fix: "remove it"}
}

func checkAdditionalStores(r release.Release, config *mcfgv1.ContainerRuntimeConfig) render.Problems {
	settings := config.Spec.ContainerRuntimeConfig
	if settings == nil || r.Has(release.HasAdditionalStores) {
		return nil
	}
	var problems render.Problems
	for _, list := range []struct {
		kind   string
		length int
	}{
		{"Layer", len(settings.AdditionalLayerStores)},
		{"Image", len(settings.AdditionalImageStores)},
		{"Artifact", len(settings.AdditionalArtifactStores)},
	} {
		if list.length > 0 {
			problems = append(problems, unknownField("spec.containerRuntimeConfig.additional"+list.kind+"Stores"))
		}
	}
	return problems
}

func checkPoolFields(r release.Release, pool *mcfgv1.MachineConfigPool) render.Problems {
	var problems render.Problems
	if pool.Spec.OSImageStream.Name != "" && !r.Has(release.HasImageStreams) {
		problems = append(problems, unknownField("spec.osImageStream"))
	}
	if selector := pool.Spec.MachineConfigSelector; selector != nil && r.Has(release.AdmitsPoolSelectors) && !machineconfig.IsBuiltIn(pool.Name) && !mco.Admitted(selector) {
		problems = append(problems, render.Problem{
			Field: "spec.machineConfigSelector", Cause: "OpenShift's admission policy does not see that this selector inherits from worker",
			Fix: "select with matchExpressions: " + machineconfig.RoleLabel + " In [worker, " + pool.Name + "]",
		})
	}
	return problems
}

// checkBuiltInSelectors judges only against a real pool, which has a rendered config. An assumed pool's selectors are a guess.
func checkBuiltInSelectors(r release.Release, live, pool *mcfgv1.MachineConfigPool) render.Problems {
	if !r.Has(release.RevertsPoolSelectors) || !machineconfig.IsBuiltIn(pool.Name) || live == nil || live.Status.Configuration.Name == "" {
		return nil
	}
	var problems render.Problems
	compare := func(field string, before, after *metav1.LabelSelector) {
		if after != nil && !equality.Semantic.DeepEqual(before, after) {
			problems = append(problems, render.Problem{Field: field, Cause: "the MCO puts this selector back, and Perch would fight it", Fix: "leave it out"})
		}
	}
	compare("spec.machineConfigSelector", live.Spec.MachineConfigSelector, pool.Spec.MachineConfigSelector)
	compare("spec.nodeSelector", live.Spec.NodeSelector, pool.Spec.NodeSelector)
	return problems
}
