//go:build linux

package nodes

import (
	"context"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runClock lets Perch's clock run while every machine is up. So no boot is too slow for Perch, however busy this machine
// is, and a test that wants a timeout steps the clock itself.
func (c *cluster) runClock(t *testing.T) {
	const tick = 250 * time.Millisecond
	wait.UntilWithContext(t.Context(), func(context.Context) {
		for _, m := range c.machines {
			if !isUp(m) {
				return
			}
		}
		if !c.clockStopped.Load() {
			c.Clock.Step(tick)
		}
	}, tick)
}

// monitorLeases does the part of the node lifecycle controller: a node whose kubelet has gone silent is no longer Ready.
func (c *cluster) monitorLeases(t *testing.T) {
	const gracePeriod = 20 * time.Second
	unknown := client.RawPatch(types.StrategicMergePatchType,
		[]byte(`{"status": {"conditions": [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}]}}`))
	wait.UntilWithContext(t.Context(), func(ctx context.Context) {
		for name := range c.machines {
			var lease coordinationv1.Lease
			err := c.Client.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: name}, &lease)
			if err == nil && time.Since(lease.Spec.RenewTime.Time) > gracePeriod {
				node := &corev1.Node{}
				node.Name = name
				err = c.Client.Status().Patch(ctx, node, unknown)
			}
			if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
				t.Errorf("monitoring the lease of %s: %v", name, err)
			}
		}
	}, time.Second)
}
