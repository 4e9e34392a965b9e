package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nodeperch.dev/perch/api/machineconfig"
)

// poolLabelPrefix starts the label that each built-in pool has, and that custom pools have by convention.
const poolLabelPrefix = "pools.operator.machineconfiguration.openshift.io/"

// target is one of the profile's roles, with the name of the objects that the profile becomes for that role.
type target struct{ role, name string }

// identify checks the name, which becomes part of file names, and settles the roles.
// A profile with a problem here has no targets, and so yields no object.
func (c *compiler) identify() {
	if len(validation.IsDNS1123Subdomain(c.meta.Name)) > 0 {
		c.refuse("metadata.name", "the name is missing, or not one for a MachineConfig", "use lower-case letters, digits, dashes and dots, as in 60-worker")
	}
	field, targets := "spec.role", c.soleTarget
	if len(c.Roles) > 0 {
		field, targets = "spec.roles", c.listedTargets
	}
	if found := targets(); len(c.problems) == 0 {
		c.targets = found
	}
	c.trace("spec.machineConfigPoolSelector", origin{field: field})
}

func (c *compiler) soleTarget() []target {
	label := c.meta.Labels[machineconfig.RoleLabel]
	role := cmp.Or(c.Role, label)
	switch {
	case role == "":
		c.lack("spec.role", "the profile has no role, so no pool would take it", "set role to worker, master or a custom pool's role, or list several under roles")
	case label != "" && label != role:
		c.refuse("spec.role", fmt.Sprintf("the role is %q here and %q in the labels", role, label), "remove one of them")
	}
	c.require("spec.role", validation.IsValidLabelValue(role))
	return []target{{role, c.meta.Name}}
}

// listedTargets names the objects after their role even if there is only one, so that adding a role renames nothing.
func (c *compiler) listedTargets() (targets []target) {
	if c.Role != "" || c.meta.Labels[machineconfig.RoleLabel] != "" {
		c.refuse("spec.roles", "the profile also has a single role, in spec.role or in its labels", "keep only roles; an overlay removes the other by setting it to null")
	}
	for i, role := range c.Roles {
		switch field := item("spec.roles", i); {
		case len(validation.IsDNS1123Subdomain(role))+len(validation.IsValidLabelValue(role)) > 0:
			c.refuse(field, fmt.Sprintf("%.64q cannot be a role and part of a name", role), "list each role by itself, in lower-case letters, digits, dashes and dots")
		case slices.Contains(c.Roles[:i], role):
			c.refuse(field, "the role "+role+" is listed twice", "remove one")
		}
		if i == maxRoles {
			c.refuse("spec.roles", fmt.Sprintf("there are more than %d roles", maxRoles), "use the role worker, which every custom pool inherits")
			break
		}
		targets = append(targets, target{role, c.meta.Name + "-" + role})
	}
	return targets
}

// maxRoles bounds the copies that one profile makes of its files.
const maxRoles = 32

// inherits reports whether the pools of a role also get the profile's MachineConfig for worker, as every custom pool does.
func (c *compiler) inherits(t target) bool {
	return !machineconfig.IsBuiltIn(t.role) && slices.Contains(c.Roles, machineconfig.Worker)
}

func (c *compiler) objectMeta(t target) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: t.name, Labels: maps.Clone(c.meta.Labels), Annotations: maps.Clone(c.meta.Annotations)}
	metav1.SetMetaDataLabel(&meta, machineconfig.RoleLabel, t.role)
	return meta
}

func (t target) poolSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{poolLabelPrefix + t.role: ""}}
}
