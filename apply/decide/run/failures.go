package run

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply/decide/state"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const failuresKept = 20

// Failure returns what is remembered of a digest that failed, or nil.
func (m *Machine) Failure(digest string) *v1alpha1.Failure {
	if i := slices.IndexFunc(m.Status.Failed, func(failure v1alpha1.Failure) bool { return failure.Digest == digest }); i >= 0 {
		return &m.Status.Failed[i]
	}
	return nil
}

// rememberFailure records the run's digest, and what it gave the pools of some stages.
func (m *Machine) rememberFailure(stages ...v1alpha1.StageStatus) {
	var pools []string
	for _, stage := range stages {
		pools = append(append(pools, stage.Pool), stage.Reshapes...)
	}
	run := m.Status.Run
	failure := v1alpha1.Failure{Digest: run.Target.Digest, Message: run.StopReason}
	if run.Foreign {
		failure.Pools = m.foreignFailure(pools)
	} else if m.HasSet(run.Target.Key) {
		failure.Pools = slices.DeleteFunc(m.changedPools(m.Set(run.Target.Key), m.GoodSet()), func(given v1alpha1.PoolDigest) bool {
			return !slices.Contains(pools, given.Pool)
		})
	}
	m.addFailure(failure)
}

func (m *Machine) addFailure(failure v1alpha1.Failure) {
	// A repeat can be worked out again, so only the newest is kept. A series of them would push real failures off the list.
	others := slices.DeleteFunc(m.Status.Failed, func(other v1alpha1.Failure) bool { return other.Digest == failure.Digest || other.Repeats != "" })
	m.Status.Failed = state.AppendKeeping(failuresKept, others, failure)
}

// forgetFailure also forgets the failures of other digests that give a pool the same, since those would block this digest again.
func (m *Machine) forgetFailure(digest string) {
	var pools []v1alpha1.PoolDigest
	if failure := m.Failure(digest); failure != nil {
		pools = failure.Pools
	} else if m.Git.Built() && m.Git.Digest == digest && m.Status.Pin != nil {
		pools = m.changedPools(m.Git.Set, m.GoodSet()) // A rollback has kept this digest from being noted as a repeat.
	}
	m.Status.Failed = slices.DeleteFunc(m.Status.Failed, func(failure v1alpha1.Failure) bool {
		return failure.Digest == digest || len(common(failure.Pools, pools)) > 0
	})
}

// hasFailed reports whether a goal has failed before, or gives some pool what failed there under another digest.
// The result tells of such a repeat where the phase will not.
func (m *Machine) hasFailed(goal state.Commit) (bool, state.Result) {
	if known := m.Failure(goal.Digest); known != nil {
		// A failure in a status of the first release names no pools.
		if len(known.Pools) == 0 && m.Status.Pin == nil {
			known.Pools = m.changedPools(goal.Set, m.GoodSet())
		}
		return true, state.Continue()
	}
	underWay := m.Status.Run != nil && m.Status.Run.Target.Digest == goal.Digest
	if len(m.Status.Failed) == 0 || m.Status.Pin != nil || underWay || m.IsGood(goal.Digest) {
		return false, state.Continue()
	}
	given := m.changedPools(goal.Set, m.GoodSet())
	for _, earlier := range slices.Backward(m.Status.Failed) {
		if repeated := common(earlier.Pools, given); len(repeated) > 0 && earlier.Repeats == "" {
			message := fmt.Sprintf("commit %.7s still has the change to pool %s that was stopped in digest %s, so it needs `perch retry` or a fix: %.500s",
				goal.Revision, repeated[0].Pool, earlier.Digest, earlier.Message)
			m.addFailure(v1alpha1.Failure{Digest: goal.Digest, Message: message, Repeats: earlier.Digest, Pools: given})
			if m.Status.Run == nil {
				return true, state.Continue()
			}
			return true, state.Noticing(v1alpha1.ReasonFailed, "%s", message)
		}
	}
	return false, state.Continue()
}

// changedPools returns what a set gives each pool, where that differs from what another set gives it.
func (m *Machine) changedPools(set, other render.Set) (changed []v1alpha1.PoolDigest) {
	var merger mco.Merger
	// A stored set has the objects that it leaves to other tools, and Git's set does not.
	set, other = set.Taken(m.Spec.Include), other.Taken(m.Spec.Include)
	pools := m.objects.PoolsWith(render.Set{Pools: set.Pools}.Index(), nil)
	for _, pool := range pools {
		if digest := merger.PoolDigest(set, pool, pools); digest != merger.PoolDigest(other, pool, pools) {
			changed = append(changed, v1alpha1.PoolDigest{Pool: pool.Name, Digest: digest})
		}
	}
	// A pool that selects other nodes gives those another config, although no pool's config changes.
	// Its entry covers the pool's config and the workers', between which the nodes move.
	for _, pool := range m.objects.PoolsWith(render.Set{Pools: slices.Concat(other.Pools, set.Pools)}.Index(), nil) {
		if selector := nodeSelector(set, pool.Name); selector != nodeSelector(other, pool.Name) && !machineconfig.IsBuiltIn(pool.Name) {
			// Which nodes the pool selects is left out, or another selector would give the same config to further nodes.
			parts := strconv.FormatBool(selector != "") + merger.PoolDigest(set, pool, pools)
			if workers := render.Named(pools, machineconfig.Worker); workers != nil {
				parts += merger.PoolDigest(set, workers, pools)
			}
			sum := sha256.Sum256([]byte(parts))
			changed = append(changed, v1alpha1.PoolDigest{Pool: pool.Name, Digest: hex.EncodeToString(sum[:8])})
		}
	}
	return changed
}

func nodeSelector(set render.Set, name string) string {
	if pool := render.Named(set.Pools, name); pool != nil {
		return metav1.FormatLabelSelector(pool.Spec.NodeSelector)
	}
	return ""
}

func common(a, b []v1alpha1.PoolDigest) []v1alpha1.PoolDigest {
	return slices.DeleteFunc(slices.Clone(a), func(given v1alpha1.PoolDigest) bool { return !slices.Contains(b, given) })
}
