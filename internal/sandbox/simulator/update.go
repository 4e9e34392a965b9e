package simulator

import (
	"context"
	"errors"
	"fmt"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// update is what a daemon has set out to do.
type update struct {
	target *mcfgv1.MachineConfig
	policy policy
	// forced is set if the daemon found the force file.
	forced, needsReboot bool
	// drainDeadline is when the daemon stops waiting for the drain.
	drainDeadline time.Time
}

// prepare decides what an update takes, and asks for the drain. The force file always costs a drain and a reboot.
func (s daemonStep) prepare(ctx context.Context, desired *mcfgv1.MachineConfig, forced bool) error {
	// A node that is Degraded says so until it is Done, even while it works on a rescue.
	if !isDegraded(s.node) {
		if err := s.annotate(ctx, machineconfig.State, machineconfig.Working); err != nil {
			return err
		}
	}
	settings, err := get[operatorv1.MachineConfiguration](ctx, s.api, singleton, shared)
	if err != nil {
		return err
	}
	policy := settings.Status.NodeDisruptionPolicyStatus.ClusterPolicies
	if !s.Release().Has(release.HasDisruptionPolicies) {
		policy = mco.DisruptionPolicy(s.Release(), settings.Spec.NodeDisruptionPolicy)
	}
	change, err := s.options.Memo.disrupt(s.onDisk.Spec, desired.Spec, policy)
	switch {
	case err != nil:
		return s.degrade(ctx, machineconfig.Degraded, err.Error())
	case change.Disruption == v1alpha1.DisruptionIrreconcilable:
		return s.degrade(ctx, machineconfig.Unreconcilable, fmt.Sprintf("can't reconcile config %s with %s: %s", s.onDisk.Name, desired.Name, change.Cause))
	case s.hasFault(s.node, desired, DegradedBeforeDrain):
		return s.degrade(ctx, machineconfig.Degraded, "simulated failure to prepare "+desired.Name)
	}
	s.update = update{target: desired, policy: policy, forced: forced, needsReboot: forced || change.Disruption == v1alpha1.DisruptionReboot}
	request, next := "drain-"+desired.Name, writing
	if (forced || change.Drains) && !s.options.Topology.isSingleNode() && s.node.Annotations[machineconfig.LastAppliedDrain] != request {
		if err := s.annotate(ctx, machineconfig.DesiredDrain, request); err != nil {
			return err
		}
		next, s.drainDeadline = draining, s.now.Add(s.options.Delays.DrainLimit)
	}
	if s.phase = next; forced {
		return s.writer().remove(forceFile)
	}
	return nil
}

// awaitDrain does not look at desiredConfig, so only a restart of the daemon calls a drain back.
func (s daemonStep) awaitDrain(ctx context.Context) error {
	if !drainIsPending(s.node) {
		s.phase, s.drainDeadline = writing, time.Time{}
	} else if !s.now.Before(s.drainDeadline) {
		return s.degrade(ctx, machineconfig.Degraded, fmt.Sprintf("failed to drain node: %s after 1 hour", s.node.Name))
	}
	return nil
}

func (s daemonStep) write(ctx context.Context) error {
	if s.hasFault(s.node, s.target, DegradedAfterDrain) {
		return s.degrade(ctx, machineconfig.Degraded, "simulated failure to write "+s.target.Name)
	}
	writer := s.writer()
	if err := writer.apply(ctx, s.onDisk, s.target, s.forced); err != nil {
		return s.degrade(ctx, machineconfig.Degraded, err.Error())
	}
	var err error
	if s.needsReboot {
		err = s.machine.Boot(ctx)
	} else {
		err = writer.runActions(ctx, s.onDisk, s.target, s.policy)
	}
	if err != nil {
		// The files go back, but a service whose restart has failed stays down.
		return s.degrade(ctx, machineconfig.Degraded, errors.Join(err, writer.apply(ctx, s.target, s.onDisk, false)).Error())
	}
	if s.onDisk, s.phase = s.target, finishing; s.needsReboot {
		s.phase = rebooting
		s.reboots++
	}
	return s.bootSimulated()
}

// finish asks to be uncordoned, even if it never drained. If desiredConfig has
// changed meanwhile, the next update starts at once, and the node stays cordoned.
func (s daemonStep) finish(ctx context.Context) error {
	if machineconfig.Desired(s.node) != targetIn(s.onDisk) {
		s.phase = idle
		return nil
	}
	if err := s.annotate(ctx, machineconfig.DesiredDrain, "uncordon-"+s.onDisk.Name); err != nil {
		return err
	}
	s.phase = uncordoning
	return nil
}

// awaitUncordon compares only the two annotations. After a drain that was called back they may be equal
// from the last update, and then the node is Done although nothing has uncordoned it.
func (s daemonStep) awaitUncordon(ctx context.Context) error {
	if drainIsPending(s.node) {
		return nil
	}
	err := edit(ctx, s.api, s.node, func(node *corev1.Node) {
		marks, reached := node.Annotations, targetIn(s.onDisk)
		marks[machineconfig.CurrentConfig], marks[machineconfig.CurrentImage] = reached.Config, reached.Image
		marks[machineconfig.State], marks[machineconfig.Reason] = machineconfig.Done, ""
		if reached.Image == "" {
			delete(marks, machineconfig.CurrentImage)
		}
	})
	if err != nil {
		return err
	}
	s.process = process{status: s.status}
	return nil
}
