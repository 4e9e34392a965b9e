package simulator

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/actor"
)

// nodeController points a pool's nodes at its target, unless it is paused, and reports the pool's status.
type nodeController struct{ *Cluster }

func (n nodeController) Notice(change actor.Change, wake actor.Wake) {
	if before, after, ok := actor.As[*mcfgv1.MachineConfigPool](change); ok {
		wake(change.Object().GetName(), n.options.Delays.Target)
		if reselects(before, after) {
			n.pools.wakeAll(wake, n.options.Delays.Target)
		}
	}
	if osConfig, ok := change.Object().(*mcfgv1.MachineOSConfig); ok {
		wake(osConfig.Spec.MachineConfigPool.Name, n.options.Delays.Target)
	}
	before, after, _ := actor.As[*corev1.Node](change)
	for _, node := range []*corev1.Node{before, after} {
		if node != nil {
			wake(n.pools.membership.Pool(node), n.options.Delays.Target)
		}
	}
}

func (n nodeController) Step(ctx context.Context, c client.Client, name string, now time.Time) (time.Time, error) {
	pool, err := get[mcfgv1.MachineConfigPool](ctx, c, name, shared)
	if err != nil || pool.Spec.Configuration.Name == "" || isEmpty(pool.Spec.NodeSelector) {
		return noRequeue(client.IgnoreNotFound(err))
	}
	var list corev1.NodeList
	if err := c.List(ctx, &list, shared); err != nil {
		return noRequeue(err)
	}
	nodes := slices.DeleteFunc(pointers(list.Items), func(node *corev1.Node) bool { return n.pools.membership.Pool(node) != name })
	target, ready := n.targetOf(ctx, c, pool)
	if ready && !pool.Spec.Paused && pool.DeletionTimestamp == nil {
		if err := n.target(ctx, c, pool, target, nodes); err != nil {
			return noRequeue(err)
		}
	}
	return noRequeue(editStatus(ctx, c, pool, func(pool *mcfgv1.MachineConfigPool) { setPoolStatus(pool, target, nodes, now) }))
}

func (n nodeController) target(ctx context.Context, c client.Client, pool *mcfgv1.MachineConfigPool, target machineconfig.Target, nodes []*corev1.Node) error {
	chosen := candidates(pool, target, nodes)
	for _, node := range nodes {
		isChosen := slices.Contains(chosen, node)
		// The MCO sets its taints before it chooses, so a chosen node keeps the taint until the next step.
		waits := machineconfig.Desired(node) != target
		if !isChosen && waits == hasTaint(node, updateTaint) {
			continue
		}
		err := edit(ctx, c, node, func(node *corev1.Node) {
			setTaint(node, corev1.Taint{Key: updateTaint, Effect: corev1.TaintEffectPreferNoSchedule}, waits)
			if isChosen && !n.labelForBootPool(node, pool) {
				target.SetDesired(node.Annotations)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// labelForBootPool gives a worker that booted into a custom pool the label of that pool. It does so once for each node.
func (n nodeController) labelForBootPool(node *corev1.Node, pool *mcfgv1.MachineConfigPool) bool {
	first := node.Annotations[firstConfigAnnotation]
	if _, done := node.Annotations[poolLabelsAnnotation]; done || pool.Name != machineconfig.Worker {
		return false
	}
	home := n.pools.byName[machineconfig.RenderedFor(first)]
	if home == nil || machineconfig.IsBuiltIn(home.Name) || home.Spec.NodeSelector == nil {
		return false
	}
	maps.Copy(node.Labels, home.Spec.NodeSelector.MatchLabels)
	node.Annotations[poolLabelsAnnotation] = ""
	return true
}

// candidates returns the nodes to start now. One that is cordoned or NotReady
// is never among them, and still takes up one of the pool's places.
func candidates(pool *mcfgv1.MachineConfigPool, target machineconfig.Target, nodes []*corev1.Node) []*corev1.Node {
	limit, _ := intstr.GetScaledValueFromIntOrPercent(pool.Spec.MaxUnavailable, len(nodes), false)
	capacity := max(limit, 1)
	var waiting []*corev1.Node
	for _, node := range nodes {
		if isUnavailable(node) {
			capacity--
		}
		targeted := machineconfig.Desired(node) == target
		if targeted && isFailing(node) {
			capacity--
		}
		if !targeted && isHealthy(node) {
			waiting = append(waiting, node)
		}
	}
	if capacity <= 0 {
		return nil
	}
	const unzoned = "~" // sorts after every label value
	slices.SortStableFunc(waiting, func(a, b *corev1.Node) int {
		return cmp.Or(
			cmp.Compare(cmp.Or(a.Labels[corev1.LabelTopologyZone], unzoned), cmp.Or(b.Labels[corev1.LabelTopologyZone], unzoned)),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	return waiting[:min(capacity, len(waiting))]
}

const updateTaint = "UpdateInProgress"

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func setTaint(node *corev1.Node, taint corev1.Taint, present bool) {
	if !present {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taint.Key })
	} else if !hasTaint(node, taint.Key) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}
