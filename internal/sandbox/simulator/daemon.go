package simulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// daemon takes each node to its desiredConfig, whoever set that, and whether or not the pool is paused.
type daemon struct{ *Cluster }

// phase is where a daemon is in an update.
type phase int

const (
	idle phase = iota
	draining
	writing
	rebooting
	finishing
	uncordoning
)

func (d daemon) Notice(change actor.Change, wake actor.Wake) {
	if node, ok := change.Object().(*corev1.Node); ok {
		wake(node.Name, d.options.Delays.React)
	}
	// The real daemon finds out about these at its node's next heartbeat.
	if config, ok := change.Object().(*mcfgv1.MachineConfig); ok && machineconfig.IsRendered(config.Name) {
		for name, host := range d.hosts {
			if change.After == nil || host.degraded {
				wake(name, d.options.Delays.React)
			}
		}
	}
	if before, after, ok := actor.As[*mcfgv1.MachineConfigPool](change); ok && reselects(before, after) {
		for name := range d.hosts {
			wake(name, d.options.Delays.React)
		}
	}
}

func (d daemon) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	node, err := get[corev1.Node](ctx, c, name, shared)
	host := d.hosts[name]
	if err != nil || host == nil || (host.simulated == nil && !d.installed) {
		return noRequeue(client.IgnoreNotFound(err))
	}
	u := update{Cluster: d.Cluster, host: host, api: c, node: node, now: now}
	before := host.phase
	if err := u.advance(ctx); err != nil {
		return noRequeue(err)
	}
	next, err := u.reportHealth(ctx)
	// A failed update does not start the next try by itself.
	if host.phase != before && (host.phase != idle || before == finishing) {
		return now.Add(d.options.Delays.React), err
	}
	if host.deadline.After(now) && (next.IsZero() || host.deadline.Before(next)) {
		next = host.deadline
	}
	return next, err
}

// update is one step of one daemon. Its host changes phase only once the API server has taken the write.
type update struct {
	*Cluster
	*host
	api  client.Client
	node *corev1.Node
	now  time.Time
}

func (u update) advance(ctx context.Context) error {
	if u.phase != rebooting && u.machine.Status(ctx).DaemonID == "" {
		return nil
	}
	switch u.phase {
	case idle:
		return u.begin(ctx)
	case draining:
		return u.awaitDrain(ctx)
	case writing:
		return u.write(ctx)
	case rebooting:
		return u.awaitBoot(ctx)
	case finishing:
		return u.finish(ctx)
	case uncordoning:
		return u.awaitUncordon(ctx)
	}
	return nil
}

func (u update) begin(ctx context.Context) error {
	if drainIsPending(u.node) {
		return nil
	}
	if pools := u.pools.membership.CustomPools(u.node); len(pools) > 1 {
		return u.degrade(ctx, machineconfig.Degraded, fmt.Sprintf("node %s belongs to %d custom roles", u.node.Name, len(pools)))
	}
	desired, errDesired := get[mcfgv1.MachineConfig](ctx, u.api, u.node.Annotations[machineconfig.DesiredConfig], shared)
	_, errCurrent := get[mcfgv1.MachineConfig](ctx, u.api, u.node.Annotations[machineconfig.CurrentConfig], shared)
	if err := cmp.Or(errDesired, errCurrent); apierrors.IsNotFound(err) {
		return u.degrade(ctx, machineconfig.Degraded, "missing MachineConfig: "+err.Error())
	} else if err != nil || (isDone(u.node) && u.onDisk.Name == desired.Name) {
		return err
	}
	// A node that is Degraded says so until it is Done, even while it works on a rescue.
	if !isDegraded(u.node) {
		if err := u.annotate(ctx, machineconfig.State, machineconfig.Working); err != nil {
			return err
		}
	}
	return u.prepare(ctx, desired)
}

