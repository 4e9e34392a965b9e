package decide

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// planner is one decision in the making.
type planner struct {
	World
	name   string
	spec   *v1alpha1.RolloutSpec
	status *v1alpha1.RolloutStatus

	live render.Index
	// pools are the cluster's own, without playgrounds.
	pools []*mcfgv1.MachineConfigPool
	nodes map[string]*corev1.Node
	// members lists each pool's nodes. A canary counts for its own pool, and a playground's machine for none.
	members map[string][]*corev1.Node

	// change is the run's, once a step has asked for it.
	change *change
	// blocked says what keeps a moved node waiting through no fault of the commit.
	blocked string
	// upgrade is what the platform says of one, even if the run does not wait for it.
	upgrade string
	// upstream is set when the clusters that this one follows keep a commit from starting.
	upstream Gate

	decision Decision
	outlook  *outlook
}

func newPlanner(world World) *planner {
	p := &planner{
		World:    world,
		name:     world.Rollout.Name,
		spec:     &world.Rollout.Spec,
		live:     world.Cluster.Live.Index(),
		nodes:    make(map[string]*corev1.Node, len(world.Cluster.Nodes)),
		members:  map[string][]*corev1.Node{},
		decision: Decision{Status: *world.Rollout.Status.DeepCopy()},
	}
	p.status = &p.decision.Status
	for _, pool := range world.Cluster.Live.Pools {
		if !render.InPlayground(pool) {
			p.pools = append(p.pools, pool)
		}
	}
	slices.SortFunc(p.pools, func(a, b *mcfgv1.MachineConfigPool) int { return policy.StageOrder(nil)(a.Name, b.Name) })

	membership := mco.NewMembership(p.pools)
	for _, node := range world.Cluster.Nodes {
		p.nodes[node.Name] = node
		if !render.InPlayground(node) {
			pool := membership.Pool(node)
			p.members[pool] = append(p.members[pool], node)
		}
	}
	for _, nodes := range p.members {
		slices.SortFunc(nodes, policy.NodeOrder(world.Self))
	}
	p.upgrade = world.Platform.Upgrading
	p.forget()
	return p
}

// forget drops what was derived from the status, before the story starts over.
func (p *planner) forget() {
	p.change, p.blocked, p.Platform.Upgrading = nil, "", p.upgrade
	if p.upgradeAwaitsRun() {
		p.Platform.Upgrading = ""
	}
}

// pool returns a live pool, playground or not, or nil.
func (p *planner) pool(name string) *mcfgv1.MachineConfigPool {
	pool, _ := p.live[render.Key{Kind: poolKind, Name: name}].(*mcfgv1.MachineConfigPool)
	return pool
}

const poolKind = "MachineConfigPool"

// stage returns a pool's stage in the run under way, or nil.
func (p *planner) stage(pool string) *v1alpha1.StageStatus {
	i := slices.IndexFunc(p.status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Pool == pool })
	if p.status.Run == nil || i < 0 {
		return nil
	}
	return &p.status.Stages[i]
}

// forward reports whether a run is on its way to its target, or halted on that way.
func (p *planner) forward() bool { return p.status.Run != nil && !p.status.Run.RollingBack }

// advancing reports whether a run has taken its turn, and has not stopped.
func (p *planner) advancing() bool {
	return p.forward() && p.status.Run.StartedAt != nil && p.status.Run.StopReason == ""
}

// active returns the stage under way, or nil.
func (p *planner) active() *v1alpha1.StageStatus {
	if !p.forward() {
		return nil
	}
	return p.status.ActiveStage()
}

func (p *planner) deleting() bool { return p.Rollout.DeletionTimestamp != nil }

func (p *planner) now() *metav1.Time { return new(metav1.NewTime(p.Now.Truncate(time.Second))) }

func (p *planner) create(object client.Object) {
	p.decision.Writes = append(p.decision.Writes, Write{After: object})
}

func (p *planner) update(before, after client.Object) {
	p.decision.Writes = append(p.decision.Writes, Write{Before: before, After: after})
}

func (p *planner) remove(object client.Object) {
	p.decision.Writes = append(p.decision.Writes, Write{Before: object})
}

// unlessWritten ends the decision if it has a write.
func (p *planner) unlessWritten() flow {
	if len(p.decision.Writes) > 0 {
		return stop
	}
	return next
}

func (p *planner) wakeAt(at time.Time) {
	if at.After(p.Now) && (p.decision.WakeAt.IsZero() || at.Before(p.decision.WakeAt)) {
		p.decision.WakeAt = at
	}
}

// passed reports whether a time has come, and if not, decides again when it has.
func (p *planner) passed(at time.Time) bool {
	p.wakeAt(at)
	return !p.Now.Before(at)
}
