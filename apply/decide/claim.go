package decide

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// claim makes sure that the Rollout can be cleaned up after before it does anything.
func (p *planner) claim() flow {
	if !controllerutil.ContainsFinalizer(p.Rollout, v1alpha1.Finalizer) {
		if !p.deleting() {
			claimed := p.Rollout.DeepCopy()
			controllerutil.AddFinalizer(claimed, v1alpha1.Finalizer)
			p.update(p.Rollout, claimed)
		}
		return stop
	}
	return next
}

// requireSets comes after the rescue, because sending a node back needs only the name of its rendered config.
func (p *planner) requireSets() flow {
	run := p.status.Run
	if run == nil {
		if len(p.status.Good) == 0 || p.stored(p.status.Good[0].Key) {
			return next
		}
		p.announce(v1alpha1.ReasonSetMissing, "the Secrets of the last good set are gone; starting over from what is live")
		p.status.Good, p.status.Pin = nil, nil
		return again
	}
	keys := []string{run.Base, run.Target.Key}
	missing := slices.IndexFunc(keys, func(key string) bool { return !p.stored(key) })
	switch {
	case missing < 0:
		return next
	case len(p.holdings()) == 0:
		p.warn(v1alpha1.ReasonSetMissing, "the Secrets of stored set %s are gone; starting over from what is live", keys[missing])
		p.status.Run, p.status.Stages, p.status.Moves, p.status.Good, p.status.Pin = nil, nil, nil, nil, nil
		return again
	}
	// A canary that fails a check is sent back too.
	if stage := p.active(); stage != nil && run.StopReason == "" {
		if _, flow := p.weighEvidence(stage); flow == again {
			return again
		}
	}
	p.noteLatest()
	return p.say(v1alpha1.PhaseHalted, v1alpha1.ReasonSetMissing,
		"the Secrets of stored set %s are gone, so Perch only sends failed nodes back; restore them, or finish by hand and %s",
		keys[missing], releaseByHand)
}

func (p *planner) stored(key string) bool {
	_, ok := p.decision.Store[key]
	if !ok {
		_, ok = p.Lookup.Set(key)
	}
	return ok
}

// set returns a stored set, which may be one that this decision stores.
func (p *planner) set(key string) render.Set {
	if set, ok := p.decision.Store[key]; ok {
		return set
	}
	set, _ := p.Lookup.Set(key)
	return set
}

// store keeps a set, and returns its key.
func (p *planner) store(set render.Set) string {
	if p.decision.Store == nil {
		p.decision.Store = map[string]render.Set{}
	}
	key := keyOf(set)
	p.decision.Store[key] = set
	return key
}

// keyOf tells apart what a digest does not: two encodings of one file give two rendered configs.
func keyOf(set render.Set) string {
	hash := sha256.New()
	// A hash takes any write, and the set came from JSON.
	_ = json.NewEncoder(hash).Encode(set)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// good returns the set in force when no run is under way.
func (p *planner) good() render.Set {
	if len(p.status.Good) == 0 {
		return render.Set{}
	}
	return p.set(p.status.Good[0].Key)
}

// StoredKeys returns the keys of the sets that a status needs.
func StoredKeys(status *v1alpha1.RolloutStatus) []string {
	var keys []string
	for _, good := range status.Good {
		keys = append(keys, good.Key)
	}
	if status.Run != nil {
		keys = append(keys, status.Run.Base, status.Run.Target.Key)
	}
	if status.Pin != nil {
		keys = append(keys, status.Pin.Set.Key)
	}
	return keys
}
