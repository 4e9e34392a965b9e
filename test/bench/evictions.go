package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/actor"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// scenario is a pool in which a change reboots every node.
type scenario struct {
	name           string
	maxUnavailable int
	// blocked gives the database a budget that allows no disruption at first.
	blocked bool
}

// evictions compares Perch with the MCO alone, on the real kube-scheduler. Each rollout has a new cluster, with the same pods on the same nodes.
func (b *bench) evictions(ctx context.Context) error {
	if b.workers < 2*databaseSpacing || b.workers%databaseSpacing != 0 {
		return fmt.Errorf("-workers is %d, and must be a multiple of %d from %d up", b.workers, databaseSpacing, 2*databaseSpacing)
	}
	scenarios := []scenario{{"one node at a time", 1, false}, {"three at a time, some blocked", 3, true}}
	with, without := make([]tally, len(scenarios)), make([]tally, len(scenarios))
	// The rollouts run side by side, since they spend much of their time waiting.
	failures := make([]error, 2*len(scenarios))
	var rollouts sync.WaitGroup
	for i, s := range scenarios {
		rollouts.Go(func() { with[i], failures[2*i] = b.drainAll(ctx, s, (*testbed).drainByPerch) })
		rollouts.Go(func() { without[i], failures[2*i+1] = b.drainAll(ctx, s, (*testbed).drainByMCO) })
	}
	rollouts.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for i, s := range scenarios {
		b.compare(s, with[i], without[i])
	}
	return nil
}

func (b *bench) compare(s scenario, with, without tally) {
	alone := func(figure fmt.Stringer) string { return "the MCO alone: " + figure.String() }
	check(&b.report, fmt.Sprintf("Evictions of %d pods, %s", b.workers*replicasPerNode, s.name), with.evictions, without.evictions, "the target is the MCO's figure")
	b.note("Taints set, "+s.name, with.taints, alone(without.taints))
	if !s.blocked {
		return
	}
	b.note("Nodes updated before the budget allowed a disruption", with.updatedWhileBlocked, alone(without.updatedWhileBlocked))
	check(&b.report, "Time on a blocked drain while another node could go", with.stuck, 0, alone(without.stuck))
	check(&b.report, "Longest wait while another node could go", with.longestWait, seconds(time.Minute), alone(without.longestWait))
	b.note("Time with a place free while another node could go", with.free, alone(without.free))
}

// drainAll builds a scenario's cluster, and observes one rollout in it.
func (b *bench) drainAll(ctx context.Context, s scenario, rollOut func(*testbed, context.Context, *observer) error) (result tally, err error) {
	o := &observer{}
	// The workers join after the testbed's first rollout, which would otherwise reboot them all.
	options := sandbox.Options{Topology: simulator.Topology{Masters: 3, Workers: 1}, NoDisks: true, Delays: simulator.TestDelays()}
	options.APIServer = filepath.Join(b.kubernetes, "kube-apiserver")
	// This is the time from a cordon to the first eviction. The real drain controller waits 5 s before it does either.
	options.Delays.Drain = time.Second
	var schedule *actor.Schedule
	options.Extend = func(s *actor.Schedule, _ *simulator.Cluster) { schedule = s }
	err = b.withTestbed(ctx, setup{repo: repo{1}, cluster: options, canary: v1alpha1.Canary{Soak: "0s"}, noProbe: true, noLease: true}, func(r *testbed) error {
		config, err := r.growPool(ctx, s)
		if err != nil {
			return err
		}
		r.addActor(schedule, "replica-kubelet", replicaKubelet{b.workers * replicasPerNode, r.Client})
		if err := r.deploy(ctx, s); err != nil {
			return err
		}
		return r.withKubernetes(ctx, func(ctx context.Context) error {
			if err := r.awaitBudgets(ctx); err != nil {
				return err
			}
			o = newObserver(s, config)
			r.addActor(schedule, "observer", o)
			return rollOut(r, ctx, o)
		})
	})
	// A count below this would mean that the drains did not do their work, whoever ordered them.
	if err == nil && int(o.evictions) < b.workers*replicasPerNode {
		err = fmt.Errorf("saw only %d evictions", o.evictions)
	}
	return o.tally, err
}

func (r *testbed) addActor(schedule *actor.Schedule, name string, added actor.Actor) {
	_ = r.Do(func(*simulator.Cluster) error { schedule.Add(name, added); return nil })
}

// growPool adds the other workers, and returns the config that all run.
func (r *testbed) growPool(ctx context.Context, s scenario) (config machineconfig.Target, err error) {
	pool := &mcfgv1.MachineConfigPool{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: machineconfig.Worker}, pool); err != nil {
		return config, err
	}
	limited := pool.DeepCopy()
	limited.Spec.MaxUnavailable = new(intstr.FromInt(s.maxUnavailable))
	err = r.Client.Patch(ctx, limited, client.MergeFrom(pool))
	for i := 0; i < r.workers && err == nil; i++ {
		if i > 0 {
			err = r.Do(func(cluster *simulator.Cluster) error {
				return cluster.Join(ctx, simulator.NewNode{Name: workerName(i)})
			})
		}
		err = errors.Join(err, r.reportAsKubelet(ctx, workerName(i)))
	}
	return machineconfig.Target{Config: pool.Spec.Configuration.Name}, err
}

func (r *testbed) drainByPerch(ctx context.Context, o *observer) error {
	revision, _, err := r.push(ctx, r.change(repo{1}, 0))
	if err != nil {
		return err
	}
	if err := o.await(ctx); err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := errors.Join(r.await(ctx, revision, v1alpha1.PhaseComplete), r.Client.List(ctx, &nodes)); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if isAvoided(&node) {
			return fmt.Errorf("the rollout is complete, and node %s still has the taints %v", node.Name, node.Spec.Taints)
		}
	}
	return nil
}

func (r *testbed) drainByMCO(ctx context.Context, o *observer) error {
	if err := r.controller.stop(false); err != nil {
		return err
	}
	if _, err := r.editByHand(ctx, 0); err != nil {
		return err
	}
	return o.await(ctx)
}
