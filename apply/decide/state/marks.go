package state

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Owns reports whether an object, which may be nil, has this Rollout's owner label.
func (s *Snapshot) Owns(object render.Object) bool { return render.Owns(s.Name, object) }

// HasHoldMark reports whether a pool, or an object of a playground, has this Rollout's hold annotation.
func (s *Snapshot) HasHoldMark(object metav1.Object) bool {
	return object.GetAnnotations()[v1alpha1.HoldAnnotation] == s.Name
}

// Holds reports whether this Rollout has paused a pool, so that the MCO leaves the pool's nodes to it.
func (s *Snapshot) Holds(pool *mcfgv1.MachineConfigPool) bool {
	return pool.Spec.Paused && s.HasHoldMark(pool)
}

// HeldPools names the pools that this Rollout holds, playgrounds included.
func (s *Snapshot) HeldPools() []string {
	var names []string
	for _, pool := range s.Cluster.Live.Pools {
		if s.Holds(pool) {
			names = append(names, pool.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Playground describes this Rollout's playground for a pool, whether it exists or not.
func (s *Snapshot) Playground(pool string) mco.Playground {
	return mco.Playground{Target: pool, Rollout: s.Name, Release: s.Cluster.Release}
}

// InPlayground reports whether a node of a pool has been put into this Rollout's playground for that pool.
func (s *Snapshot) InPlayground(node *corev1.Node, pool string) bool {
	playground := s.Playground(pool)
	if _, labelled := node.Labels[playground.NodeLabel()]; !labelled {
		return false
	}
	live := s.Pool(playground.Name())
	return live == nil || s.HasHoldMark(live)
}

// UsesMachines reports whether a stage's canaries are new machines, and not nodes of its pool.
func (s *Snapshot) UsesMachines(stage *v1alpha1.StageStatus) bool {
	return stage.Strategy == v1alpha1.Playground && policy.Stage(s.Spec.Stages, stage.Pool).Canary.MachineSet != ""
}
