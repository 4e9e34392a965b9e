package simulator

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render/mco"
)

// Memo remembers merges and comparisons. The zero value is ready, also for concurrent use.
type Memo struct {
	merger  mco.Merger
	merges  results[merged]
	changes results[mco.Change]
}

// merged is a rendered spec, and the end of its name.
type merged struct {
	spec mcfgv1.MachineConfigSpec
	hash string
}

func (m *Memo) merge(sources []*mcfgv1.MachineConfig, options mco.MergeOptions) (merged, error) {
	key := fmt.Append(nil, options)
	for _, source := range sources {
		key = fmt.Append(key, "\x00", source.Name, " ", source.Labels[machineconfig.RoleLabel], " ", len(source.Labels) > 0, isGenerated(source))
		key = appendSpec(key, source.Spec)
	}
	return m.merges.of(key, func() (merged, error) {
		spec, err := m.merger.Merge(sources, options)
		if err != nil {
			return merged{}, err
		}
		// As in the MCO, neither the pool's name nor those of the sources are hashed.
		encoded, err := json.Marshal(spec)
		sum := sha256.Sum256(encoded)
		return merged{spec, hex.EncodeToString(sum[:16])}, err
	})
}

func (m *Memo) disrupt(before, after mcfgv1.MachineConfigSpec, policy operatorv1.NodeDisruptionPolicyClusterStatus) (mco.Change, error) {
	key, err := json.Marshal(policy)
	if err != nil {
		return mco.Change{}, err
	}
	return m.changes.of(appendSpec(appendSpec(key, before), after), func() (mco.Change, error) {
		return m.merger.Disrupt(before, after, policy)
	})
}

func appendSpec(key []byte, spec mcfgv1.MachineConfigSpec) []byte {
	key = fmt.Appendf(key, "%q%q%q%q%q%t", spec.OSImageURL, spec.BaseOSExtensionsContainerImage,
		spec.KernelType, spec.KernelArguments, spec.Extensions, spec.FIPS)
	return append(key, spec.Config.Raw...)
}

type results[T any] struct{ known sync.Map }

func (r *results[T]) of(key []byte, compute func() (T, error)) (T, error) {
	result, _ := r.known.LoadOrStore(sha256.Sum256(key), sync.OnceValues(compute))
	return result.(func() (T, error))()
}

func isGenerated(config *mcfgv1.MachineConfig) bool {
	return config.Annotations[machineconfig.GeneratedByAnnotation] != ""
}
