// Package nodes moves nodes to a target, verifies them, and sends those that fail back. A move is the record
// of one node that Perch follows. The package is the only writer of Moves, Tasks, Deferred and Timings in the status.
package nodes

import (
	"cmp"
	"slices"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/objects"
	"nodeperch.dev/perch/apply/decide/pools"
	"nodeperch.dev/perch/apply/decide/run"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/policy"
)

// Manager moves and follows the nodes of one Rollout.
type Manager struct {
	*state.Snapshot
	pools   *pools.Manager
	objects *objects.Manager
	run     *run.Machine
}

// New returns the Manager for one decision.
func New(snapshot *state.Snapshot, pools *pools.Manager, objects *objects.Manager, run *run.Machine) *Manager {
	return &Manager{Snapshot: snapshot, pools: pools, objects: objects, run: run}
}

func underWay(move v1alpha1.Move) bool {
	return move.State == v1alpha1.MoveMoving || move.State == v1alpha1.MoveRescuing
}

// onTrial reports whether a move's target is the one that the run is trying, and not that of a run before it.
func (m *Manager) onTrial(move v1alpha1.Move) bool {
	stage := m.Stage(move.Pool)
	return m.GoingForward() && stage != nil && stage.Step != v1alpha1.StepDone && stage.Tries(move.Destination())
}

func (m *Manager) isCanary(move v1alpha1.Move) bool {
	stage := m.Stage(move.Pool)
	return move.Trial && m.GoingForward() && stage != nil && stage.Step != v1alpha1.StepDone && slices.Contains(stage.Canaries, move.Node)
}

// maxWatched bounds the healthy nodes that Perch follows through a wave's soak. Of any others it sees only whether they stay in service.
const maxWatched = 250

// staysWatched reports whether a node that has passed is still followed: as a canary, until the last wave begins, or while the
// run in which it has joined is halted.
func (m *Manager) staysWatched(move v1alpha1.Move) bool {
	return m.isCanary(move) || move.Trial && m.onTrial(move) && (m.Stage(move.Pool).Wave.HasMore() || m.joinedHaltedStage(m.Node(move.Node), m.Stage(move.Pool))) &&
		slices.IndexFunc(m.Status.Moves, func(other v1alpha1.Move) bool { return other.Node == move.Node }) < maxWatched
}

// InspectAgain has the probe look at each node that has taken a stage's change, for a unit that has failed since.
func (m *Manager) InspectAgain(stage *v1alpha1.StageStatus) {
	for i := range m.Status.Moves {
		if move := &m.Status.Moves[i]; m.Spec.Probes() && move.Pool == stage.Pool && move.State == v1alpha1.MoveHealthy && move.Baseline != nil {
			move.State, move.Previous, move.PreviousImage = v1alpha1.MoveMoving, []string{cmp.Or(move.From, move.To)}, move.FromImage
		}
	}
}

// NoteUnreadyDaemonSets records in a stage which DaemonSets are not ready on a node that does not have the candidate.
// A node that has any candidate would excuse what that broke, and a node that is NotReady would excuse every DaemonSet.
func (m *Manager) NoteUnreadyDaemonSets(stage *v1alpha1.StageStatus, candidate machineconfig.Target) {
	for _, node := range slices.Backward(m.Members(stage.Pool)) {
		if !machineconfig.Desired(node).SameContent(candidate) && m.MoveOf(node.Name) == nil && !m.hasOneWayChange(node, stage) && policy.Ready(node) {
			stage.Unready = policy.UnreadyDaemonSets(m.Pods(node.Name), m.Now)
			return
		}
	}
}

// MarkFailed fails the canary that a verdict is about. A verdict about no node in particular
// is about all canaries, unless so many nodes have moved that there is no telling.
func (m *Manager) MarkFailed(stage *v1alpha1.StageStatus, node, why string) {
	for i := range m.Status.Moves {
		move := &m.Status.Moves[i]
		meant := move.Node == node || (node == "" && !m.Status.Run.PastCanary && slices.Contains(stage.Canaries, move.Node))
		if meant && move.Trial && m.onTrial(*move) {
			move.State, move.Message, move.Deadline = v1alpha1.MoveFailed, why, nil
		}
	}
}

// Retry has the failed nodes that kept their config verified anew.
func (m *Manager) Retry() {
	for i := range m.Status.Moves {
		if move := &m.Status.Moves[i]; move.State == v1alpha1.MoveFailed {
			move.State, move.Verified, move.Restarts, move.RestartedAt = v1alpha1.MoveMoving, false, nil, nil
		}
	}
}

// Forget stops following every node.
func (m *Manager) Forget() { m.Status.Moves = nil }
