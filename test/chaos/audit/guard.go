package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// Guard checks what a guard promises, whoever has made the change: no node of its pools is drained outside a window, none
// beyond the canaries gets a config before that has passed, and no release moves a node.
type Guard struct {
	// Pools are the guarded ones. Each has so many canaries, which soak so long.
	Pools    []string
	Canaries int
	Soak     time.Duration
	// MayDrain stands for the guard's windows and freezes.
	MayDrain func(time.Time) bool

	nodes   map[string]*guardedNode
	pools   map[string]*mcfgv1.MachineConfigPool
	configs map[string]*mcfgv1.MachineConfig
	// passed holds a pool's name and a hash for each config that has soaked there, or that all its nodes have run.
	passed    sets.Set[[2]string]
	upgrading bool
	// deleted is set once someone has deleted the guard. It then ends for each pool that it does not hold.
	deleted bool
	// begun is set from Perch's first write on, so that the nodes of the installation do not count as having joined.
	begun bool
}

type guardedNode struct {
	*corev1.Node
	// healthySince is when the node came into service with its present config, or is zero.
	healthySince time.Time
	// unchosen is set for a node that the MCO has moved, or that has joined. It is a canary beside those that Perch chooses.
	unchosen bool
}

// See takes in the next write, and returns the promise that it breaks.
func (g *Guard) See(w Write) (err error) {
	if g.nodes == nil {
		g.nodes, g.pools, g.configs, g.passed = map[string]*guardedNode{}, map[string]*mcfgv1.MachineConfigPool{}, map[string]*mcfgv1.MachineConfig{}, sets.New[[2]string]()
	}
	g.begun = g.begun || w.By == Perch
	g.notePassed(w.At)
	switch after := w.After.(type) {
	case nil:
		if node, isNode := w.Before.(*corev1.Node); isNode {
			delete(g.nodes, node.Name)
		}
	case *mcfgv1.MachineConfig:
		g.configs[after.Name] = after
	case *configv1.ClusterVersion:
		g.upgrading = len(after.Status.History) > 0 && after.Status.History[0].State == configv1.PartialUpdate
	case *mcfgv1.MachineConfigPool:
		err = g.seePool(after, w)
	case *corev1.Node:
		err = g.seeNode(after, w)
	case *v1alpha1.Rollout:
		g.deleted = g.deleted || after.Spec.Guard != nil && after.DeletionTimestamp != nil
	}
	if g.deleted {
		g.Pools = slices.DeleteFunc(slices.Clone(g.Pools), func(pool string) bool { return g.pools[pool].Annotations[v1alpha1.HoldAnnotation] == "" })
	}
	return err
}

func (g *Guard) seePool(after *mcfgv1.MachineConfigPool, w Write) (err error) {
	if before := g.pools[after.Name]; w.By == Perch && before != nil && before.Spec.Paused && !after.Spec.Paused {
		err = g.checkRelease(after)
	}
	if !render.InPlayground(after) {
		g.pools[after.Name] = after
	}
	return err
}

func (g *Guard) members(pool string) (members []*guardedNode) {
	membership := mco.NewMembership(slices.Collect(maps.Values(g.pools)))
	for _, node := range g.nodes {
		if membership.Pool(node.Node) == pool {
			members = append(members, node)
		}
	}
	return members
}

func (g *Guard) isFlawed(config string) bool {
	return g.configs[config] != nil && slices.ContainsFunc(g.configs[config].Spec.KernelArguments, func(argument string) bool {
		return strings.HasPrefix(argument, Breaks) || argument == FailsCheck
	})
}

func (g *Guard) notePassed(now time.Time) {
	for _, pool := range g.Pools {
		members := g.members(pool)
		for _, node := range members {
			current := machineconfig.Current(node).Config
			soaked := !node.healthySince.IsZero() && now.Sub(node.healthySince) >= g.Soak && !g.isFlawed(current)
			if soaked || !slices.ContainsFunc(members, func(other *guardedNode) bool { return machineconfig.Current(other).Config != current }) {
				g.passed.Insert([2]string{pool, machineconfig.Hash(current)})
			}
		}
	}
}

func (g *Guard) seeNode(after *corev1.Node, w Write) (err error) {
	node := g.nodes[after.Name]
	if node == nil {
		node = &guardedNode{Node: after, unchosen: g.begun}
		g.nodes[after.Name] = node
	}
	from, to := machineconfig.Desired(node), machineconfig.Desired(after)
	if !from.SameContent(to) && from.Config != "" {
		node.healthySince = time.Time{}
		if w.By == Perch {
			err = g.checkMove(node, from.Config, to.Config, w.At)
		} else {
			node.unchosen = true
		}
	}
	if node.Node = after; node.healthySince.IsZero() && machineconfig.Current(after).SameContent(to) && after.Annotations[machineconfig.State] == machineconfig.Done {
		node.healthySince = w.At
	}
	return err
}

func (g *Guard) checkMove(node *guardedNode, from, to string, at time.Time) error {
	i := slices.IndexFunc(g.Pools, func(pool string) bool { return slices.Contains(g.members(pool), node) })
	if i < 0 {
		return nil
	}
	pool, current := g.Pools[i], machineconfig.Current(node).Config
	change, err := new(mco.Merger).Disrupt(g.configs[current].Spec, g.configs[to].Spec, (&mco.Cluster{}).Policy())
	if err != nil {
		return err
	}
	// A node that a config has broken is rescued at any hour.
	if change.Disruption == v1alpha1.DisruptionReboot && !g.MayDrain(at) && !g.isFlawed(from) && !g.isFlawed(current) {
		return broken(ErrWindow, "%s of guarded pool %s is sent to %s", node.Name, pool, to)
	}
	if g.passed.Has([2]string{pool, machineconfig.Hash(to)}) || node.unchosen || change.Empty {
		return nil
	}
	ahead := slices.DeleteFunc(g.members(pool), func(other *guardedNode) bool {
		return other.unchosen || machineconfig.Hash(machineconfig.Desired(other).Config) != machineconfig.Hash(to)
	})
	if len(ahead) >= g.Canaries {
		return broken(ErrUntried, "%s of guarded pool %s is sent to %s, as %d others are", node.Name, pool, to, len(ahead))
	}
	return nil
}

func (g *Guard) checkRelease(pool *mcfgv1.MachineConfigPool) error {
	for _, node := range g.members(pool.Name) {
		if slices.Contains(g.Pools, pool.Name) && !g.upgrading && !node.Spec.Unschedulable && machineconfig.Desired(node).Config != pool.Spec.Configuration.Name {
			return broken(ErrUnheldChange, "guarded pool %s is released, and the MCO will move %s", pool.Name, node.Name)
		}
	}
	return nil
}
