package v1alpha1

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

// Guard keeps pools paused, so that a change by another tool or person also takes the canary, the checks and the windows.
type Guard struct {
	// pools lists the MachineConfigPools to guard. A pool has at most one guard, whose windows and freezes bind every Rollout.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	Pools []string `json:"pools"`
	// settle is how long a pool's rendered config must stay the same before its canary starts, so that a change which renders
	// twice costs one reboot.
	// +kubebuilder:default="2m"
	// +optional
	Settle Duration `json:"settle,omitempty"`
}

// GuardedPools returns the pools that the spec asks to guard.
func (s *RolloutSpec) GuardedPools() []string {
	if s.Guard == nil {
		return nil
	}
	return s.Guard.Pools
}

// GuardedPool is the state of one pool's guard. A pool that has left spec.guard stays listed until Perch has released it.
type GuardedPool struct {
	// name is the name of the MachineConfigPool.
	Name string `json:"name"`
	// config is the rendered MachineConfig that the pool's nodes are kept on. It is empty while the pool is not held.
	// +optional
	Config string `json:"config,omitempty"`
	// image is the layered image that goes with config.
	// +optional
	Image string `json:"image,omitempty"`
	// message says why the pool is not held, or why it has no render or no image.
	// +optional
	Message string `json:"message,omitempty"`
	// versions holds a NAME=VERSION pair for each of the others' MachineConfigs that config was rendered from.
	// +optional
	Versions string `json:"versions,omitempty"`
	// osConfigVersion is the version of the MachineOSConfig that image was built from.
	// +optional
	OSConfigVersion string `json:"osConfigVersion,omitempty"`
	// unrenderedSince is set while the MCO has yet to render the pool as its sources stand, or to build its image.
	// +optional
	UnrenderedSince *metav1.Time `json:"unrenderedSince,omitempty"`
	// render identifies what the MCO has last rendered for the pool.
	// +optional
	Render string `json:"render,omitempty"`
	// renderedAt is when Perch first saw that render.
	// +optional
	RenderedAt *metav1.Time `json:"renderedAt,omitempty"`
	// pending is set while that render differs from config.
	// +optional
	Pending *PendingChange `json:"pending,omitempty"`
}

// PendingChange is what others have changed in a guarded pool, and its nodes do not all run yet.
type PendingChange struct {
	// since is when the oldest part of the change was rendered.
	Since metav1.Time `json:"since"`
	// disruption is what a node goes through to take the change.
	Disruption Disruption `json:"disruption"`
	// cause is the file or field that requires that disruption.
	// +optional
	Cause string `json:"cause,omitempty"`
	// sources lists the objects that have changed, at most 20 of them.
	// +optional
	Sources []ChangedSource `json:"sources,omitempty"`
	// oneWay is true if the change cannot be undone.
	// +optional
	OneWay bool `json:"oneWay,omitempty"`
	// failed is true if this very render has failed or was aborted.
	// +optional
	Failed bool `json:"failed,omitempty"`
}

// ChangedSource is an object that someone else has changed.
type ChangedSource struct {
	// object is the kind and the name, as in "MachineConfig 50-chrony".
	Object string `json:"object"`
	// action is added, changed or removed.
	Action string `json:"action"`
	// manager is the tool, operator or client that wrote the object, where that is known.
	// +optional
	Manager string `json:"manager,omitempty"`
}

func (c ChangedSource) String() string {
	if c.Manager == "" {
		return c.Object + " " + c.Action
	}
	return c.Object + " " + c.Action + " by " + c.Manager
}

// DescribeSources names a few changed sources, and counts the rest.
func DescribeSources(sources []ChangedSource) string {
	const few = 3
	var parts []string
	for _, source := range sources[:min(len(sources), few)] {
		parts = append(parts, source.String())
	}
	switch {
	case len(sources) == 0:
		return "a new rendered config"
	case len(sources) > few:
		parts = append(parts, fmt.Sprintf("and %d more", len(sources)-few))
	}
	return strings.Join(parts, ", ")
}

// GuardedPool returns the entry of a pool that this Rollout guards, or nil.
func (s *RolloutStatus) GuardedPool(name string) *GuardedPool {
	if i := slices.IndexFunc(s.Guarded, func(pool GuardedPool) bool { return pool.Name == name }); i >= 0 {
		return &s.Guarded[i]
	}
	return nil
}

// IsInForce reports whether there is a guard, and it holds its pool.
func (g *GuardedPool) IsInForce() bool { return g != nil && g.Config != "" }

// HasPending reports whether there is a guard, and a change waits behind it.
func (g *GuardedPool) HasPending() bool { return g != nil && g.Pending != nil }

// HasFailed reports whether there is a guard, and the change behind it has failed.
func (g *GuardedPool) HasFailed() bool { return g.HasPending() && g.Pending.Failed }

// Target returns what the pool's nodes are kept on.
func (g *GuardedPool) Target() machineconfig.Target {
	return machineconfig.Target{Config: g.Config, Image: g.Image}
}

// IsAboutForeignChange reports whether the phase and the digest describe a change by others, and not a commit.
func (s *RolloutStatus) IsAboutForeignChange() bool {
	if s.Run != nil {
		return s.Run.Foreign
	}
	return slices.ContainsFunc(s.Guarded, func(pool GuardedPool) bool { return pool.HasFailed() })
}

// OnlyGuards reports whether the Rollout has a guard and no repository.
func (s *RolloutSpec) OnlyGuards() bool { return s.Guard != nil && s.SourceRef.Name == "" }

// FailureOf returns the failure that a pool's present render was part of, or nil. The pools that were to follow the failed one
// often have the same change under other names, so they stay behind it until the failed pool has another render.
func (s *RolloutStatus) FailureOf(guard *GuardedPool) *Failure {
	for i, failure := range slices.Backward(s.Failed) {
		if !slices.Contains(failure.Pools, PoolDigest{Pool: guard.Name, Digest: guard.Render}) {
			continue
		}
		if first := s.GuardedPool(failure.Pools[0].Pool); first.HasPending() && first.Render == failure.Pools[0].Digest {
			return &s.Failed[i]
		}
	}
	return nil
}

// TakesAlong reports whether a commit has started that reaches a pool, and so brings the nodes what is pending there.
func (s *RolloutStatus) TakesAlong(pool string) bool {
	return s.Run != nil && !s.Run.Foreign && slices.Contains(s.Run.Pools, pool) && (s.Run.StartedAt != nil || s.HasBegun())
}
