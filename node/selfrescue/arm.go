// Package selfrescue lets a node undo a change that takes its network, CRI-O or kubelet away. Such a change also takes away
// the MCO's daemon, so no controller can reach the node.
//
// Before the update, a pod arms the node: it saves the paths that the change touches, and installs a systemd unit that runs
// Perch's own binary. Those are files that no config names, so arming changes no hash and needs no reboot. The unit removes
// itself once the node is back in the cluster. If that takes too long, it restores the saved paths and reboots.
package selfrescue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/render/mco"
)

const (
	binaryFile = mco.SelfRescueDir + "/perch"
	unitFile   = mco.UnitDir + mco.SelfRescueUnit
	unitLink   = mco.UnitDir + "sysinit.target.wants/" + mco.SelfRescueUnit
)

// unitText depends on nothing that a change is likely to break, and keeps running if the boot ends in emergency mode.
const unitText = `[Unit]
Description=Restore this node's earlier config if the node does not return to the cluster (Perch)
DefaultDependencies=no
RequiresMountsFor=` + mco.SelfRescueDir + `
ConditionPathExists=` + stateFile + `
IgnoreOnIsolate=yes
Conflicts=shutdown.target
Before=shutdown.target
StartLimitIntervalSec=0

[Service]
ExecStart=` + binaryFile + ` node watch
Restart=on-failure
RestartSec=5
`

// Request arms or disarms a node.
type Request struct {
	// Action is Arm or Disarm. The other fields are only for Arm.
	Action v1alpha1.Action `json:"action"`
	Node   string          `json:"node,omitempty"`
	// From and To name the rendered configs before and after the change.
	From   string         `json:"from,omitempty"`
	To     string         `json:"to,omitempty"`
	Change mco.DiskChange `json:"change,omitzero"`
	// Timeout is for how long the node may run the change without returning to the cluster.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Run carries a request out. The binary is Perch's own, and is only read to arm the node.
func Run(ctx context.Context, node host.Host, request Request, binary string) error {
	switch request.Action {
	case v1alpha1.ActionArm:
		return arm(ctx, node, request, binary)
	case v1alpha1.ActionDisarm:
		return disarm(ctx, node)
	}
	return fmt.Errorf("self-rescue does not know the action %q", request.Action)
}

func arm(ctx context.Context, node host.Host, request Request, binary string) error {
	// A pod that is run again finds the node armed already.
	if err := disarm(ctx, node); err != nil {
		return err
	}
	saved, err := save(ctx, node, request)
	if err != nil {
		return err
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	// SELinux lets systemd start only a program that is labelled as one.
	executable := host.NewFile(program, 0o700)
	if executable.Label, err = host.Label(filepath.Join(node.Root, "usr/bin")); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(node.Root, mco.SelfRescueDir), 0o700); err != nil {
		return err
	}
	// The state comes last, because the unit does not start without it.
	err = errors.Join(
		node.Put(binaryFile, executable), writeJSON(node, backupFile, saved),
		node.Put(unitFile, host.NewFile([]byte(unitText), 0o644)), node.Put(unitLink, &host.Entry{Link: unitFile}))
	if err == nil {
		err = writeJSON(node, stateFile, state{Node: request.Node, From: request.From, To: request.To, Timeout: request.Timeout, WrittenAt: writtenAt(node)})
	}
	if err == nil {
		_, err = node.Run(ctx, "systemctl", "daemon-reload")
	}
	if err == nil {
		_, err = node.Run(ctx, "systemctl", "start", mco.SelfRescueUnit)
	}
	return err
}

// disarm leaves a node alone that has begun to restore itself. Its unit finishes that, and then removes itself.
func disarm(ctx context.Context, node host.Host) error {
	if IsRestoring(node) {
		return ErrRestoring
	}
	_, _ = node.Run(ctx, "systemctl", "stop", mco.SelfRescueUnit) // This fails if the unit has removed itself.
	return uninstall(ctx, node)
}

// uninstall removes the state first, so that whatever a power cut leaves does nothing.
func uninstall(ctx context.Context, node host.Host) error {
	installed, err := node.Get(unitFile)
	err = errors.Join(err, node.Put(stateFile, nil), os.RemoveAll(filepath.Join(node.Root, mco.SelfRescueDir)), node.Put(unitLink, nil), node.Put(unitFile, nil))
	if err == nil && installed != nil {
		_, err = node.Run(ctx, "systemctl", "daemon-reload")
	}
	return err
}
