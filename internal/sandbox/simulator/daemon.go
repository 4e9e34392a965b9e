package simulator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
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

// process is what a daemon has in memory, and forgets when it starts anew.
type process struct {
	// status is that of the machine when the process started.
	status MachineStatus
	// starting is set until the process has first reported Done.
	starting bool
	phase    phase
	update
	// failures counts the tries in a row that have failed for the same reason. The last saw the Node at failedVersion.
	failures      int
	failedVersion string
	// retryAt is zero once only a change makes the daemon try again.
	retryAt time.Time
}

const (
	// maxRetries lets a simulated machine come to rest, where the real daemon would try for ever.
	maxRetries = 3
	// pollMachine is how often the daemon looks at a real machine, and minRetry how soon it tries a failed update there again.
	pollMachine = 200 * time.Millisecond
	minRetry    = time.Second
)

func (d daemon) Notice(change actor.Change, wake actor.Wake) {
	if node, ok := change.Object().(*corev1.Node); ok {
		wake(node.Name, d.options.Delays.React)
	}
	// The real daemon finds out about these at its node's next heartbeat.
	config, isConfig := change.Object().(*mcfgv1.MachineConfig)
	before, after, isPool := actor.As[*mcfgv1.MachineConfigPool](change)
	if isConfig && machineconfig.IsRendered(config.Name) || isPool && reselects(before, after) {
		for name, host := range d.hosts {
			if isPool || change.After == nil || host.failures > 0 {
				host.failedVersion = ""
				wake(name, d.options.Delays.React)
			}
		}
	}
}

func (d daemon) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	node, err := get[corev1.Node](ctx, c, name, shared)
	host := d.hosts[name]
	if err != nil || host == nil || (host.simulated == nil && !d.installed) {
		return noRequeue(client.IgnoreNotFound(err))
	}
	s := daemonStep{Cluster: d.Cluster, host: host, api: c, node: node, now: now}
	before := host.phase
	if err := s.advance(ctx); err != nil {
		return noRequeue(err)
	}
	next := now.Add(pollMachine)
	if host.simulated != nil {
		next, err = s.runKubelet(ctx)
	}
	if host.phase != before {
		return now.Add(d.options.Delays.React), err
	}
	for _, due := range []time.Time{host.retryAt, host.bootEnds, host.drainDeadline} {
		if due.After(now) && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next, err
}

// daemonStep is one step of one daemon. Its process changes phase only once the API server has taken the write.
type daemonStep struct {
	*Cluster
	*host
	api  client.Client
	node *corev1.Node
	now  time.Time
}

func (s daemonStep) writer() writer { return s.writerOf(s.host) }

func (s daemonStep) advance(ctx context.Context) error {
	if runs, err := s.followMachine(ctx); !runs {
		return err
	}
	switch s.phase {
	case idle:
		return s.sync(ctx)
	case draining:
		return s.awaitDrain(ctx)
	case writing:
		return s.write(ctx)
	case finishing:
		return s.finish(ctx)
	case uncordoning:
		return s.awaitUncordon(ctx)
	case rebooting:
	}
	return nil
}

// followMachine reports whether the daemon runs, and starts it anew after a boot or a kill.
func (s daemonStep) followMachine(ctx context.Context) (runs bool, err error) {
	if err := s.bootSimulated(); err != nil {
		return false, err
	}
	status := s.machine.Status(ctx)
	rebooted := status.BootID != s.status.BootID
	if status.DaemonID == "" || (s.phase == rebooting && !rebooted) {
		return false, nil
	}
	if rebooted && s.phase != rebooting && s.status.BootID != "" {
		s.reboots++ // The daemon did not ask for this reboot, so it has not counted it.
	}
	if status != s.status {
		s.process = process{status: status, starting: true}
	}
	return true, nil
}

