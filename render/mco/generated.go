package mco

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sparsejson "github.com/clarketm/json"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
)

// KubeletConfigs and ContainerRuntimeConfigs are generators: for each pool that one selects, the MCO writes a MachineConfig.

// PredictedHeader heads a predicted file of which only the user's part is known, as the rest comes from the release's templates.
const PredictedHeader = "# The platform's own settings, and over them:\n"

// GeneratedName returns the name of the MachineConfig that a KubeletConfig or ContainerRuntimeConfig yields for a pool.
func GeneratedName(object render.Object, pool string) string {
	suffix, _ := suffixOf(object)
	return generatedName(object, pool, suffix)
}

func generatedName(generator render.Object, pool, suffix string) string {
	kind, _ := render.KindOf(generator) // A generator is of a kind in the table.
	return strings.TrimSuffix("99-"+pool+"-generated-"+kind.Generates+"-"+suffix, "-")
}

func suffixOf(generator render.Object) (suffix string, has bool) {
	suffix, has = generator.GetAnnotations()[machineconfig.SuffixAnnotation]
	return suffix, has
}

// SelectedPools names the pools that a KubeletConfig or ContainerRuntimeConfig selects.
func SelectedPools(generator render.Object, pools []*mcfgv1.MachineConfigPool) []string {
	spec, isGenerator := render.AsGenerator(generator)
	var names []string
	for _, pool := range pools {
		if isGenerator && render.Selects(*spec.PoolSelector, pool.Labels) {
			names = append(names, pool.Name)
		}
	}
	return names
}

// GeneratorOf returns the key of the object that a config was generated from, if any.
func GeneratorOf(config *mcfgv1.MachineConfig) (render.Key, bool) {
	for _, owner := range config.OwnerReferences {
		if kind, err := render.KindNamed(owner.Kind); err == nil && kind.Generates != "" {
			return render.Key{Kind: owner.Kind, Name: owner.Name}, true
		}
	}
	return render.Key{}, false
}

// Origin returns the object that people write to get a config: its generator, or itself.
func Origin(config *mcfgv1.MachineConfig) render.Key {
	if generator, has := GeneratorOf(config); has && IsGenerated(config) {
		return generator
	}
	return render.KeyOf(config)
}

// predicted is the controller version in the annotation of a config that PredictGenerated returns.
const predicted = "predicted"

// IsPredicted reports whether a config only stands in for one that the MCO will generate.
func IsPredicted(config *mcfgv1.MachineConfig) bool {
	return config.Annotations[machineconfig.GeneratedByAnnotation] == predicted
}

// PredictGenerated returns a stand-in for a generated config. It has the real one's paths, and changes whenever that may.
func PredictGenerated(generator render.Object, pool string) (*mcfgv1.MachineConfig, error) {
	var files map[string]string
	var err error
	switch g := generator.(type) {
	case *mcfgv1.KubeletConfig:
		files, err = kubeletFiles(g.Spec)
	case *mcfgv1.ContainerRuntimeConfig:
		files, err = runtimeFiles(*cmp.Or(g.Spec.ContainerRuntimeConfig, &mcfgv1.ContainerRuntimeConfiguration{}))
	default:
		err = errors.New("nothing predicts what the MCO generates from this kind")
	}
	if err != nil {
		return nil, render.Problems{{Object: render.KeyOf(generator), Field: "spec", Cause: err.Error()}}
	}
	config, err := predictedConfig(GeneratedName(generator, pool), pool, files)
	config.OwnerReferences = []metav1.OwnerReference{{Kind: render.KeyOf(generator).Kind, Name: generator.GetName()}}
	return config, err
}

func predictedConfig(name, pool string, files map[string]string) (config *mcfgv1.MachineConfig, err error) {
	ignition := ign.Config{Ignition: ign.Ignition{Version: ign.MaxVersion.String()}}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file := ign.File{Node: ign.Node{Path: path}}
		file.Mode, file.Contents.Source = new(0o644), new(dataurl.EncodeBytes([]byte(files[path])))
		ignition.Storage.Files = append(ignition.Storage.Files, file)
	}
	config = &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{machineconfig.RoleLabel: pool},
		Annotations: map[string]string{machineconfig.GeneratedByAnnotation: predicted},
	}}
	config.Spec.Config.Raw, err = sparsejson.Marshal(ignition)
	return config, err
}

