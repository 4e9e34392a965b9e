package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/noderules"
)

// planRules compares two sets of rules. If the pool is affected, its nodes must also be able to take the new ones.
func (p *builder) planRules(plan *Pool, pool *mcfgv1.MachineConfigPool, from, to render.Set) {
	ruled := func(rules []render.NodeRule) noderules.Metadata {
		found := noderules.Metadata{}
		for _, rule := range rules {
			if rule.AppliesTo(pool) {
				found.Add(noderules.DescribeSelector(rule.Selector), rule.Labels, rule.Taints)
			}
		}
		return found
	}
	if p.planMetadata(plan, ruled(from.Nodes), ruled(to.Nodes)); !plan.Empty {
		rollout := ""
		for object := range to.All() {
			rollout = cmp.Or(rollout, object.GetLabels()[v1alpha1.OwnerLabel])
		}
		p.applyToMembers(pool, to.Nodes, rollout)
	}
}

// applyToMembers returns the labels and taints that the rules change on the pool's nodes, before and after.
func (p *builder) applyToMembers(pool *mcfgv1.MachineConfigPool, rules []render.NodeRule, rollout string) (before, after noderules.Metadata) {
	before, after = noderules.Metadata{}, noderules.Metadata{}
	if problems := poolChangingLabels(rules, pool, p.after.Pools); len(problems) > 0 {
		p.problems = append(p.problems, problems...)
		return before, after
	}
	for _, node := range p.members[pool.Name] {
		updated, err := noderules.Apply(node, pool, rules, cmp.Or(rollout, noderules.SoleRollout(node)))
		if p.problems = append(p.problems, render.AsProblems(err)...); err == nil && updated != node {
			before.Add(node.Name, node.Labels, node.Spec.Taints)
			after.Add(node.Name, updated.Labels, updated.Spec.Taints)
		}
	}
	return before, after
}

func poolChangingLabels(rules []render.NodeRule, pool *mcfgv1.MachineConfigPool, pools []*mcfgv1.MachineConfigPool) (problems render.Problems) {
	for _, rule := range rules {
		for _, key := range slices.Sorted(maps.Keys(rule.Labels)) {
			reader := slices.IndexFunc(pools, func(other *mcfgv1.MachineConfigPool) bool { return noderules.Mentions(other.Spec.NodeSelector, key) })
			if reader >= 0 && rule.AppliesTo(pool) {
				problems = append(problems, rule.Problem("label "+key+" decides which nodes are in pool "+pools[reader].Name, "set it outside Perch"))
			}
		}
	}
	return problems
}

// planMetadata marks the pool as affected if its nodes' labels or taints change, and adds a note for each change.
func (p *builder) planMetadata(plan *Pool, before, after noderules.Metadata) {
	tell := func(changed noderules.Metadata, verb string) {
		for _, entry := range slices.Sorted(maps.Keys(changed)) {
			plan.Worsen(v1alpha1.DisruptionNone, "node labels and taints")
			p.note("in pool %s, %s %s %s", plan.Name, entry, verb, firstFew(changed[entry]))
		}
	}
	gained := after.Without(before)
	for _, entry := range slices.Sorted(maps.Keys(gained)) {
		if strings.HasSuffix(entry, ":"+string(corev1.TaintEffectNoExecute)) {
			plan.Worsen(v1alpha1.DisruptionDrain, entry)
		}
	}
	tell(before.Without(after), "comes off")
	tell(gained, "goes on")
}

func firstFew(names []string) string {
	const few = 3
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
