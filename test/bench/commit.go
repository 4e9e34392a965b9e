package main

import (
	"context"
	"fmt"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/internal/sandbox/simulator"
)

// Flux's figures, and the time of `kustomize build` at 200 configs on the machine that gave them.
const (
	fluxKustomize = seconds(230 * time.Millisecond)
	fluxOf200     = seconds(1410 * time.Millisecond)
	fluxReadme    = seconds(1630 * time.Millisecond)
	fluxMemory    = mebibytes(232)
)

const commits = 9

// small returns a small cluster with 200 configs, for the figures that do not depend on nodes.
func small() setup {
	return setup{repo: repo{200}, canary: noCanary(), cluster: sandbox.Options{Topology: simulator.Topology{Masters: 3, Workers: 2}, NoDisks: true}}
}

// commit times the controller's answer to a push.
func (b *bench) commit(ctx context.Context) error {
	return b.withTestbed(ctx, small(), func(r *testbed) error {
		err := r.againstFlux(ctx, "One config changed, of 200", fluxOf200/3, func() (seconds, error) { return r.untilWritten(ctx, repo{200}) })
		if err != nil {
			return err
		}
		return r.againstFlux(ctx, "README-only commit, 200 configs", fluxReadme/10, func() (seconds, error) {
			r.editions++
			return r.rollOut(ctx, gitserver.Files{"README.md": fmt.Sprintln("Edition", r.editions)})
		})
	})
}

// againstFlux scales a target by how fast kustomize is here and now.
func (r *testbed) againstFlux(ctx context.Context, name string, target seconds, measure func() (seconds, error)) error {
	referenceRepo, err := r.checkOut(repo{200}.files())
	if err != nil {
		return err
	}
	var builds, timings samples
	for range commits {
		time.Sleep(200 * time.Millisecond) // The work that follows the last rollout must not slow either measurement.
		build, err := timeCommand(ctx, r.kustomize, "build", referenceRepo)
		if err != nil {
			return err
		}
		took, err := measure()
		if err != nil {
			return err
		}
		builds, timings = append(builds, build), append(timings, took)
	}
	scale := float64(builds.median()) / float64(fluxKustomize)
	check(&r.report, name, timings.median(), target.times(scale), fmt.Sprintf("%s; kustomize took %s", timings, builds.median()))
	return nil
}

// untilWritten changes one config, and returns the time from the reconcile request until a watch shows it.
func (r *testbed) untilWritten(ctx context.Context, of repo) (seconds, error) {
	config := 1 + r.editions%(of.configs-1)
	configs, err := r.watchFromNow(ctx, &mcfgv1.MachineConfigList{}, client.MatchingFields{"metadata.name": configName(config)})
	if err != nil {
		return 0, err
	}
	defer configs.Stop()
	revision, asked, err := r.push(ctx, r.change(of, config))
	if err != nil {
		return 0, err
	}
	if err := until(ctx, configs, func(config *mcfgv1.MachineConfig) bool { return config.Generation > 1 }); err != nil {
		return 0, err
	}
	took := since(asked)
	return took, r.await(ctx, revision, v1alpha1.PhaseComplete)
}

// memory has a run of its own, since sampling takes time from the controller.
func (b *bench) memory(ctx context.Context) error {
	return b.withTestbed(ctx, small(), func(r *testbed) error {
		peak, err := r.controller.footprintOf(ctx, func() error {
			for config := range commits {
				if _, err := r.rollOut(ctx, r.change(repo{200}, config)); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			check(&b.report, "Peak resident memory, 200 configs", peak.together, fluxMemory/2, peak.String())
		}
		return err
	})
}
