package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// patience is how long a rollout stands still before the database's owner gives way. It is longer than the target for a wait,
// or that target could not be missed.
const patience = 90 * time.Second

// tally is what one rollout cost. Its times count only while a node that has not started could be drained.
type tally struct {
	evictions, taints, updatedWhileBlocked count
	// stuck is the time in which the database's budget held up a drain, and free the time in which a place within maxUnavailable was unused.
	stuck, free seconds
	// longestWait is the longest time of either kind in which no node started.
	longestWait seconds
}

// observer is an actor that keeps the tally of a rollout, and plays the database's owner. It shares no logic with Perch's choice of nodes.
type observer struct {
	scenario
	tally
	// from is what the workers run at first. It is empty once the rollout has ended.
	from machineconfig.Target
	// last is what the step before saw, at seenAt.
	last               progress
	seenAt, progressAt time.Time
	wait               seconds
	ended              chan error
}

// progress counts the workers by how far they are.
type progress struct {
	// drainable counts those of the pending nodes on which no pod's budget is used up, or needed by a node under way.
	pending, drainable int
	// stuck counts those of the nodes under way whose drain the database's owner blocks.
	underWay, stuck int
	updated         int
	// blocked counts the nodes that the database's owner blocks, whether they have started or not.
	blocked int
}

func newObserver(s scenario, from machineconfig.Target) *observer {
	return &observer{scenario: s, from: from, progressAt: time.Now(), ended: make(chan error, 1)}
}

// await returns once every worker is updated, or the rollout has stood still for too long.
func (o *observer) await(ctx context.Context) error {
	select {
	case err := <-o.ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o *observer) end(err error) {
	o.from = machineconfig.Target{}
	o.ended <- err
}

func (o *observer) Notice(change actor.Change, wake actor.Wake) {
	if o.from.Config == "" {
		return
	}
	if pod, ok := change.Before.(*corev1.Pod); ok && pod.Labels[appLabel] != "" && pod.DeletionTimestamp == nil &&
		(change.After == nil || change.After.GetDeletionTimestamp() != nil) {
		o.evictions++
	}
	if before, after, _ := actor.As[*corev1.Node](change); before != nil && after != nil && !isAvoided(before) && isAvoided(after) {
		o.taints++
	}
	wake("", 50*time.Millisecond)
}

// isAvoided reports whether a node has a taint that steers pods away, be it Perch's or the MCO's.
func isAvoided(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectPreferNoSchedule })
}

func (o *observer) Step(ctx context.Context, c client.Client, _ string, now time.Time) (next time.Time, err error) {
	if o.from.Config == "" {
		return next, nil
	}
	seen, err := o.look(ctx, c)
	if err != nil {
		return next, err
	}
	o.record(seen, now)
	switch stalled := now.Sub(o.progressAt); {
	case seen.pending+seen.underWay == 0:
		o.end(nil)
	case stalled > waitTimeout:
		o.end(fmt.Errorf("no node has started or finished for %s: %+v", waitTimeout, seen))
	case seen.blocked > 0 && (stalled > patience && seen.stuck == seen.underWay || seen.stuck > 0 && seen.pending+seen.underWay == seen.blocked):
		o.updatedWhileBlocked = count(seen.updated)
		err = allowDisruption(ctx, c)
	}
	return now.Add(time.Second), err
}

// record adds the time since the step before to the tally.
func (o *observer) record(seen progress, now time.Time) {
	// Until the first node is updated, Perch keeps the other places free on purpose: that node is the canary.
	last, passed := o.last, seconds(now.Sub(o.seenAt))
	stuck, free := last.drainable > 0 && last.stuck > 0, last.drainable > 0 && last.underWay < o.maxUnavailable && last.updated > 0
	if stuck {
		o.stuck += passed
	}
	if free {
		o.free += passed
	}
	if stuck || free {
		o.wait += passed
		o.longestWait = max(o.longestWait, o.wait)
	}
	if seen.pending != last.pending {
		o.wait = 0
	}
	if seen.pending != last.pending || seen.updated != last.updated {
		o.progressAt = now
	}
	o.last, o.seenAt = seen, now
}

func (o *observer) look(ctx context.Context, c client.Client) (seen progress, err error) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	var budgets policyv1.PodDisruptionBudgetList
	err = errors.Join(
		c.List(ctx, &nodes, shared, client.HasLabels{machineconfig.NodeRolePrefix + machineconfig.Worker}),
		c.List(ctx, &pods, shared, client.HasLabels{appLabel}), c.List(ctx, &budgets, shared, client.InNamespace(simulator.WorkloadNamespace)))
	pending, underWay := sets.New[string](), sets.New[string]()
	for i := range nodes.Items {
		switch node := &nodes.Items[i]; {
		case machineconfig.Desired(node).SameContent(o.from):
			pending.Insert(node.Name)
		case machineconfig.Current(node).SameContent(o.from) || node.Spec.Unschedulable:
			underWay.Insert(node.Name)
		default:
			seen.updated++
		}
	}
	drainable, blocked := pending, sets.New[string]()
	for _, budget := range budgets.Items {
		hosts := hostsOf(pods.Items, budget.Name)
		// No budget here allows more than one disruption, so a node under way that has one of its pods needs all of it.
		if budget.Status.DisruptionsAllowed == 0 || hosts.Intersection(underWay).Len() > 0 {
			drainable = drainable.Difference(hosts)
		}
		if budget.Spec.MaxUnavailable.IntVal == 0 {
			blocked = hosts
		}
	}
	seen.pending, seen.drainable, seen.blocked = pending.Len(), drainable.Len(), blocked.Len()
	seen.underWay, seen.stuck = underWay.Len(), underWay.Intersection(blocked).Len()
	return seen, err
}

// hostsOf returns the nodes that run a ReplicaSet's pods.
func hostsOf(pods []corev1.Pod, app string) sets.Set[string] {
	hosts := sets.New[string]()
	for i := range pods {
		if pod := &pods[i]; pod.Labels[appLabel] == app && pod.DeletionTimestamp == nil {
			hosts.Insert(pod.Spec.NodeName)
		}
	}
	return hosts
}

// allowDisruption lets one of the database's pods be evicted at a time.
func allowDisruption(ctx context.Context, c client.Client) error {
	budget := &policyv1.PodDisruptionBudget{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: simulator.WorkloadNamespace, Name: database}, budget); err != nil {
		return err
	}
	budget.Spec.MaxUnavailable = new(intstr.FromInt32(1))
	return c.Update(ctx, budget)
}
