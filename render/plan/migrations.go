package plan

import (
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

// migrations says which pool each node is in after the change.
type migrations struct {
	// members holds each pool's nodes afterwards.
	members map[string][]*corev1.Node
	// arrivals counts, for each pool, the nodes that come from each other pool.
	arrivals map[string]map[string]int
}

func (m migrations) arrive(pool, source string, nodes int) {
	if m.arrivals[pool] == nil {
		m.arrivals[pool] = map[string]int{}
	}
	m.arrivals[pool][source] += nodes
}

func (p *builder) computeMigrations() {
	p.migrations = migrations{members: map[string][]*corev1.Node{}, arrivals: map[string]map[string]int{}}
	if len(p.cluster.Nodes) == 0 {
		p.assumeMoves()
		return
	}
	before, after := mco.NewMembership(p.before.Pools), mco.NewMembership(p.after.Pools)
	contested := map[string][]*corev1.Node{}
	for _, node := range p.cluster.Nodes {
		source, pool := before.Pool(node), after.Pool(node)
		p.members[pool] = append(p.members[pool], node)
		switch {
		case source == pool:
		case pool == "":
			claims := strings.Join(after.CustomPools(node), " and ")
			contested[claims] = append(contested[claims], node)
		case source == "":
			// Whatever such a node runs, it most likely began as a worker.
			if render.Named(p.before.Pools, machineconfig.Worker) != nil {
				p.arrive(pool, machineconfig.Worker, 1)
			}
		default:
			p.arrive(pool, source, 1)
		}
	}
	for _, node := range p.members[""] {
		claims := after.CustomPools(node)
		if nodes := contested[strings.Join(claims, " and ")]; len(nodes) > 0 && nodes[0] == node {
			p.refuseWithoutPool(nodes, claims, before.Pool(node))
		}
	}
}

// assumeMoves is used when the nodes are unknown. It assumes that a custom pool takes its nodes from worker, and returns
// them to worker.
func (p *builder) assumeMoves() {
	if render.Named(p.before.Pools, machineconfig.Worker) == nil {
		return
	}
	for key := range p.changes {
		old, _ := p.from[key].(*mcfgv1.MachineConfigPool)
		current, _ := p.to[key].(*mcfgv1.MachineConfigPool)
		reselects := old == nil || current == nil || render.Fingerprint(old.Spec.NodeSelector) != render.Fingerprint(current.Spec.NodeSelector)
		if !reselects || machineconfig.IsBuiltIn(key.Name) {
			continue
		}
		if current != nil {
			p.arrive(key.Name, machineconfig.Worker, 0)
		}
		if old != nil {
			p.arrive(machineconfig.Worker, key.Name, 0)
		}
	}
}

// refuseWithoutPool refuses to leave nodes in no pool, or in two custom ones, which to the MCO is the same.
func (p *builder) refuseWithoutPool(nodes []*corev1.Node, claims []string, source string) {
	who := "node " + nodes[0].Name
	if len(nodes) > 1 {
		who += fmt.Sprintf(" and %d more", len(nodes)-1)
	}
	problem := render.Problem{
		Object: render.PoolKey(source), Field: "spec.nodeSelector",
		Cause: who + " would be left in no pool", Fix: "give it the worker role first",
	}
	if len(claims) > 1 {
		changed := slices.IndexFunc(claims, func(pool string) bool { return p.changes[render.PoolKey(pool)].Action != "" })
		problem.Object = render.PoolKey(claims[max(changed, 0)])
		problem.Cause = who + " would land in two custom pools, " + strings.Join(claims, " and ") + ", and the MCO would degrade it"
		problem.Fix = "make the node selectors exclude each other"
	}
	p.problems = append(p.problems, problem)
}
