package policy

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// Stage returns a pool's stage: the one listed, or the default. Its strategy is never empty.
func Stage(listed []v1alpha1.Stage, pool string) v1alpha1.Stage {
	stage := v1alpha1.Stage{Pool: pool}
	if i := slices.IndexFunc(listed, func(s v1alpha1.Stage) bool { return s.Pool == pool }); i >= 0 {
		stage = listed[i]
	}
	if stage.Canary.Strategy == "" {
		stage.Canary.Strategy = v1alpha1.InPlace
		if pool == machineconfig.Worker || stage.Canary.MachineSet != "" {
			stage.Canary.Strategy = v1alpha1.Playground
		}
	}
	return stage
}

// StageOrder compares pools in rollout order: those listed, then worker, then custom pools by name, and the control plane last.
func StageOrder(listed []v1alpha1.Stage) func(a, b string) int {
	rank := func(pool string) int {
		if i := slices.IndexFunc(listed, func(s v1alpha1.Stage) bool { return s.Pool == pool }); i >= 0 {
			return i - len(listed)
		}
		switch pool {
		case machineconfig.Worker:
			return 0
		case machineconfig.Arbiter:
			return 2
		case machineconfig.Master:
			return 3
		default:
			return 1
		}
	}
	return func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }
}

// NodeOrder compares nodes in update order: zone by zone as in the MCO, and the node that runs Perch last.
func NodeOrder(self string) func(a, b *corev1.Node) int {
	return func(a, b *corev1.Node) int {
		zoneA, zoneB := zoneOf(a), zoneOf(b)
		return cmp.Or(
			last(a.Name == self, b.Name == self),
			last(zoneA == "", zoneB == ""),
			cmp.Compare(zoneA, zoneB),
			cmp.Compare(a.Name, b.Name),
		)
	}
}

// RunsEtcd reports whether a pool's nodes are members of etcd.
func RunsEtcd(pool string) bool { return pool == machineconfig.Master || pool == machineconfig.Arbiter }

// MaxUnavailable returns how many of a pool's nodes may be out of service at once.
// It rounds as the MCO does, but lets only one member of etcd go whatever the pool says.
func MaxUnavailable(pool string, limit *intstr.IntOrString, nodes int) int {
	count, err := intstr.GetScaledValueFromIntOrPercent(limit, nodes, false)
	if err != nil || RunsEtcd(pool) {
		return 1
	}
	return max(count, 1)
}

// UpdateTime returns how long a node of the pool is likely to take: the median of the times seen in the pool, or else in
// all pools. With a mean, a single blocked drain could make every window look too short.
func UpdateTime(timings []v1alpha1.Timing, pool string) time.Duration {
	var own, all []int32
	for _, timing := range timings {
		all = append(all, timing.Seconds)
		if timing.Pool == pool {
			own = append(own, timing.Seconds)
		}
	}
	if len(own) > 0 {
		all = own
	}
	if len(all) == 0 {
		return 0
	}
	slices.Sort(all)
	return time.Duration(all[len(all)/2]) * time.Second
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// last is a sort key that puts true after false.
func last(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

// AwaitsApproval reports whether a stage has passed its canary or a wave, and the spec wants a person to let it go on.
func AwaitsApproval(stages []v1alpha1.Stage, status *v1alpha1.StageStatus) bool {
	spec := Stage(stages, status.Pool)
	if wave := status.Wave; status.Step == v1alpha1.StepPromote && wave != nil {
		return wave.Soaked && !wave.Approved && Wave(spec, wave.Number).Approval == v1alpha1.Manual
	}
	return status.Step == v1alpha1.StepApproval && !status.Approved && spec.Approval == v1alpha1.Manual
}
