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

// Apply returns the node with the labels and taints of the rules that apply to it, and without those that the Rollout set
// earlier and no rule wants any more. It returns the same node if nothing changes, and otherwise a copy. For a canary, pool
// must be the node's own pool and not its playground.
//
// Apply never takes over a label or taint that someone else has set. If such a value differs from the rule's, the error is a
// render.Problems.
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
	e := ruleEvaluator{node: node, pool: pool, recorded: records[rollout]}
	for i := range rules {
		if rule := &rules[i]; (rule.Selector == nil || render.SelectsFunc(rule.Selector, e.foreignLabel)) && rule.AppliesTo(pool) {
			e.addRule(rule)
		}
	}
	switch {
	case e.problems != nil:
		slices.SortFunc(e.problems, func(a, b render.Problem) int { return strings.Compare(a.Cause, b.Cause) })
		return nil, e.problems
	case e.isUpToDate():
		return node, nil
	}
	updated := node.DeepCopy()
	e.recorded.removeFrom(updated, e.desired)
	e.desired.setOn(updated)
	return updated, e.desired.record(updated, records, rollout)
}

// RecordedRule returns a rule that keeps on a node what a Rollout has set there, for when the rules themselves are lost.
// It returns false if the Rollout has set nothing.
func RecordedRule(node *corev1.Node, pool *mcfgv1.MachineConfigPool, rollout string) (render.NodeRule, bool) {
	var records map[string]managedMetadata
	// A node without the annotation has no record, and Apply reports a damaged annotation.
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
	node              *corev1.Node
	pool              *mcfgv1.MachineConfigPool
	recorded, desired managedMetadata
	problems          render.Problems
}

// foreignLabel reads the node's labels as they would be without this Rollout.
func (e *ruleEvaluator) foreignLabel(key string) (string, bool) {
	value, found := e.node.Labels[key]
	set, wasSet := e.recorded.Labels[key]
	return value, found && (!wasSet || set != value)
}

func (e *ruleEvaluator) addRule(rule *render.NodeRule) {
	for key, value := range rule.Labels {
		if render.IsReservedLabel(key) || Mentions(e.pool.Spec.NodeSelector, key) {
			e.refuse(rule, "label "+key+" decides which pool node "+e.node.Name+" is in", "set it outside Perch")
			continue
		}
		current, foreign := e.foreignLabel(key)
		e.addEntry(rule, "label", &e.desired.Labels, key, value, current, foreign)
	}
	for _, taint := range rule.Taints {
		key := taintKey(taint)
		current, found := taintValue(e.node, key)
		set, wasSet := e.recorded.Taints[key]
		e.addEntry(rule, "taint", &e.desired.Taints, key, taint.Value, current, found && (!wasSet || set != current))
	}
}

func (e *ruleEvaluator) addEntry(rule *render.NodeRule, what string, desired *map[string]string, key, value, current string, foreign bool) {
	other, claimed := (*desired)[key]
	switch {
	case foreign && current != value:
		e.refuse(rule, fmt.Sprintf("someone else set %s %s of node %s to %q, not %q", what, key, e.node.Name, current, value),
			"remove it from the node, or leave the node out of the selector")
	case claimed && other != value:
		e.refuse(rule, fmt.Sprintf("%s %s of node %s is wanted as both %q and %q", what, key, e.node.Name, other, value),
			"make the selectors pick different nodes")
	case !foreign:
		if *desired == nil {
			*desired = map[string]string{}
		}
		(*desired)[key] = value
	}
}

func (e *ruleEvaluator) refuse(rule *render.NodeRule, cause, fix string) {
	e.problems = append(e.problems, rule.Problem(cause, fix))
}

func (e *ruleEvaluator) isUpToDate() bool {
	return maps.Equal(e.recorded.Labels, e.desired.Labels) && maps.Equal(e.recorded.Taints, e.desired.Taints) && e.desired.isOn(e.node)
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
