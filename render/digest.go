package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Digest identifies what a set puts on nodes, in 16 hex digits. It ignores encodings, Ignition versions, any order that has
// no effect, and all annotations except nodeperch.dev/irreversible.
func Digest(s Set) string {
	var parts []string
	for kind, object := range s.byKind() {
		labels := maps.Clone(object.GetLabels())
		delete(labels, v1alpha1.OwnerLabel)
		parts = append(parts, Fingerprint(struct {
			Key          Key               `json:"key"`
			Labels       map[string]string `json:"labels,omitempty"`
			Irreversible bool              `json:"irreversible,omitempty"`
			Spec         string            `json:"spec"`
		}{KeyOf(object), labels, IsIrreversible(object), Fingerprint(kind.digestForm(object))}))
	}
	for _, rule := range s.Nodes {
		parts = append(parts, Fingerprint(rule))
	}
	slices.Sort(parts)
	return Fingerprint(parts)[:16]
}

// IsIrreversible reports whether an object, which may be nil, is annotated as a one-way change.
func IsIrreversible(object Object) bool {
	return object != nil && object.GetAnnotations()[v1alpha1.IrreversibleAnnotation] == "true"
}

// Fingerprint hashes a value's JSON.
func Fingerprint(value any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		panic(err) // Every value here came from JSON.
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// SpecDigest identifies what an object's spec puts on nodes. It ignores the same differences as Digest.
func SpecDigest(object Object) (string, error) {
	kind, err := KindOf(object)
	if err != nil {
		return "", err
	}
	return Fingerprint(kind.digestForm(object)), nil
}

func machineConfigDigestForm(config *mcfgv1.MachineConfig) any {
	spec := config.Spec
	spec.Config = runtime.RawExtension{}
	spec.KernelType = cmp.Or(spec.KernelType, DefaultKernel)
	spec.KernelArguments, spec.Extensions = slices.Concat(spec.KernelArguments), slices.Concat(spec.Extensions) // Empty becomes nil.
	return []any{inForm[machineConfigForm](spec), ConfigFingerprint(config.Spec.Config.Raw)}
}

func poolDigestForm(pool *mcfgv1.MachineConfigPool) any { return inForm[poolForm](pool.Spec) }

func kubeletConfigDigestForm(config *mcfgv1.KubeletConfig) any {
	// Raw JSON keeps the order of its keys, and a map does not.
	var settings map[string]any
	spec := config.Spec
	if spec.KubeletConfig != nil && json.Unmarshal(spec.KubeletConfig.Raw, &settings) == nil {
		spec.KubeletConfig = nil
	}
	return []any{inForm[kubeletConfigForm](spec), settings}
}

func runtimeConfigDigestForm(config *mcfgv1.ContainerRuntimeConfig) any {
	return inForm[runtimeConfigForm](config.Spec)
}

// ConfigFingerprint is equal for Ignition configs that put the same on a node.
func ConfigFingerprint(raw []byte) string {
	config, err := ParseIgnition(raw)
	if err != nil || IsLaterSpec(config.Ignition.Version) {
		return Fingerprint(raw)
	}
	for i := range config.Storage.Files {
		file := &config.Storage.Files[i]
		file.Overwrite = cmp.Or(file.Overwrite, new(true))
		if data, err := Contents(file.Contents); err == nil && file.Contents.Source != nil {
			sum := sha256.Sum256(data)
			file.Contents.Source, file.Contents.Compression = new(hex.EncodeToString(sum[:])), nil
		}
	}
	slices.SortFunc(config.Storage.Files, byKey[ign.File])
	slices.SortFunc(config.Systemd.Units, byKey[ign.Unit])
	for _, unit := range config.Systemd.Units {
		slices.SortFunc(unit.Dropins, byKey[ign.Dropin])
	}
	config.Ignition.Version = formVersion
	return Fingerprint(inForm[ignitionForm](config))
}

func byKey[T Entry](a, b T) int { return cmp.Compare(a.Key(), b.Key()) }