func (u update) prepare(ctx context.Context, desired *mcfgv1.MachineConfig) error {
	settings, err := get[operatorv1.MachineConfiguration](ctx, u.api, singleton, shared)
	if err != nil {
		return err
	}
	policy := settings.Status.NodeDisruptionPolicyStatus.ClusterPolicies
	if !u.Release().Has(release.HasDisruptionPolicies) {
		policy = mco.DisruptionPolicy(u.Release(), settings.Spec.NodeDisruptionPolicy)
	}
	change, err := u.options.Memo.disrupt(u.onDisk.Spec, desired.Spec, policy)
	switch {
	case err != nil:
		return u.degrade(ctx, machineconfig.Degraded, err.Error())
	case change.Disruption == v1alpha1.DisruptionIrreconcilable:
		return u.degrade(ctx, machineconfig.Unreconcilable, fmt.Sprintf("can't reconcile config %s with %s: %s", u.onDisk.Name, desired.Name, change.Cause))
	case u.hasFault(u.node, desired, DegradedBeforeDrain):
		return u.degrade(ctx, machineconfig.Degraded, "simulated failure to prepare "+desired.Name)
	}
	u.target, u.targetReboots = desired, change.Disruption == v1alpha1.DisruptionReboot
	if !change.Drains || u.options.Topology.isSingleNode() {
		u.phase = writing
		return nil
	}
	if err := u.annotate(ctx, machineconfig.DesiredDrain, "drain-"+desired.Name); err != nil {
		return err
	}
	u.phase, u.deadline = draining, u.now.Add(u.options.Delays.DrainLimit)
	return nil
}

// awaitDrain does not look at desiredConfig, because a drain cannot be cancelled.
func (u update) awaitDrain(ctx context.Context) error {
	if !drainIsPending(u.node) {
		u.phase, u.deadline = writing, time.Time{}
	} else if !u.now.Before(u.deadline) {
		return u.degrade(ctx, machineconfig.Degraded, fmt.Sprintf("failed to drain node: %s after 1 hour", u.node.Name))
	}
	return nil
}

func (u update) write(ctx context.Context) error {
	if u.hasFault(u.node, u.target, DegradedAfterDrain) {
		return u.degrade(ctx, machineconfig.Degraded, "simulated failure to write "+u.target.Name)
	}
	disk := disk{u.machine.Root(), u.options.Memo}
	if err := errors.Join(disk.write(u.onDisk, u.target), u.machine.SetKernelArguments(ctx, u.target.Spec.KernelArguments)); err != nil {
		// As in the MCO, an error before the reboot undoes the writes.
		return u.degrade(ctx, machineconfig.Degraded, errors.Join(err, disk.write(u.target, u.onDisk)).Error())
	}
	u.onDisk, u.phase = u.target, finishing
	if u.targetReboots {
		u.reboots++
		u.phase, u.deadline = rebooting, u.now.Add(u.options.Delays.Reboot)
		u.bootID = u.machine.Status(ctx).BootID
		return u.machine.Boot(ctx)
	}
	return nil
}

func (u update) awaitBoot(ctx context.Context) error {
	if u.simulated != nil && !u.now.Before(u.deadline) && !u.hasFault(u.node, u.onDisk, NeverReturns) {
		if err := u.simulated.comeUp(); err != nil {
			return err
		}
	}
	if status := u.machine.Status(ctx); status.DaemonID == "" || status.BootID == u.bootID {
		return nil
	}
	u.boots++
	u.restarts++
	u.phase, u.podStarts = finishing, u.now.Add(u.options.Delays.PodStart)
	return nil
}

// finish asks to be uncordoned, even if it never drained. If desiredConfig has
// changed meanwhile, the next update starts at once, and the node stays cordoned.
func (u update) finish(ctx context.Context) error {
	if u.node.Annotations[machineconfig.DesiredConfig] != u.onDisk.Name {
		u.phase = idle
		return nil
	}
	if err := u.annotate(ctx, machineconfig.DesiredDrain, "uncordon-"+u.onDisk.Name); err != nil {
		return err
	}
	u.phase = uncordoning
	return nil
}

func (u update) awaitUncordon(ctx context.Context) error {
	if drainIsPending(u.node) {
		return nil
	}
	if err := u.annotate(ctx, machineconfig.CurrentConfig, u.onDisk.Name, machineconfig.State, machineconfig.Done, machineconfig.Reason, ""); err != nil {
		return err
	}
	u.phase, u.degraded = idle, false
	return nil
}

// degrade gives up until something changes, where the real daemon would try again and again.
func (u update) degrade(ctx context.Context, state, reason string) error {
	if err := u.annotate(ctx, machineconfig.State, state, machineconfig.Reason, reason); err != nil {
		return err
	}
	u.phase, u.deadline, u.degraded = idle, time.Time{}, true
	return nil
}

// annotate takes keys and values in turn.
func (u update) annotate(ctx context.Context, pairs ...string) error {
	return edit(ctx, u.api, u.node, func(node *corev1.Node) {
		for pair := range slices.Chunk(pairs, 2) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, pair[0], pair[1])
		}
	})
}
