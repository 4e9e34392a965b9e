package policy

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/v1alpha1"
)

// PlannedPool is a pool that a change affects, as it is after the change.
type PlannedPool struct {
	Name           string
	Disruption     v1alpha1.Disruption
	Members        []*corev1.Node
	MaxUnavailable *intstr.IntOrString
}

// Forecast is what a change would do if it were pushed now, and nobody kept it waiting.
type Forecast struct {
	// Reboots leaves the deferred nodes out.
	Reboots  int
	Deferred []v1alpha1.DeferredNode
	// FullPools maps each pool in which no node can start to the deferred nodes that use up its maxUnavailable.
	FullPools map[string][]string
	// Blocked maps each disruption budget, as NAMESPACE/NAME, to the nodes whose drain it would hold up now.
	Blocked map[string][]string

	// Timeline is zero without a Rollout, or with an Obstacle. It has only a Start until a node has been timed.
	Timeline
	// Obstacle says why the windows never let the change through.
	Obstacle string
}

// NewForecast takes the Rollout that would roll the change out, and the disruption budgets. Either is nil if it is unknown.
func NewForecast(rollout *v1alpha1.Rollout, pools []PlannedPool, drains *Drains, now time.Time) Forecast {
	f := Forecast{FullPools: map[string][]string{}, Blocked: map[string][]string{}}
	for _, pool := range pools {
		f.addNodes(pool, drains)
	}
	for _, pool := range pools {
		holders := holdersOf(f.Deferred, pool.Name)
		for _, node := range pool.Members {
			// etcd's quorum depends on a member whether it is skipped or not.
			if RunsEtcd(pool.Name) && Skipped(node) && !InService(node) {
				holders = append(holders, node.Name)
			}
		}
		if len(holders) >= MaxUnavailable(pool.Name, pool.MaxUnavailable, len(pool.Members)) && slices.ContainsFunc(pool.Members, takesPart) {
			f.FullPools[pool.Name] = holders
		}
	}
	if rollout != nil {
		f.addTimeline(rollout, pools, now)
	}
	return f
}

func takesPart(node *corev1.Node) bool { return Deferral(node) == "" }

func (f *Forecast) addNodes(pool PlannedPool, drains *Drains) {
	for _, node := range pool.Members {
		if reason := Deferral(node); reason != "" {
			f.Deferred = append(f.Deferred, v1alpha1.DeferredNode{Node: node.Name, Pool: pool.Name, Reason: reason})
			continue
		}
		if pool.Disruption == v1alpha1.DisruptionReboot {
			f.Reboots++
		}
		if drains != nil && pool.Disruption.Drains() {
			if wait, budget := drains.Wait(node.Name); wait != DrainsNow {
				f.Blocked[budget] = append(f.Blocked[budget], node.Name)
			}
		}
	}
}

// addTimeline gives the Rollout the status that it would have at the start of the run, and estimates from there as Finish does.
func (f *Forecast) addTimeline(rollout *v1alpha1.Rollout, pools []PlannedPool, now time.Time) {
	opened := &v1alpha1.Rollout{Spec: rollout.Spec, Status: v1alpha1.RolloutStatus{Timings: rollout.Status.Timings, Deferred: f.Deferred}}
	status, drains := &opened.Status, false
	for _, pool := range pools {
		if !slices.ContainsFunc(pool.Members, takesPart) {
			continue
		}
		drains = drains || pool.Disruption.Drains()
		status.Plan.Pools = append(status.Plan.Pools, v1alpha1.PoolSummary{Name: pool.Name, Disruption: pool.Disruption})
		status.Stages = append(status.Stages, v1alpha1.StageStatus{
			Pool: pool.Name, Step: v1alpha1.StepPending, Strategy: Stage(rollout.Spec.Stages, pool.Name).Canary.Strategy,
			Nodes: int32(len(pool.Members)), MaxUnavailable: int32(MaxUnavailable(pool.Name, pool.MaxUnavailable, len(pool.Members))),
		})
	}
	order := StageOrder(rollout.Spec.Stages)
	slices.SortFunc(status.Stages, func(a, b v1alpha1.StageStatus) int { return order(a.Pool, b.Pool) })

	switch timeline, err := estimate(opened, now, now); {
	case err != nil:
		f.Obstacle = err.Error()
	case drains && len(status.Timings) == 0:
		f.Start = timeline.Start
	default:
		f.Timeline = timeline
	}
}
