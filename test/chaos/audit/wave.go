package audit

import (
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// checkWaves lets a change go past a wave only once the soaks and approvals up to that wave can all be over.
// The node has not been noted as tried yet.
func (a *Auditor) checkWaves(n *node, pool *pool, to string) error {
	pool.largest = max(pool.largest, len(a.members(pool.Name)))
	if !pool.rollout.advances() || pool.tried[n.Name] || pool.good[a.contentOf(to)] || pool.leftToUpgrade != nil {
		return nil
	}
	sent, out := a.countSent(pool, to)
	// Another node takes the place of a canary that a person has taken out of the rollout.
	if sent-out < a.canaryCount(pool) {
		return nil
	}
	earliest, approvals := pool.firstSent.Add(-time.Second), 0 // A status keeps whole seconds.
	for i, wave := range pool.stage().Waves {
		if total, _ := intstr.GetScaledValueFromIntOrPercent(&wave.Nodes, pool.largest, true); sent < total {
			break
		}
		if earliest = earliest.Add(wave.Soak.Value()); wave.Approval == v1alpha1.Manual {
			approvals++
		}
		if a.now.Before(earliest) || pool.rollout.wavesApproved[pool.Name] < approvals {
			return broken(ErrUntried, "%s is sent after %d others, although wave %d is not over", n.Name, sent, i+1)
		}
	}
	return nil
}

// countSent counts the nodes that this run has sent to a config, and those of them that a person has taken out since.
func (a *Auditor) countSent(pool *pool, to string) (sent, out int) {
	for _, n := range a.members(pool.Name) {
		if pool.tried[n.Name] && machineconfig.Hash(n.desired()) == machineconfig.Hash(to) {
			if sent++; n.skippedSinceSend {
				out++
			}
		}
	}
	return sent, out
}
