package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// rollout takes a change through a playground canary, the probe and six workers, with no soak.
// Perch's share is the time that the MCO alone does not need for such a change.
func (b *bench) rollout(ctx context.Context) error {
	return errors.Join(b.rolloutOf(ctx, repo{20}), b.rolloutOf(ctx, repo{200}))
}

func (b *bench) rolloutOf(ctx context.Context, of repo) error {
	// Drains and reboots last long enough for Perch to note them meanwhile, as on real nodes. The MCO's controllers
	// have no delay, which would count against Perch for the playground's renders, and for it between two nodes.
	delays := simulator.RealDelays().Faster(1e9)
	delays.Drain, delays.Reboot, delays.DrainLimit = 250*time.Millisecond, 250*time.Millisecond, time.Hour
	s := setup{repo: of, canary: v1alpha1.Canary{Soak: "0s"}, cluster: sandbox.Options{Delays: delays}}
	return b.withTestbed(ctx, s, func(r *testbed) error {
		with, err := sample(func(config int) (seconds, error) { return r.rollOut(ctx, r.change(of, config)) })
		if err := errors.Join(err, r.controller.stop(false)); err != nil {
			return err
		}
		without, err := sample(func(config int) (seconds, error) { return r.rollOutByHand(ctx, config) })
		if err != nil {
			return err
		}
		r.note(fmt.Sprintf("Rollout by Perch, %d configs", of.configs), with.median(), with.String())
		r.note(fmt.Sprintf("Rollout by the MCO alone, %d configs", of.configs), without.median(), without.String())
		r.note(fmt.Sprintf("Added by Perch, %d configs", of.configs), with.median()-without.median(), "")
		return nil
	})
}

// rollOutByHand changes a config in the cluster, and returns the time until every worker runs it.
func (r *testbed) rollOutByHand(ctx context.Context, i int) (seconds, error) {
	before := &mcfgv1.MachineConfigPool{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: machineconfig.Worker}, before); err != nil {
		return 0, err
	}
	pools, err := r.watchFromNow(ctx, &mcfgv1.MachineConfigPoolList{}, client.MatchingFields{"metadata.name": machineconfig.Worker})
	if err != nil {
		return 0, err
	}
	defer pools.Stop()

	start, err := r.editByHand(ctx, i)
	if err != nil {
		return 0, err
	}
	err = until(ctx, pools, func(pool *mcfgv1.MachineConfigPool) bool {
		config := pool.Spec.Configuration.Name
		return config != before.Spec.Configuration.Name && pool.Status.Configuration.Name == config
	})
	return since(start), err
}

// editByHand changes a config in the cluster, and says when that write began.
func (r *testbed) editByHand(ctx context.Context, i int) (start time.Time, err error) {
	config := &mcfgv1.MachineConfig{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: configName(i)}, config); err != nil {
		return start, err
	}
	config.Spec.KernelArguments = append(config.Spec.KernelArguments, fmt.Sprint("by-hand=", i))
	return time.Now(), r.Client.Update(ctx, config)
}

// sample measures seven changes, each to another config.
func sample(change func(config int) (seconds, error)) (timings samples, err error) {
	for config := 0; config < 7 && err == nil; config++ {
		var took seconds
		took, err = change(config)
		timings = append(timings, took)
	}
	return timings, err
}
