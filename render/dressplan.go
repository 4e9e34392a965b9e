package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
)

// planRules compares two sets of rules. If the pool is affected, its nodes must also be able to take the new ones.
func (p *planner) planRules(plan *PoolPlan, pool *mcfgv1.MachineConfigPool, from, to Set) {
	ruled := func(rules []NodeRule) marks {
		found := marks{}
		for _, rule := range rules {
			if rule.AppliesTo(pool) {
				found.add(describeSelector(rule.Selector), rule.Labels, rule.Taints)
			}
		}
		return found
	}
	if p.planMarks(plan, ruled(from.Nodes), ruled(to.Nodes)); !plan.Empty {
		rollout := ""
		for object := range to.All() {
			rollout = cmp.Or(rollout, object.GetLabels()[v1alpha1.OwnerLabel])
		}
		p.dressMembers(pool, to.Nodes, rollout)
	}
}

// dressMembers returns the marks of the pool's nodes that the rules change, before and after.
func (p *planner) dressMembers(pool *mcfgv1.MachineConfigPool, rules []NodeRule, rollout string) (before, after marks) {
	before, after = marks{}, marks{}
	if problems := poolChangingLabels(rules, pool, p.after.Pools); len(problems) > 0 {
		p.problems = append(p.problems, problems...)
		return before, after
	}
	for _, node := range p.members[pool.Name] {
		dressed, err := Dress(node, pool, rules, cmp.Or(rollout, soleDresser(node)))
		if p.problems = append(p.problems, AsProblems(err)...); err == nil && dressed != node {
			before.add(node.Name, node.Labels, node.Spec.Taints)
			after.add(node.Name, dressed.Labels, dressed.Spec.Taints)
		}
	}
	return before, after
}

func poolChangingLabels(rules []NodeRule, pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) (problems Problems) {
	for _, rule := range rules {
		for _, key := range slices.Sorted(maps.Keys(rule.Labels)) {
			reader := slices.IndexFunc(pools, func(other *mcfgv1.MachineConfigPool) bool { return mentions(other.Spec.NodeSelector, key) })
			if reader >= 0 && rule.AppliesTo(pool) {
				problems = append(problems, rule.problem("label "+key+" decides which nodes are in pool "+pools[reader].Name, "set it outside Perch"))
			}
		}
	}
	return problems
}

// planMarks makes the pool affected if its marks change, and notes each that does.
func (p *planner) planMarks(plan *PoolPlan, before, after marks) {
	tell := func(changed marks, verb string) {
		for _, mark := range slices.Sorted(maps.Keys(changed)) {
			plan.worsen(v1alpha1.DisruptionNone, "node labels and taints")
			p.note("in pool %s, %s %s %s", plan.Name, mark, verb, firstFew(changed[mark]))
		}
	}
	gained := after.without(before)
	for _, mark := range slices.Sorted(maps.Keys(gained)) {
		if strings.HasSuffix(mark, ":"+string(corev1.TaintEffectNoExecute)) {
			plan.worsen(v1alpha1.DisruptionDrain, mark)
		}
	}
	tell(before.without(after), "comes off")
	tell(gained, "goes on")
}

func firstFew(names []string) string {
	const few = 3
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
