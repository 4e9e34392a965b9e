package profile

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nodeperch.dev/perch/render"
)

func (c *compiler) addNodeRules() {
	for name, nodes := range sorted(c.Nodes) {
		field := "spec.nodes." + name
		if len(nodes.Labels)+len(nodes.Taints) == 0 {
			c.lack(field, "the entry sets nothing", "add labels or taints")
		}
		if _, err := metav1.LabelSelectorAsSelector(nodes.Selector); err != nil {
			c.refuse(field+".selector", err.Error(), "")
		}
		for key, value := range sorted(nodes.Labels) {
			c.pair(field+".labels."+key, key, value)
			if render.IsReservedLabel(key) {
				c.refuse(field+".labels."+key, "this label decides which pool a node is in", "set it outside Perch")
			}
		}
		taints := c.taints(field+".taints.", nodes.Taints)
		for _, t := range c.targets {
			c.output.Set.Nodes = append(c.output.Set.Nodes, render.NodeRule{Profile: t.name, Role: t.role, Selector: nodes.Selector, Labels: nodes.Labels, Taints: taints})
		}
	}
	c.checkChains()
}

func (c *compiler) taints(prefix string, specs map[string]Taint) []corev1.Taint {
	var taints []corev1.Taint
	for key, taint := range sorted(specs) {
		c.pair(prefix+key, key, taint.Value)
		c.oneOf(prefix+key+".effect", string(taint.Effect), "NoSchedule", "PreferNoSchedule", "NoExecute")
		if domain, _, _ := strings.Cut(key, "/"); domain == "node.kubernetes.io" || key == "UpdateInProgress" {
			c.refuse(prefix+key, "the cluster sets and removes this taint by itself", "use a key of your own")
		}
		taints = append(taints, corev1.Taint{Key: key, Value: taint.Value, Effect: taint.Effect})
	}
	return taints
}

func (c *compiler) pair(field, key, value string) {
	c.require(field, append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...))
}

// checkChains warns of a selector that counts on a label from the profile, which it will never see.
func (c *compiler) checkChains() {
	setBy := map[[2]string]string{}
	for name, nodes := range sorted(c.Nodes) {
		for key, value := range nodes.Labels {
			setBy[[2]string{key, value}] = name
		}
	}
	for name, nodes := range sorted(c.Nodes) {
		selector, _ := metav1.LabelSelectorAsSelector(nodes.Selector)
		if selector == nil {
			continue
		}
		terms, _ := selector.Requirements()
		for _, term := range terms {
			for _, value := range term.ValuesUnsorted() {
				if other, found := setBy[[2]string{term.Key(), value}]; found {
					c.warn("spec.nodes."+name+".selector", "selectors do not see the label "+term.Key()+" where the entry "+other+" sets it",
						"select those nodes as that entry does")
				}
			}
		}
	}
}
