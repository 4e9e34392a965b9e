package apply

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// memory spares a Rollout's steps reads and work that an earlier one did. Losing it loses nothing else,
// unless the Secrets of a stored set are lost at the same time.
type memory struct {
	uid      types.UID
	sets     recent[string, render.Set]
	rendered recent[string, *mcfgv1.MachineConfig]
	renders  recent[string, bool]
	changes  recent[[3]string, mco.Change]
	// merger knows the sources, which a playground and its pool have in common.
	merger mco.Merger
	steps  int

	store setStore

	writeFailures, statusFailures, storeFailures, checkFailures failures
}

func (r *Reconciler) memoryOf(rollout *v1alpha1.Rollout) *memory {
	if known := r.memories[rollout.Name]; known != nil && known.uid == rollout.UID {
		return known
	}
	if r.memories == nil {
		r.memories = map[string]*memory{}
	}
	r.memories[rollout.Name] = &memory{uid: rollout.UID, store: setStore{rollout: rollout.Name}}
	return r.memories[rollout.Name]
}

// age drops what the last few steps have not used, and all but the sets once the Rollout is at rest.
func (m *memory) age(atRest bool) {
	m.sets.age(0)
	keep := 8
	if atRest {
		keep = 0
	}
	m.rendered.age(keep)
	m.renders.age(keep)
	m.changes.age(keep)
	// A Merger forgets nothing, so a long run gets a new one now and then.
	if m.steps++; atRest || m.steps == 64 {
		m.merger, m.steps = mco.Merger{}, 0
	}
}

// recent is a cache of values that never change.
type recent[K comparable, V any] struct {
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value V
	// idle counts the steps since the value was last used.
	idle int
}

func (r *recent[K, V]) get(key K, load func() (V, error)) (V, error) {
	if known := r.entries[key]; known != nil {
		known.idle = 0
		return known.value, nil
	}
	value, err := load()
	if err == nil {
		r.put(key, value)
	}
	return value, err
}

func (r *recent[K, V]) put(key K, value V) {
	if r.entries == nil {
		r.entries = map[K]*entry[V]{}
	}
	r.entries[key] = &entry[V]{value: value}
}

func (r *recent[K, V]) age(keep int) {
	for key, entry := range r.entries {
		if entry.idle++; entry.idle > keep+1 {
			delete(r.entries, key)
		}
	}
}
