package render

import (
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/machineconfig"
)

// NodeRule gives labels and taints to some nodes of the pools that select its role.
type NodeRule struct {
	// Profile names the NodeProfile that the rule comes from, by the name of its MachineConfig for the role.
	Profile string `json:"profile"`
	Role    string `json:"role"`
	// Selector narrows the nodes; nil picks all. It does not see the labels that rules have set,
	// so the result depends neither on the rules' order nor on earlier revisions.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	Labels   map[string]string     `json:"labels,omitempty"`
	Taints   []corev1.Taint        `json:"taints,omitempty"`
}

// AppliesTo reports whether the pool selects the rule's role.
func (r NodeRule) AppliesTo(pool *mcfgv1.MachineConfigPool) bool {
	return pool != nil && SelectsFunc(pool.Spec.MachineConfigSelector, func(key string) (string, bool) {
		return r.Role, key == machineconfig.RoleLabel
	})
}

// IsReservedLabel reports whether a node label is a role, or one of Perch's own. No rule may set those.
func IsReservedLabel(key string) bool {
	return strings.HasPrefix(key, machineconfig.NodeRolePrefix) || key == "kubernetes.io/role" ||
		strings.HasPrefix(key, "nodeperch.dev/")
}

// Problem returns a problem with the profile that the rule comes from.
func (r NodeRule) Problem(cause, fix string) Problem {
	return Problem{Object: Key{Kind: "NodeProfile", Name: r.Profile}, Field: "spec.nodes", Cause: cause, Fix: fix}
}
