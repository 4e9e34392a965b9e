package apply

import (
	"errors"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

func TestAFailedLoadIsNotCached(t *testing.T) {
	cache, loads := newTypedLRU[string, int](1), 0
	load := func() (int, error) {
		if loads++; loads == 1 {
			return 0, errors.New("the API server is down")
		}
		return loads, nil
	}
	if _, err := cache.get("a", load); err == nil {
		t.Error("the first load's error is missing")
	}
	for range 2 {
		if got, err := cache.get("a", load); got != 2 || err != nil {
			t.Errorf("got %d and %v, want the result of the second load", got, err)
		}
	}
}

func TestARolloutAtRestKeepsOneDecodedSetAndEveryStoredSet(t *testing.T) {
	m := newMemory(&v1alpha1.Rollout{})
	for _, key := range []string{"earlier", "current"} {
		m.store.remember(key, []byte(key))
		m.sets.put(key, render.Set{})
	}
	m.rendered.put("rendered-worker-1", &mcfgv1.MachineConfig{})

	m.trim(false)
	if m.sets.Len() != 2 || m.rendered.Len() != 1 {
		t.Errorf("during a run, %d sets and %d rendered configs are cached, want 2 and 1", m.sets.Len(), m.rendered.Len())
	}
	m.trim(true)
	if _, current := m.sets.Get("current"); !current || m.sets.Len() != 1 || m.rendered.Len() != 0 {
		t.Errorf("at rest, %d sets and %d rendered configs are cached, want only the current set", m.sets.Len(), m.rendered.Len())
	}
	if len(m.store.packed) != 2 {
		t.Errorf("the store has %d sets, want 2", len(m.store.packed))
	}
}