func kubeletFiles(spec mcfgv1.KubeletConfigSpec) (map[string]string, error) {
	var typed struct {
		SystemReserved map[string]string `json:"systemReserved"`
	}
	if spec.KubeletConfig != nil {
		if err := yaml.Unmarshal(spec.KubeletConfig.Raw, &typed); err != nil {
			return nil, err
		}
	}
	settings, _ := KubeletSettings(spec)
	text, err := overPlatformText(settings)
	if err == nil && spec.TLSSecurityProfile != nil {
		var profile []byte
		profile, err = yaml.Marshal(mcfgv1.KubeletConfigSpec{TLSSecurityProfile: spec.TLSSecurityProfile})
		text += string(profile)
	}
	files := map[string]string{"/etc/kubernetes/kubelet.conf": text}
	if spec.LogLevel != nil {
		files["/etc/systemd/system/kubelet.service.d/20-logging.conf"] = fmt.Sprintf("[Service]\nEnvironment=\"KUBELET_LOG_LEVEL=%d\"\n", *spec.LogLevel)
	}
	memory, cpu, storage := typed.SystemReserved["memory"], typed.SystemReserved["cpu"], typed.SystemReserved["ephemeral-storage"]
	if fixed := memory+cpu+storage != ""; fixed || spec.AutoSizingReserved != nil {
		files["/etc/node-sizing-enabled.env"] = fmt.Sprintf(
			"NODE_SIZING_ENABLED=%t\nSYSTEM_RESERVED_MEMORY=%s\nSYSTEM_RESERVED_CPU=%s\nSYSTEM_RESERVED_ES=%s\n",
			!fixed && *spec.AutoSizingReserved, cmp.Or(memory, "1Gi"), cmp.Or(cpu, "500m"), cmp.Or(storage, "1Gi"))
	}
	return files, err
}

func runtimeFiles(spec mcfgv1.ContainerRuntimeConfiguration) (map[string]string, error) {
	files := map[string]string{}
	dropIn := func(name, setting string, value any) {
		files[CrioDropIns+"01-ctrcfg-"+name] = fmt.Sprintf("[crio]\n  [crio.runtime]\n    "+setting+"\n", value)
	}
	if spec.LogLevel != "" {
		dropIn("logLevel", "log_level = %q", spec.LogLevel)
	}
	if spec.PidsLimit != nil {
		dropIn("pidsLimit", "pids_limit = %d", *spec.PidsLimit)
	}
	if spec.LogSizeMax != nil && !spec.LogSizeMax.IsZero() {
		dropIn("logSizeMax", "log_size_max = %d", spec.LogSizeMax.Value())
	}
	if spec.DefaultRuntime != "" {
		dropIn("defaultRuntime", "default_runtime = %q", spec.DefaultRuntime)
	}
	var stores []string
	for _, store := range spec.AdditionalArtifactStores {
		stores = append(stores, fmt.Sprintf("%q", store.Path))
	}
	if len(stores) > 0 {
		dropIn("additionalArtifactStores", "additional_artifact_stores = [%s]", strings.Join(stores, ", "))
	}

	storage := mcfgv1.ContainerRuntimeConfiguration{AdditionalLayerStores: spec.AdditionalLayerStores, AdditionalImageStores: spec.AdditionalImageStores}
	if spec.OverlaySize != nil && !spec.OverlaySize.IsZero() {
		storage.OverlaySize = spec.OverlaySize
	}
	text, err := overPlatformText(storage)
	if text != PredictedHeader {
		files["/etc/containers/storage.conf"] = text
	}
	return files, err
}

// CrioDropIns is the folder of CRI-O's drop-in files.
const CrioDropIns = "/etc/crio/crio.conf.d/"

func overPlatformText(settings any) (string, error) {
	text, err := yaml.Marshal(settings)
	if string(text) == "{}\n" || string(text) == "null\n" {
		text = nil
	}
	return PredictedHeader + string(text), err
}
