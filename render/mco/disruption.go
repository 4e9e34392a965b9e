package mco

import (
	"path"
	"reflect"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// Change is what a node goes through between two rendered configs.
type Change struct {
	Disruption v1alpha1.Disruption
	// Cause is the file, unit or field that brings the disruption.
	Cause string
	// Empty is set when the daemon finds nothing to write.
	Empty bool
	// Drains is set when the daemon drains the node first.
	Drains bool
}

// Disrupt works out the disruption as the MCO's daemon does. The daemon compares Ignition entries, so the same bytes in
// another encoding are a change. Disrupt fails where the daemon would: on a config or a registries.conf that it cannot read.
func (m *Merger) Disrupt(before, after mcfgv1.MachineConfigSpec, policy operatorv1.NodeDisruptionPolicyClusterStatus) (Change, error) {
	from, err := m.Decode(before)
	if err != nil {
		return Change{}, err
	}
	to, err := m.Decode(after)
	if err != nil {
		return Change{}, err
	}
	if obstacles := Irreconcilable(from, to, nil); len(obstacles) > 0 {
		return Change{Disruption: v1alpha1.DisruptionIrreconcilable, Cause: obstacles[0].String()}, nil
	}
	return DisruptUnchecked(from, to, policy)
}

// DisruptUnchecked is Disrupt for a change that the caller knows to be reconcilable.
func DisruptUnchecked(from, to NodeConfig, policy operatorv1.NodeDisruptionPolicyClusterStatus) (Change, error) {
	change := Change{Disruption: v1alpha1.DisruptionNone, Empty: true}
	if field := bootField(from, to); field != "" {
		change.Worsen(v1alpha1.DisruptionReboot, field)
		return change, nil
	}
	var special string
	take := func(cause string, actions []action, covered bool) {
		change.Worsen(v1alpha1.DisruptionNone, cause)
		if !covered {
			change.Worsen(v1alpha1.DisruptionReboot, cause)
		}
		for _, action := range actions {
			change.Worsen(disruptionOf(action), cause)
			if action.Type == operatorv1.SpecialStatusAction {
				special = cause
			}
		}
	}
	for _, file := range render.DifferingEntries(from.Ignition.Storage.Files, to.Ignition.Storage.Files) {
		actions, covered := fileActions(policy, file.Key)
		take(file.Key, actions, covered)
	}
	for _, unit := range render.DifferingEntries(from.Ignition.Systemd.Units, to.Ignition.Systemd.Units) {
		actions, covered := unitActions(policy, unit.Key)
		take(unit.Key, actions, covered)
	}
	if !reflect.DeepEqual(from.Ignition.Passwd, to.Ignition.Passwd) {
		take("passwd", policy.SSHKey.Actions, true)
	}
	if special == "" || change.Drains {
		return change, nil
	}
	safe, err := registriesStaySafe(from.Ignition, to.Ignition)
	if !safe {
		change.Worsen(v1alpha1.DisruptionDrain, special)
	}
	return change, err
}

// Worsen makes the change as disruptive as the one given, unless it is so already.
func (c *Change) Worsen(disruption v1alpha1.Disruption, cause string) {
	if c.Empty || disruption.Severity() > c.Disruption.Severity() {
		*c = Change{Disruption: disruption, Cause: cause}
		c.Drains = disruption.Drains()
	}
}

// bootField names a changed field that needs a reboot under every disruption policy.
func bootField(from, to NodeConfig) string {
	switch {
	case from.OSImageURL != to.OSImageURL:
		return "osImageURL"
	case from.KernelType != to.KernelType:
		return "kernelType"
	case !slices.Equal(from.KernelArguments, to.KernelArguments):
		return "kernelArguments"
	case !slices.Equal(from.Extensions, to.Extensions):
		return "extensions"
	}
	return ""
}

func disruptionOf(action action) v1alpha1.Disruption {
	switch action.Type {
	case operatorv1.NoneStatusAction:
		return v1alpha1.DisruptionNone
	case operatorv1.ReloadStatusAction, operatorv1.DaemonReloadStatusAction, operatorv1.SpecialStatusAction:
		return v1alpha1.DisruptionReload
	case operatorv1.RestartStatusAction:
		return v1alpha1.DisruptionRestart
	case operatorv1.DrainStatusAction:
		return v1alpha1.DisruptionDrain
	default:
		return v1alpha1.DisruptionReboot
	}
}

// fileActions returns the actions for the longest path in the policy that is the file, or a directory above the file.
func fileActions(policy operatorv1.NodeDisruptionPolicyClusterStatus, file string) (actions []action, covered bool) {
	longest := 0
	for _, rule := range policy.Files {
		covers := file == rule.Path || strings.HasPrefix(path.Clean(file), path.Clean(rule.Path)+"/")
		if covers && len(rule.Path) > longest {
			longest, actions = len(rule.Path), rule.Actions
		}
	}
	return actions, longest > 0
}

func unitActions(policy operatorv1.NodeDisruptionPolicyClusterStatus, unit string) (actions []action, covered bool) {
	for _, rule := range policy.Units {
		if string(rule.Name) == unit {
			return rule.Actions, true
		}
	}
	return nil, false
}
