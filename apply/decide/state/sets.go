package state

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"nodeperch.dev/perch/render"
)

// HasSet reports whether a set is stored, or is to be stored by this decision.
func (s *Snapshot) HasSet(key string) bool {
	_, ok := s.newSets[key]
	if !ok {
		_, ok = s.Lookup.Set(key)
	}
	return ok
}

// Set returns the set with a key. It is empty if HasSet is false.
func (s *Snapshot) Set(key string) render.Set {
	if set, ok := s.newSets[key]; ok {
		return set
	}
	set, _ := s.Lookup.Set(key)
	return set
}

// AddSet has the decision store a set, and returns its key.
func (s *Snapshot) AddSet(set render.Set) string {
	if s.newSets == nil {
		s.newSets = map[string]render.Set{}
	}
	key := keyOf(set)
	s.newSets[key] = set
	return key
}

// NewSets returns what AddSet has added, by key.
func (s *Snapshot) NewSets() map[string]render.Set { return s.newSets }

// keyOf tells apart what a digest does not, because two encodings of one file give two rendered configs.
func keyOf(set render.Set) string {
	hash := sha256.New()
	// A hash takes any write, and the set came from JSON.
	_ = json.NewEncoder(hash).Encode(set)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// GoodSet returns the set that is in force when no run is under way. It is empty before the first run has ended.
func (s *Snapshot) GoodSet() render.Set {
	if len(s.Status.Good) == 0 {
		return render.Set{}
	}
	return s.Set(s.Status.Good[0].Key)
}

// IsGood reports whether a digest is that of GoodSet.
func (s *Snapshot) IsGood(digest string) bool {
	return len(s.Status.Good) > 0 && s.Status.Good[0].Digest == digest
}
