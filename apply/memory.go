package apply

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const (
	// A decoded set or a rendered config may take megabytes, so their caches hold little more than one step needs.
	maxCachedSets            = 4
	maxCachedRenderedConfigs = 8
	// maxCachedResults limits the caches whose values are a few bytes each.
	maxCachedResults = 256
	// mergerLifetime is the number of steps after which the Merger is replaced, because a Merger never evicts anything.
	mergerLifetime = 64
)

// memory is what the controller keeps for one Rollout between steps, so that a step does not repeat the reads and merges of
// the step before. A restart loses no state, unless the Secrets of a stored set are deleted at the same time.
type memory struct {
	uid types.UID
	// sets holds decoded sets by their keys. An evicted set is decoded again from store.
	sets typedLRU[string, render.Set]
	// rendered holds rendered MachineConfigs by their names.
	rendered typedLRU[string, *mcfgv1.MachineConfig]
	// renders holds whether a rendered config is the merge of a list of sources.
	renders typedLRU[string, bool]
	// changes holds the disruption between two rendered configs, under one version of the disruption policy.
	changes typedLRU[[3]string, mco.Change]
	// diskChanges holds the paths that differ, by the same key.
	diskChanges typedLRU[[3]string, mco.DiskChange]
	// merger caches parsed MachineConfigs. A playground and its pool have the same sources, so each is parsed once.
	merger      mco.Merger
	mergerSteps int

	// store keeps the compressed bytes of every set that the status names. It is never trimmed, because deleted
	// Secrets are written again from those bytes.
	store setStore

	writeFailures, statusFailures, storeFailures, checkFailures failures
}

func newMemory(rollout *v1alpha1.Rollout) *memory {
	return &memory{
		uid:         rollout.UID,
		sets:        newTypedLRU[string, render.Set](maxCachedSets),
		rendered:    newTypedLRU[string, *mcfgv1.MachineConfig](maxCachedRenderedConfigs),
		renders:     newTypedLRU[string, bool](maxCachedResults),
		changes:     newTypedLRU[[3]string, mco.Change](maxCachedResults),
		diskChanges: newTypedLRU[[3]string, mco.DiskChange](maxCachedRenderedConfigs),
		store:       setStore{rollout: rollout.Name},
	}
}

// memoryOf returns a Rollout's memory. A Rollout that was deleted and created again under the same name starts with an empty one.
func (r *Reconciler) memoryOf(rollout *v1alpha1.Rollout) *memory {
	if known := r.memories[rollout.Name]; known != nil && known.uid == rollout.UID {
		return known
	}
	if r.memories == nil {
		r.memories = map[string]*memory{}
	}
	r.memories[rollout.Name] = newMemory(rollout)
	return r.memories[rollout.Name]
}

// trim frees memory after a step. A Rollout at rest keeps only the set that it used last, because each step
// compares the cluster with the set in force.
func (m *memory) trim(atRest bool) {
	if atRest {
		for m.sets.Len() > 1 {
			m.sets.RemoveOldest()
		}
		m.rendered.Clear()
		m.renders.Clear()
		m.changes.Clear()
		m.diskChanges.Clear()
	}
	if m.mergerSteps++; atRest || m.mergerSteps == mergerLifetime {
		m.merger, m.mergerSteps = mco.Merger{}, 0
	}
}

// typedLRU gives an lru.Cache typed keys and values. The value for a key must never change.
type typedLRU[K comparable, V any] struct{ *lru.Cache }

func newTypedLRU[K comparable, V any](size int) typedLRU[K, V] { return typedLRU[K, V]{lru.New(size)} }

// get returns the cached value, or calls load and caches the result. An error is not cached.
func (c typedLRU[K, V]) get(key K, load func() (V, error)) (V, error) {
	if cached, ok := c.Get(key); ok {
		return cached.(V), nil
	}
	value, err := load()
	if err == nil {
		c.put(key, value)
	}
	return value, err
}

func (c typedLRU[K, V]) put(key K, value V) { c.Add(key, value) }
