package decide

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/mco"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

const failuresKept = 20

// rememberFailure records the run's digest, and what it gave the named pools. Without names, it records each pool that has a stage.
func (p *planner) rememberFailure(run *v1alpha1.Run, pools ...string) {
	if len(pools) == 0 {
		for _, stage := range p.status.Stages {
			pools = append(append(pools, stage.Pool), stage.Reshapes...)
		}
	}
	failure := v1alpha1.Failure{Digest: run.Target.Digest, Message: run.Stopped}
	if p.stored(run.Target.Key) {
		failure.Pools = slices.DeleteFunc(p.changedPools(p.set(run.Target.Key), p.good()), func(given v1alpha1.PoolDigest) bool {
			return !slices.Contains(pools, given.Pool)
		})
	}
	p.addFailure(failure)
}

func (p *planner) addFailure(failure v1alpha1.Failure) {
	// A repeat can be worked out again, so a series of them does not push real failures off the list.
	others := slices.DeleteFunc(p.status.Failed, func(other v1alpha1.Failure) bool { return other.Digest == failure.Digest || other.Repeats != "" })
	p.status.Failed = appendKeeping(failuresKept, others, failure)
}

// forgetFailure also forgets the failures of other digests that give a pool the same, since those would block this one again.
func (p *planner) forgetFailure(digest string) {
	var pools []v1alpha1.PoolDigest
	if failure := p.failure(digest); failure != nil {
		pools = failure.Pools
	}
	p.status.Failed = slices.DeleteFunc(p.status.Failed, func(failure v1alpha1.Failure) bool {
		return failure.Digest == digest || len(common(failure.Pools, pools)) > 0
	})
}

func (p *planner) failure(digest string) *v1alpha1.Failure {
	if i := slices.IndexFunc(p.status.Failed, func(failure v1alpha1.Failure) bool { return failure.Digest == digest }); i >= 0 {
		return &p.status.Failed[i]
	}
	return nil
}

// hasFailed reports whether a goal has failed before, or gives some pool what failed there under another digest.
func (p *planner) hasFailed(goal Commit) bool {
	if known := p.failure(goal.Digest); known != nil {
		// A failure in a status of the first release names no pools.
		if len(known.Pools) == 0 && p.status.Pin == nil {
			known.Pools = p.changedPools(goal.Set, p.good())
		}
		return true
	}
	underWay := p.status.Run != nil && p.status.Run.Target.Digest == goal.Digest
	if len(p.status.Failed) == 0 || p.status.Pin != nil || underWay || p.isGood(goal.Digest) {
		return false
	}
	given := p.changedPools(goal.Set, p.good())
	for _, earlier := range slices.Backward(p.status.Failed) {
		if repeated := common(earlier.Pools, given); len(repeated) > 0 && earlier.Repeats == "" {
			message := fmt.Sprintf("commit %.7s needs `perch retry`, because it gives pool %s the same as digest %s, which was stopped: %.500s",
				goal.Revision, repeated[0].Pool, earlier.Digest, earlier.Message)
			p.addFailure(v1alpha1.Failure{Digest: goal.Digest, Message: message, Repeats: earlier.Digest, Pools: given})
			if p.status.Run != nil {
				p.announce(v1alpha1.ReasonFailed, "%s", message)
			}
			return true
		}
	}
	return false
}

// changedPools returns what a set gives each pool, where that differs from what another set gives it.
func (p *planner) changedPools(set, other render.Set) (changed []v1alpha1.PoolDigest) {
	var merger render.Merger
	pools := p.poolsWith(render.Set{Pools: set.Pools}.Index(), nil)
	for _, pool := range pools {
		if digest := merger.PoolDigest(set, pool, pools); digest != merger.PoolDigest(other, pool, pools) {
			changed = append(changed, v1alpha1.PoolDigest{Pool: pool.Name, Digest: digest})
		}
	}
	return append(changed, p.changedMembership(set, other, pools)...)
}

// changedMembership has an entry for each pool that selects other nodes in the two sets, since those nodes get another config
// although no pool's config changes. The entry covers that pool's config and the workers', between which the nodes move.
func (p *planner) changedMembership(set, other render.Set, pools []*mcfgv1.MachineConfigPool) (changed []v1alpha1.PoolDigest) {
	selector := func(set render.Set, name string) string {
		if pool := named(set.Pools, name); pool != nil {
			return metav1.FormatLabelSelector(pool.Spec.NodeSelector)
		}
		return ""
	}
	var merger render.Merger
	for _, pool := range p.poolsWith(render.Set{Pools: slices.Concat(other.Pools, set.Pools)}.Index(), nil) {
		if selected := selector(set, pool.Name); selected != selector(other, pool.Name) && !mco.IsBuiltIn(pool.Name) {
			// Which nodes the pool selects is left out, or another selector would give the same config to further nodes.
			parts := strconv.FormatBool(selected != "") + merger.PoolDigest(set, pool, pools)
			if workers := named(pools, mco.Worker); workers != nil {
				parts += merger.PoolDigest(set, workers, pools)
			}
			sum := sha256.Sum256([]byte(parts))
			changed = append(changed, v1alpha1.PoolDigest{Pool: pool.Name, Digest: hex.EncodeToString(sum[:8])})
		}
	}
	return changed
}

func common(a, b []v1alpha1.PoolDigest) []v1alpha1.PoolDigest {
	return slices.DeleteFunc(slices.Clone(a), func(given v1alpha1.PoolDigest) bool { return !slices.Contains(b, given) })
}
