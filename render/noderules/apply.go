// Package noderules sets the labels and taints of NodeProfiles on nodes, and removes only those that it has set.
package noderules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// Apply returns the node with the labels and taints of the rules that apply to it, and without those
// that the Rollout set earlier and no rule wants any more. If nothing changes, that is the node
// itself, and otherwise a copy. The pool is the node's own: for a canary, not its playground.
//
// A value that someone else set stays theirs, and is an error, a Problems, if it differs from the rule's.
func Apply(node *corev1.Node, pool *mcfgv1.MachineConfigPool, rules []render.NodeRule, rollout string) (*corev1.Node, error) {
	var records map[string]managedMetadata
	if text, found := node.Annotations[v1alpha1.NodeRulesAnnotation]; found {
		if err := json.Unmarshal([]byte(text), &records); err != nil {
			return nil, render.Problems{{
				Cause: fmt.Sprintf("node %s has a damaged annotation %s", node.Name, v1alpha1.NodeRulesAnnotation),
				Fix:   "remove the annotation, and the labels and taints that Perch had set",
			}}
		}
	}
	d := ruleEvaluator{node: node, pool: pool, earlier: records[rollout]}
	for i := range rules {
		if rule := &rules[i]; (rule.Selector == nil || render.SelectsFunc(rule.Selector, d.foreignLabel)) && rule.AppliesTo(pool) {
			d.follow(rule)
		}
	}
	switch {
	case d.problems != nil:
		slices.SortFunc(d.problems, func(a, b render.Problem) int { return strings.Compare(a.Cause, b.Cause) })
		return nil, d.problems
	case d.settled():
		return node, nil
	}
	updated := node.DeepCopy()
	d.earlier.removeFrom(updated, d.mine)
	d.mine.setOn(updated)
	return updated, d.mine.record(updated, records, rollout)
}

// RecordedRule returns a rule that keeps on a node what a Rollout has set there, for when the rules themselves are lost.
// It returns false if the Rollout has set nothing.
func RecordedRule(node *corev1.Node, pool *mcfgv1.MachineConfigPool, rollout string) (render.NodeRule, bool) {
	var records map[string]managedMetadata
	// A node without the annotation has no record, and Dress reports a damaged one.
	_ = json.Unmarshal([]byte(node.Annotations[v1alpha1.NodeRulesAnnotation]), &records)
	record, found := records[rollout]
	rule := render.NodeRule{
		Profile: "recorded", Role: machineconfig.Worker, Labels: record.Labels,
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node.Labels[corev1.LabelHostname]}},
	}
	if !rule.AppliesTo(pool) {
		rule.Role = pool.Name
	}
	var holder corev1.Node
	record.setOn(&holder)
	rule.Taints = holder.Spec.Taints
	return rule, found
}

// ruleEvaluator works out which labels and taints a Rollout is to own on one node.
type ruleEvaluator struct {
	node          *corev1.Node
	pool          *mcfgv1.MachineConfigPool
	earlier, mine managedMetadata
	problems      render.Problems
}

// foreignLabel reads the node's labels as they would be without this Rollout.
func (d *ruleEvaluator) foreignLabel(key string) (string, bool) {
	value, found := d.node.Labels[key]
	set, wasSet := d.earlier.Labels[key]
	return value, found && (!wasSet || set != value)
}

func (d *ruleEvaluator) follow(rule *render.NodeRule) {
	for key, value := range rule.Labels {
		if render.IsReservedLabel(key) || Mentions(d.pool.Spec.NodeSelector, key) {
			d.refuse(rule, "label "+key+" decides which pool node "+d.node.Name+" is in", "set it outside Perch")
			continue
		}
		theirs, foreign := d.foreignLabel(key)
		d.claim(rule, "label", &d.mine.Labels, key, value, theirs, foreign)
	}
	for _, taint := range rule.Taints {
		key := taintKey(taint)
		theirs, found := taintValue(d.node, key)
		set, wasSet := d.earlier.Taints[key]
		d.claim(rule, "taint", &d.mine.Taints, key, taint.Value, theirs, found && (!wasSet || set != theirs))
	}
}

func (d *ruleEvaluator) claim(rule *render.NodeRule, what string, mine *map[string]string, key, value, theirs string, foreign bool) {
	other, claimed := (*mine)[key]
	switch {
	case foreign && theirs != value:
		d.refuse(rule, fmt.Sprintf("someone else set %s %s of node %s to %q, not %q", what, key, d.node.Name, theirs, value),
			"remove it from the node, or leave the node out of the selector")
	case claimed && other != value:
		d.refuse(rule, fmt.Sprintf("%s %s of node %s is wanted as both %q and %q", what, key, d.node.Name, other, value),
			"make the selectors pick different nodes")
	case !foreign:
		if *mine == nil {
			*mine = map[string]string{}
		}
		(*mine)[key] = value
	}
}

func (d *ruleEvaluator) refuse(rule *render.NodeRule, cause, fix string) {
	d.problems = append(d.problems, rule.Problem(cause, fix))
}

func (d *ruleEvaluator) settled() bool {
	return maps.Equal(d.earlier.Labels, d.mine.Labels) && maps.Equal(d.earlier.Taints, d.mine.Taints) && d.mine.isOn(d.node)
}

// Mentions reports whether the selector's answer can depend on a label.
func Mentions(selector *metav1.LabelSelector, key string) bool {
	if selector == nil {
		return false
	}
	_, found := selector.MatchLabels[key]
	return found || slices.ContainsFunc(selector.MatchExpressions, func(term metav1.LabelSelectorRequirement) bool {
		return term.Key == key
	})
}
