package state

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Snapshot is a World with its indexes. The cluster's objects in it are shared with the cache, and nothing may change them.
type Snapshot struct {
	World
	// Name and Spec are the Rollout's.
	Name string
	Spec *v1alpha1.RolloutSpec
	// Status starts as a copy of the Rollout's, and is the one that the decision saves. The comment of each package says which fields only it writes.
	Status *v1alpha1.RolloutStatus
	// Live holds the cluster's node objects.
	Live render.Index
	// ClusterPools are the cluster's pools in the default order of stages, without playgrounds.
	ClusterPools []*mcfgv1.MachineConfigPool

	nodes   map[string]*corev1.Node
	members map[string][]*corev1.Node
	newSets map[string]render.Set
	watch   Watch
}

// NewSnapshot indexes a World.
func NewSnapshot(world World) *Snapshot {
	s := &Snapshot{
		World:   world,
		Name:    world.Rollout.Name,
		Spec:    &world.Rollout.Spec,
		Status:  world.Rollout.Status.DeepCopy(),
		Live:    world.Cluster.Live.Index(),
		nodes:   make(map[string]*corev1.Node, len(world.Cluster.Nodes)),
		members: map[string][]*corev1.Node{},
	}
	for _, pool := range world.Cluster.Live.Pools {
		if !render.InPlayground(pool) {
			s.ClusterPools = append(s.ClusterPools, pool)
		}
	}
	slices.SortFunc(s.ClusterPools, func(a, b *mcfgv1.MachineConfigPool) int { return policy.StageOrder(nil)(a.Name, b.Name) })

	membership := mco.NewMembership(s.ClusterPools)
	for _, node := range world.Cluster.Nodes {
		s.nodes[node.Name] = node
		if !render.InPlayground(node) {
			pool := membership.Pool(node)
			s.members[pool] = append(s.members[pool], node)
		}
	}
	for _, nodes := range s.members {
		slices.SortFunc(nodes, policy.NodeOrder(world.Self))
	}
	return s
}

// Node returns a node from the cache, or nil.
func (s *Snapshot) Node(name string) *corev1.Node { return s.nodes[name] }

// Members returns a pool's nodes, in the order to update them in. A canary counts for its own pool, and a playground's machine for none.
func (s *Snapshot) Members(pool string) []*corev1.Node { return s.members[pool] }

// Pool returns a live pool, which may be a playground, or nil.
func (s *Snapshot) Pool(name string) *mcfgv1.MachineConfigPool {
	pool, _ := s.Live[render.PoolKey(name)].(*mcfgv1.MachineConfigPool)
	return pool
}

// Pods returns a node's pods, and notes that the decision depends on them.
func (s *Snapshot) Pods(node string) []corev1.Pod {
	s.watch.PodsOf = Including(s.watch.PodsOf, node)
	return s.Lookup.Pods(node)
}

// Upstream says whether the clusters that this one follows let it start a commit, and notes that the decision depends on that.
func (s *Snapshot) Upstream(revision string) UpstreamVerdict {
	s.watch.Upstream = true
	return s.Lookup.Upstream(revision)
}

// Watch returns what Pods and Upstream have noted.
func (s *Snapshot) Watch() Watch { return s.watch }

// Timestamp returns the present time as the status stores it.
func (s *Snapshot) Timestamp() *metav1.Time { return new(metav1.NewTime(s.Now.Truncate(time.Second))) }

// Deleting reports whether the Rollout is being deleted. That waits for a foreign run, since Perch cannot take another's change back.
func (s *Snapshot) Deleting() bool {
	return s.Rollout.DeletionTimestamp != nil && !s.Status.Run.IsForeign()
}

// RunState returns the state of the run.
func (s *Snapshot) RunState() RunState { return RunStateOf(s.Status.Run) }

// GoingForward reports whether a run is on its way to its target, or halted on that way.
func (s *Snapshot) GoingForward() bool { return s.RunState() != None && s.RunState() != RollingBack }

// Stage returns a pool's stage in the run under way, or nil.
func (s *Snapshot) Stage(pool string) *v1alpha1.StageStatus {
	i := slices.IndexFunc(s.Status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Pool == pool })
	if s.Status.Run == nil || i < 0 {
		return nil
	}
	return &s.Status.Stages[i]
}

// ActiveStage returns the stage under way, or nil. A run that is rolling back has none.
func (s *Snapshot) ActiveStage() *v1alpha1.StageStatus {
	if !s.GoingForward() {
		return nil
	}
	return s.Status.ActiveStage()
}

// MoveOf returns the record of a node that Perch has moved and still follows, or nil.
func (s *Snapshot) MoveOf(node string) *v1alpha1.Move {
	if i := slices.IndexFunc(s.Status.Moves, func(move v1alpha1.Move) bool { return move.Node == node }); i >= 0 {
		return &s.Status.Moves[i]
	}
	return nil
}