// sync decides whether there is anything to do. Only a daemon that has just started does so while a drain is pending.
func (s daemonStep) sync(ctx context.Context) error {
	waitsToRetry := s.node.ResourceVersion == s.failedVersion && (s.retryAt.IsZero() || s.now.Before(s.retryAt))
	if waitsToRetry || (drainIsPending(s.node) && !s.starting) {
		return nil
	}
	if pools := s.pools.membership.CustomPools(s.node); len(pools) > 1 {
		return s.degrade(ctx, machineconfig.Degraded, fmt.Sprintf("node %s belongs to %d custom roles", s.node.Name, len(pools)))
	}
	desired, errDesired := get[mcfgv1.MachineConfig](ctx, s.api, s.node.Annotations[machineconfig.DesiredConfig], shared)
	current, errCurrent := get[mcfgv1.MachineConfig](ctx, s.api, s.node.Annotations[machineconfig.CurrentConfig], shared)
	if err := cmp.Or(errDesired, errCurrent); apierrors.IsNotFound(err) {
		return s.degrade(ctx, machineconfig.Degraded, "missing MachineConfig: "+err.Error())
	} else if err != nil {
		return err
	}
	current, desired = withImage(current, machineconfig.Current(s.node).Image), withImage(desired, machineconfig.Desired(s.node).Image)
	if s.simulated != nil && !s.touched && s.rests(desired) {
		return nil
	}
	return s.compareDisk(ctx, current, desired)
}

func (s daemonStep) rests(desired *mcfgv1.MachineConfig) bool {
	return isDone(s.node) && targetIn(s.onDisk) == targetIn(desired) && !s.starting
}

// compareDisk believes the disk over the annotation. If the disk differs from its own config, desiredConfig has no effect.
func (s daemonStep) compareDisk(ctx context.Context, current, desired *mcfgv1.MachineConfig) error {
	writer := s.writer()
	if writer.disk != noDisk {
		onDisk, err := writer.loadCurrent(current)
		if err != nil {
			return s.degrade(ctx, machineconfig.Degraded, err.Error())
		}
		s.onDisk = onDisk
	}
	if s.rests(desired) {
		return s.monitorDrift(ctx)
	}
	if writer.has(forceFile) {
		return s.prepare(ctx, desired, true)
	}
	if err := writer.validate(ctx, s.onDisk); err != nil {
		return s.degrade(ctx, machineconfig.Degraded, err.Error())
	}
	if s.starting && targetIn(s.onDisk) == targetIn(desired) {
		s.phase = finishing
		return nil
	}
	return s.prepare(ctx, desired, false)
}

// monitorDrift stands for the daemon's watch on the files of its config. Kernel arguments are not watched.
func (s daemonStep) monitorDrift(ctx context.Context) error {
	if err := s.writer().validateFiles(s.onDisk); err != nil {
		return s.degrade(ctx, machineconfig.Degraded, err.Error())
	}
	s.touched = false
	return nil
}

// degrade gives the update up. A new reason is a write to the Node, on which the daemon tries again at once,
// so that the error of the validation soon replaces that of a write which has changed a file of the old config.
func (s daemonStep) degrade(ctx context.Context, state, reason string) error {
	reason = fmt.Sprintf("%.2000s", reason)
	if reason != s.node.Annotations[machineconfig.Reason] {
		s.failures = 0
	}
	version := s.node.ResourceVersion
	if err := s.annotate(ctx, machineconfig.State, state, machineconfig.Reason, reason); err != nil {
		return err
	}
	s.process = process{status: s.status, starting: s.starting, failures: s.failures + 1, failedVersion: version, retryAt: s.now.Add(s.options.Delays.Retry)}
	if s.simulated == nil {
		s.retryAt = s.now.Add(max(s.options.Delays.Retry, minRetry))
	} else if s.failures > maxRetries {
		s.retryAt = time.Time{}
	}
	return nil
}

// annotate takes keys and values in turn.
func (s daemonStep) annotate(ctx context.Context, pairs ...string) error {
	return edit(ctx, s.api, s.node, func(node *corev1.Node) {
		for pair := range slices.Chunk(pairs, 2) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, pair[0], pair[1])
		}
	})
}
