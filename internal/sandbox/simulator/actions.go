package simulator

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"nodeperch.dev/perch/render"
)

type (
	policy = operatorv1.NodeDisruptionPolicyClusterStatus
	action = operatorv1.NodeDisruptionPolicyStatusAction
)

// runActions reloads and restarts what the policy names for a change that needs no reboot. It stops at the first failure.
func (w writer) runActions(ctx context.Context, from, to *mcfgv1.MachineConfig, policy policy) error {
	if w.disk == noDisk {
		return nil
	}
	actions, err := w.actionsFor(from, to, policy)
	for _, action := range actions {
		switch {
		case err != nil:
		case action.Restart != nil:
			err = w.runAction(ctx, "restart", string(action.Restart.ServiceName), "service")
		case action.Reload != nil:
			err = w.runAction(ctx, "reload", string(action.Reload.ServiceName), "configuration")
		case action.Type == operatorv1.SpecialStatusAction:
			err = w.runAction(ctx, "reload", "crio", "configuration")
		case action.Type == operatorv1.DaemonReloadStatusAction:
			_, err = w.machine.Run(ctx, "systemctl", "daemon-reload")
		}
	}
	return err
}

func (w writer) runAction(ctx context.Context, verb, service, noun string) error {
	if output, err := w.machine.Run(ctx, "systemctl", verb, service); err != nil {
		return fmt.Errorf("could not apply update: %[1]sing %[2]s %[3]s failed. Error: error running systemctl %[1]s %[2]s: %[4]s: %[5]w", verb, service, noun, output, err)
	}
	return nil
}

func (w writer) actionsFor(from, to *mcfgv1.MachineConfig, policy policy) (actions []action, err error) {
	old, errOld := w.parse(from)
	wanted, errWanted := w.parse(to)
	// The longest path that holds a file decides for it.
	rules := slices.SortedFunc(slices.Values(policy.Files), func(a, b operatorv1.NodeDisruptionPolicyStatusFile) int { return len(b.Path) - len(a.Path) })
	for _, file := range render.DifferingEntries(old.Storage.Files, wanted.Storage.Files) {
		for _, rule := range rules {
			if strings.HasPrefix(file.Key+"/", path.Clean(rule.Path)+"/") {
				actions = append(actions, rule.Actions...)
				break
			}
		}
	}
	for _, unit := range render.DifferingEntries(old.Systemd.Units, wanted.Systemd.Units) {
		for _, rule := range policy.Units {
			if string(rule.Name) == unit.Key {
				actions = append(actions, rule.Actions...)
			}
		}
	}
	if !reflect.DeepEqual(old.Passwd, wanted.Passwd) {
		actions = append(actions, policy.SSHKey.Actions...)
	}
	return actions, errors.Join(errOld, errWanted)
}
