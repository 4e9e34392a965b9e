package audit

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

type node struct {
	*corev1.Node
	pool              string
	podDown, crashing bool
	// crashed is when its pod last was crashing.
	crashed time.Time
	// arrived is when it first ran its present hash well.
	arrived time.Time
	// unverified is set from a send to other bytes until it runs them well.
	unverified bool
	// ran holds each hash that it has been on.
	ran map[string]bool
	// wasUnhealthy is set when it has been unhealthy, or suspected of degrading an operator, since it was last sent.
	wasUnhealthy bool
	// seenUnhealthy is set when Perch has had the chance to see it unhealthy, until it is well again.
	seenUnhealthy bool
	// canaryOf names the pool for which Perch has risked it.
	canaryOf string
	// extra is set when it got a candidate by joining, or through a person's doing. That makes it one more canary.
	extra bool
	// excused is set when its pod was crashing on good content already.
	excused bool
	// sent is set once Perch has moved it. Before, it may have joined with any config.
	sent bool
	// joined is set when it is younger than the first Rollout.
	joined bool
	// unplanned is set when it joined during the run under way, whose plan therefore does not know it.
	unplanned bool
	// wasOut is set once it has been skipped or out of service, until it has its pool's config again.
	wasOut bool
	// skipChanged is when its skip label last came or went.
	skipChanged time.Time
	// skippedSinceSend is set if it has had that label at any time since it was last sent to other bytes.
	skippedSinceSend bool
	// fell is when it last went out of service.
	fell time.Time
	// doomed is set when it joined with a flaw that had become good, because no node was there to try it.
	doomed bool
	// reboots is how many its sends have been granted, and it has not made yet.
	reboots int
	// advancedTo is the config with which it got the change of the run under way, if it has.
	advancedTo string
	// displaced is set when joining, a person's edit or an upgrade has left it on bytes that it may have to give up.
	displaced bool
	// left holds the configs that it has been sent away from, and unattended those of them that Perch did not see off.
	left, unattended map[string]bool
	// drainCalledBack is set while it keeps the cordon of a drain that its daemon no longer asks for.
	drainCalledBack bool
}

func (n *node) current() string { return n.Annotations[machineconfig.CurrentConfig] }
func (n *node) desired() string { return n.Annotations[machineconfig.DesiredConfig] }

func (n *node) ready() corev1.ConditionStatus {
	i := slices.IndexFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	if i < 0 {
		return corev1.ConditionUnknown
	}
	return n.Status.Conditions[i].Status
}

func (n *node) degraded() bool {
	return n.Annotations[machineconfig.State] == machineconfig.Degraded || n.Annotations[machineconfig.State] == machineconfig.Unreconcilable
}

func (n *node) updating() bool {
	return machineconfig.Hash(n.current()) != machineconfig.Hash(n.desired())
}

func (n *node) up() bool { return !n.updating() && !n.degraded() && n.ready() == corev1.ConditionTrue }

func (n *node) inService() bool { return n.up() && !n.Spec.Unschedulable }

func (n *node) runsWell() bool { return n.up() && (!n.podDown || n.excused) }

func (a *Auditor) poolOf(n *corev1.Node) string {
	if playground, ok := n.Labels[v1alpha1.PlaygroundLabel]; ok {
		return strings.TrimPrefix(playground, playgroundPrefix)
	}
	return a.membership.Pool(n)
}

func (a *Auditor) seeNode(w Write) (err error) {
	before, after := sides[*corev1.Node](w)
	if after == nil {
		a.noteDeleted(a.nodes[before.Name])
		delete(a.nodes, before.Name)
		return nil
	}
	if before == nil {
		a.seeJoin(after)
	}
	n := a.nodes[after.Name]
	n.pool = a.poolOf(after)
	if to := after.Annotations[machineconfig.DesiredConfig]; machineconfig.Hash(to) != machineconfig.Hash(n.desired()) {
		a.noteTurn(n.pool, w)
		n.noteDeparture(w)
		a.grantReboot(n, to, w)
		err = a.checkSend(n, to, w)
		if a.isGood(n.current(), a.pools[n.pool]) {
			// Perch may have looked at the pod just before it recovered.
			n.excused = n.crashing || n.crashed.Equal(a.now)
		}
		n.arrived, n.wasUnhealthy, n.skippedSinceSend = time.Time{}, false, false
		n.unverified = n.unverified || !a.sameBytes(n.desired(), to)
	}
	// Labels and taints are part of a change too.
	if w.By == Perch && after.Annotations[v1alpha1.NodeRulesAnnotation] != n.Annotations[v1alpha1.NodeRulesAnnotation] {
		a.noteRelabelled(a.rollout(w.For), n, after)
	}
	err = errors.Join(err, n.checkBoot(after), n.checkUncordon(after, w))
	n.noteSkip(after, a.now)
	served := n.inService()
	if n.Node = after; served && !n.inService() && !n.updating() {
		n.fell = a.now
	}
	a.noteOut(n)
	n.ran[machineconfig.Hash(n.current())] = true
	a.examine(n)
	return err
}

func (a *Auditor) seeJoin(joined *corev1.Node) {
	n := &node{Node: joined, pool: a.poolOf(joined), ran: map[string]bool{}, left: map[string]bool{}, unattended: map[string]bool{}}
	a.nodes[joined.Name] = n
	n.joined = len(a.rollouts) > 0
	if pool := a.pools[n.pool]; pool != nil {
		content := a.contentOf(n.current())
		n.extra = pool.rollout.Status.Run != nil && content != pool.last
		n.displaced = n.joined && !a.sameBytes(n.current(), pool.lastConfig)
		n.unplanned = pool.rollout.Status.Run != nil
		n.doomed = pool.everGood[content] && content.breaks()
	}
}

func (a *Auditor) seePod(w Write) {
	_, pod := sides[*corev1.Pod](w)
	if pod == nil || len(pod.Status.ContainerStatuses) == 0 || len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind != "DaemonSet" {
		return
	}
	if n := a.nodes[pod.Spec.NodeName]; n != nil {
		container := pod.Status.ContainerStatuses[0]
		if n.crashing {
			n.crashed = a.now
		}
		n.podDown, n.crashing = !container.Ready, container.State.Waiting != nil
		n.wasUnhealthy = n.wasUnhealthy || n.crashing
		a.examine(n)
	}
}

func (a *Auditor) examine(n *node) {
	// Unknown is what a reboot looks like.
	n.wasUnhealthy = n.wasUnhealthy || n.degraded() || n.ready() == corev1.ConditionFalse
	n.seenUnhealthy = n.seenUnhealthy && !n.runsWell() && !n.updating()
	if n.arrived.IsZero() && n.runsWell() {
		n.arrived, n.unverified = a.now, false
	}
}
