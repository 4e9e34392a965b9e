// Package controller wires Perch's reconcilers into one process.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/apply"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/metrics"
	"nodeperch.dev/perch/source"
)

// The reconcilers.
const (
	Source  = "source"
	Rollout = "rollout"
	Report  = "report"
)

// All returns the names of all reconcilers.
func All() []string { return []string{Source, Rollout, Report} }

// Options configure the process. The zero value runs every reconciler by the real clock, silently, and serves nothing.
type Options struct {
	Controllers []string
	Clock       clock.WithDelayedExecution
	Logger      logr.Logger
	ProbeImage  string
	// NodeName is the node that the process runs on, if any.
	NodeName    string
	LeaderElect bool

	MetricsAddress, HealthAddress, WebhookAddress string
}

// Run reconciles until the context ends.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	if len(options.Controllers) == 0 {
		options.Controllers = All()
	}
	restConfig = rest.CopyConfig(restConfig)
	restConfig.QPS = -1                  // The API server's own fairness rules do the limiting.
	restConfig.DisableCompression = true // The API server is near, and each compressed watch holds buffers.

	mgr, err := manager.New(restConfig, manager.Options{
		Scheme:                        cluster.Scheme(),
		Cache:                         apply.CacheOptions(),
		Logger:                        options.Logger,
		Metrics:                       metricsserver.Options{BindAddress: "0"}, // That server knows only the process-wide registry.
		HealthProbeBindAddress:        options.HealthAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "perch",
		LeaderElectionNamespace:       v1alpha1.Namespace,
		LeaderElectionReleaseOnCancel: true, // Perch drains its own node, and the other replica should not wait for the lease.
		// Names must be unique only for metrics, and a process may run the controller more than once.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping), requireKinds(mgr, options))
	if err != nil {
		return err
	}
	if err := errors.Join(setup(ctx, mgr, options), serveMetrics(mgr, options)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func requireKinds(mgr manager.Manager, options Options) error {
	require := func(kind schema.GroupKind, otherwise error) error {
		_, err := mgr.GetRESTMapper().RESTMapping(kind)
		if meta.IsNoMatchError(err) {
			return otherwise
		}
		return err
	}
	if slices.Contains(options.Controllers, Rollout) {
		if err := require(schema.GroupKind{Group: mcfgv1.GroupName, Kind: "MachineConfigPool"}, cluster.ErrNoMCO); err != nil {
			return err
		}
	}
	return require(schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: "Rollout"},
		errors.New("this cluster does not know Perch's kinds; run `perch install`"))
}

func setup(ctx context.Context, mgr manager.Manager, options Options) error {
	cached, secrets, clock := mgr.GetClient(), mgr.GetAPIReader(), options.Clock
	repositories := source.NewRepositories(cached, secrets, clock)
	setups := map[string]func() error{
		Source: func() error {
			if options.WebhookAddress != "" {
				if err := source.NewWebhook(cached, secrets, clock).SetupWithManager(mgr, options.WebhookAddress); err != nil {
					return err
				}
			}
			return repositories.SetupWithManager(mgr)
		},
		Rollout: func() error {
			fleet := source.NewFleet(cached, secrets, clock)
			return errors.Join(fleet.SetupWithManager(mgr), apply.Setup(ctx, mgr, apply.Options{
				Clock: clock, Repositories: repositories, Fleet: fleet, ProbeImage: options.ProbeImage, Self: options.NodeName,
			}))
		},
		Report: func() error {
			return errors.Join(source.NewReporter(cached, secrets, clock).SetupWithManager(mgr), source.NewNotifier(cached, secrets, clock).SetupWithManager(mgr))
		},
	}
	for _, name := range All() {
		if slices.Contains(options.Controllers, name) {
			if err := setups[name](); err != nil {
				return fmt.Errorf("setting up the %s controller: %w", name, err)
			}
		}
	}
	return nil
}

// serveMetrics reports on what this process reconciles.
func serveMetrics(mgr manager.Manager, options Options) error {
	if options.MetricsAddress == "" {
		return nil
	}
	var subjects []metrics.Subject
	if slices.Contains(options.Controllers, Source) {
		subjects = append(subjects, metrics.Sources)
	}
	if slices.Contains(options.Controllers, Rollout) {
		subjects = append(subjects, metrics.Rollouts, metrics.Pools)
	}
	return metrics.Serve(mgr, options.MetricsAddress, subjects...)
}
