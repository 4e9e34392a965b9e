// Package objects works out which node objects are due in the cluster, and makes the live ones match.
// It is the only writer of Synced in the status.
package objects

import (
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
)

// Manager keeps the node objects of one Rollout as they are due.
type Manager struct {
	*state.Snapshot
	pools *pools.Manager
	// change is a cache for Change.
	change *Change
}

// New returns the Manager for one decision.
func New(snapshot *state.Snapshot, pools *pools.Manager) *Manager {
	return &Manager{Snapshot: snapshot, pools: pools}
}

// dueKey returns the key of the stored set that is due, or "" before the first run.
// While a run takes its stages, that is its base, and inStages says that each applied stage replaces its part of it.
func (m *Manager) dueKey() (key string, inStages bool) {
	switch run := m.Status.Run; {
	case run == nil && len(m.Status.Good) == 0:
		return "", false
	case run == nil:
		return m.Status.Good[0].Key, false
	case run.RollingBack || run.StartedAt == nil:
		return run.Base, false
	case run.Final:
		return run.Target.Key, false
	default:
		return run.Base, true
	}
}

func (m *Manager) setOrEmpty(key string) render.Set {
	if key == "" {
		return render.Set{}
	}
	return m.Set(key)
}

// due returns the objects that are due in the cluster now.
func (m *Manager) due() render.Index {
	key, inStages := m.dueKey()
	if !inStages {
		return m.setOrEmpty(key).Index()
	}
	change := m.Change()
	due := change.With(m.Status.Stages, func(stage *v1alpha1.StageStatus) bool { return stage.Applied })
	if m.policyLeads() {
		due.Put(render.PolicyKey(), change.Target[render.PolicyKey()])
	}
	// A pause from Git is written ahead of its pool's stage, which it keeps from starting.
	for _, key := range change.Keys {
		if pool, ok := change.Target[key].(*mcfgv1.MachineConfigPool); ok && pool.Spec.Paused && due[key] != nil {
			paused := due[key].(*mcfgv1.MachineConfigPool).DeepCopy()
			paused.Spec.Paused = true
			due[key] = m.Stamp(paused)
		}
	}
	return due
}

// DueRules returns the rules for the labels and taints that are due on a pool's nodes, outside the pool's stage.
func (m *Manager) DueRules(pool string) []render.NodeRule {
	key, inStages := m.dueKey()
	if key == "" {
		return m.liveRules(nil) // With no set in force, a node that a guard moves keeps what it has.
	}
	if stage := m.Stage(pool); inStages && stage != nil && stage.Step == v1alpha1.StepDone {
		key = m.Status.Run.Target.Key
	}
	return m.Set(key).Nodes
}

// dueID identifies the objects that are due.
func (m *Manager) dueID() string {
	key, inStages := m.dueKey()
	if !inStages {
		return key
	}
	parts := []string{key, m.Status.Run.Target.Key}
	if m.policyLeads() && slices.Contains(m.Change().Keys, render.PolicyKey()) {
		parts = append(parts, render.PolicyKey().Kind)
	}
	for _, stage := range m.Status.Stages {
		if stage.Applied {
			parts = append(parts, stage.Pool)
		}
	}
	return strings.Join(parts, "+")
}
