package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// underGuard measures a rollout to guarded workers, and then a change by others, which never settles and so moves no node.
func (r *testbed) underGuard(ctx context.Context, of repo, size string) error {
	if err := r.setGuard(ctx, `{"pools":["worker"],"settle":"1h"}`, (*v1alpha1.GuardedPool).IsInForce); err != nil {
		return err
	}
	cost, err := r.scaleCost(ctx, of, "KUBE_FEATURE_WatchListClient=true")
	if err != nil {
		return err
	}
	check(&r.report, "Peak resident memory under a guard"+size, cost.peak.together, scaleMemory, "")
	check(&r.report, "Slowest reaction under a guard"+size, slices.Max(cost.reaction), seconds(time.Second), cost.reaction.String())

	foreign := &mcfgv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{Name: "90-foreign", Labels: map[string]string{machineconfig.RoleLabel: machineconfig.Worker}},
		Spec:       mcfgv1.MachineConfigSpec{KernelArguments: []string{"foreign"}},
	}
	if err := r.Client.Create(ctx, foreign); err != nil {
		return err
	}
	if err := r.awaitGuard(ctx, (*v1alpha1.GuardedPool).HasPending); err != nil {
		return err
	}
	return errors.Join(
		r.noteCommand(ctx, "plan --pending"+size, "plan", "--pending", "--kubeconfig", r.Kubeconfig),
		r.Client.Delete(ctx, foreign),
		r.setGuard(ctx, "null", func(guard *v1alpha1.GuardedPool) bool { return guard == nil }))
}

func (r *testbed) setGuard(ctx context.Context, guard string, done func(*v1alpha1.GuardedPool) bool) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"guard":%s}}`, guard))
	if err := r.Client.Patch(ctx, &v1alpha1.Rollout{ObjectMeta: own()}, patch); err != nil {
		return err
	}
	return r.awaitGuard(ctx, done)
}

func (r *testbed) awaitGuard(ctx context.Context, holds func(*v1alpha1.GuardedPool) bool) error {
	return r.awaitStatus(ctx, func(status v1alpha1.RolloutStatus) bool { return holds(status.GuardedPool(machineconfig.Worker)) })
}
