package plan

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// Rollback is Between for the way back to an earlier set. The nodes go back under the cluster's present disruption policy,
// and the earlier policy returns after them.
func Rollback(c *mco.Cluster, from, to render.Set) (*Plan, error) {
	p := newBuilder(c, from, to)
	p.policy, p.policyLast = c.Policy(), true
	return p.run(func(plan *Pool, pool *mcfgv1.MachineConfigPool) {
		p.planRules(plan, pool, from, to)
	})
}

// withDuePolicy returns the cluster with the node disruption policy that a change gives it.
func withDuePolicy(c *mco.Cluster, from, to render.Set) *mco.Cluster {
	switch {
	case to.PolicyObject() != nil:
		return c.WithPolicy(to.PolicyObject().Spec.NodeDisruptionPolicy)
	case from.PolicyObject() != nil && c.MachineConfiguration != nil:
		return c.WithPolicy(mco.OriginalPolicy(c.MachineConfiguration))
	}
	return c
}

func checkHasPolicies(r release.Release) render.Problems {
	if r.Has(release.HasDisruptionPolicies) {
		return nil
	}
	return render.Problems{{
		Field: "spec.nodeDisruptionPolicy", Cause: "the MCO follows no node disruption policy, and reboots as if there were none",
		Fix: "do not include MachineConfiguration before 4.17",
	}}
}

// notePolicy names the rules of the node disruption policy that change. Those of the live policy that Git lacks are among them.
func (p *builder) notePolicy() {
	if p.changes[render.PolicyKey()].Action == "" {
		return
	}
	earlier, _ := p.from[render.PolicyKey()].(*operatorv1.MachineConfiguration)
	before, after := policyRules(earlier), policyRules(p.cluster.MachineConfiguration)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []string
	for _, subject := range slices.Sorted(maps.Keys(all)) {
		if !reflect.DeepEqual(before[subject], after[subject]) {
			changes = append(changes, string(actionOf(before[subject] != nil, after[subject] != nil))+" "+subject)
		}
	}
	when := "first"
	if p.policyLast {
		when = "last"
	}
	if len(changes) > 0 {
		p.note("the node disruption policy changes %s, for all pools: %s", when, strings.Join(changes, ", "))
	}
}

// policyRules maps each file and unit that has a rule to its actions. The MachineConfiguration may be nil.
func policyRules(settings *operatorv1.MachineConfiguration) map[string][]operatorv1.NodeDisruptionPolicySpecAction {
	rules := map[string][]operatorv1.NodeDisruptionPolicySpecAction{}
	if settings == nil {
		return rules
	}
	policy := settings.Spec.NodeDisruptionPolicy
	for _, file := range policy.Files {
		rules[file.Path] = file.Actions
	}
	for _, unit := range policy.Units {
		rules[string(unit.Name)] = unit.Actions
	}
	if len(policy.SSHKey.Actions) > 0 {
		rules["SSH keys"] = policy.SSHKey.Actions
	}
	return rules
}
