// Package stage takes one pool at a time through a change: it tries the change on canaries, soaks it, promotes it, and releases the pool.
// It is the only writer of a stage's step.
package stage

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/nodes"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// Manager takes the stages of one Rollout's run.
type Manager struct {
	*state.Snapshot
	pools   *pools.Manager
	objects *objects.Manager
	run     *run.Machine
	nodes   *nodes.Manager
}

// New returns the Manager for one decision.
func New(snapshot *state.Snapshot, pools *pools.Manager, objects *objects.Manager, run *run.Machine, nodes *nodes.Manager) *Manager {
	return &Manager{Snapshot: snapshot, pools: pools, objects: objects, run: run, nodes: nodes}
}

// Advance takes the stage under way one step on. It continues only if there is none.
func (m *Manager) Advance() state.Result {
	stage := m.ActiveStage()
	if stage == nil {
		return state.Continue()
	}
	if result := (releaser{m}).releaseBesideStage(); !result.Continues() {
		return result
	}
	if m.RunState() == state.Halted {
		return state.StayHalted()
	}
	if result := m.checkPreconditions(stage); !result.Continues() {
		return result
	}
	t := trial{m, stage}
	switch stage.Step {
	case v1alpha1.StepMirror:
		return t.mirror() // Prove that the playground can reproduce the pool.
	case v1alpha1.StepRender:
		return t.render() // Wait for the candidate's render, and choose the canaries.
	case v1alpha1.StepBaseline:
		return t.takeBaseline() // Note what is already broken.
	case v1alpha1.StepCanary:
		return t.moveCanaries() // Move them, and see them healthy.
	case v1alpha1.StepSoak:
		return t.soak() // Watch them, and run the checks.
	case v1alpha1.StepApproval:
		return t.waitForApproval() // Wait for a person if the spec says so, and for a window.
	default:
		return t.promote() // Check the hash, and move the other nodes.
	}
}

// trial is the stage under way. Each of its steps enters the one after it.
type trial struct {
	*Manager
	stage *v1alpha1.StageStatus
}

func (m *Manager) checkPreconditions(stage *v1alpha1.StageStatus) state.Result {
	if result := m.WaitForUpgrade(); !result.Continues() {
		return result
	}
	pool := m.Pool(stage.Pool)
	if pool == nil {
		return state.Failed("pool %s no longer exists", stage.Pool)
	}
	if result := m.waitForKnownPools(); !result.Continues() || !stage.Applied || m.Holds(pool) {
		return result
	}
	// A change of labels and taints writes no object, and so has not held the pool yet.
	if result := m.pools.WaitUntilHoldable(pool); !result.Continues() {
		return result
	}
	return state.Writing(m.pools.Hold(pool))
}

func (m *Manager) enter(stage *v1alpha1.StageStatus, step v1alpha1.Step) state.Result {
	stage.Step, stage.Since = step, m.Timestamp()
	return state.Restart()
}

// apply makes a stage's objects due.
func (m *Manager) apply(stage *v1alpha1.StageStatus) {
	stage.Applied = true
	m.run.MarkBegun(stage)
}

// Retry takes the stage under way up where it halted. Its baseline stays, so that what the change broke still counts.
func (m *Manager) Retry() {
	stage := m.ActiveStage()
	if stage == nil {
		return
	}
	stage.Evidence.Checks, stage.Evidence.Probed, stage.Evidence.Round, stage.Evidence.Crashes = nil, nil, "", nil
	stage.Since, stage.BuildingSince, stage.DegradedSince, stage.Replaced = m.Timestamp(), nil, nil, 0
	restartSoak(stage.Wave)
	if stage.Step == v1alpha1.StepSoak || stage.Step == v1alpha1.StepApproval {
		stage.Step = v1alpha1.StepCanary
	}
}

// ExtendSoak moves the end of a soak back by a time for which nobody watched the nodes.
func (m *Manager) ExtendSoak(by time.Duration) {
	switch stage := m.ActiveStage(); {
	case stage == nil:
	case stage.Step == v1alpha1.StepSoak:
		stage.Since = new(metav1.NewTime(stage.Since.Add(by)))
	case stage.Wave.IsSoaking() && !stage.Wave.Soaked:
		stage.Wave.SoakingSince = new(metav1.NewTime(stage.Wave.SoakingSince.Add(by)))
	}
}

// CountNodes records how many nodes a stage's pool has, how many of them run the stage's candidate, and how many it leaves out.
func (m *Manager) CountNodes(stage *v1alpha1.StageStatus) {
	members := m.Members(stage.Pool)
	stage.Nodes, stage.Updated, stage.LeftOut = int32(len(members)), 0, 0
	if pool := m.Pool(stage.Pool); pool != nil {
		stage.MaxUnavailable = int32(policy.MaxUnavailable(pool.Name, pool.Spec.MaxUnavailable, len(members)))
	}
	for _, node := range members {
		updated := stage.Tries(machineconfig.Current(node))
		if updated {
			stage.Updated++
		}
		// A run that goes back moves the nodes that have the change, and any other run moves those that lack it.
		if updated == (m.RunState() == state.RollingBack) && m.nodes.IsLeftOut(node, stage.Pool, stage) {
			stage.LeftOut++
		}
	}
}
