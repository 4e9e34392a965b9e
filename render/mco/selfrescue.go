package mco

import (
	"slices"
	"strings"
)

// What Perch installs on a node that is armed for self-rescue. No config may name these.
const (
	SelfRescueUnit = "perch-rescue.service"
	// SelfRescueDir holds Perch's binary and the saved paths. Only root may read it.
	SelfRescueDir = "/var/lib/perch-rescue"
)

// SelfRescueObstacle says how the change could keep the unit of self-rescue from running, or is "".
func (c DiskChange) SelfRescueObstacle() string {
	if file := c.FirstPath(SelfRescueDir+"/", UnitDir+"sysinit.target.wants/"+SelfRescueUnit, UnitDir+"perch-.service.d/"); file != "" {
		return "it changes " + file
	}
	for _, unit := range c.UnitNames() {
		if slices.Contains([]string{SelfRescueUnit, "var.mount", "var-lib.mount", `var-lib-perch\x2drescue.mount`, "sysinit.target"}, unit) {
			return "it changes the unit " + unit
		}
	}
	for _, argument := range c.AddedArguments {
		if name, value, _ := strings.Cut(argument, "="); name == "systemd.unit" || name == "init" || name == "systemd.mask" && value == SelfRescueUnit {
			return "it adds the kernel argument " + argument
		}
	}
	return ""
}
